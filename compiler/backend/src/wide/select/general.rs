//! Instructions whose result is in a general register. Integers of fewer than 32 bits are worked on as 32.

use cranelift_codegen::ir::{Opcode, Type, Value, types};

use super::vector::float;
use super::{Kind, Node, Selector, lane_bytes, lane_number, operands_of};
use crate::intrinsic::{Intrinsic, MASK_LANE};
use crate::wide::machine::{Instruction, Operand, Operation, Shape, Virtual};
use crate::wide::opcode::{self as x86, Arithmetic, Shift};

impl<'a> Selector<'a> {
    pub(super) fn general(&mut self, node: Node<'a>, ty: Type) -> Instruction {
        use Opcode::*;
        let size = ty.bytes().max(4);
        let a = node.operands[0];
        let from = self.ty(a);
        let opcode = match node.kind {
            Kind::Plain(opcode) => opcode,
            Kind::Special(Intrinsic::FloatToUnsigned) => return self.on(float(from).to_integer(size, false), 16, a),
            Kind::Special(intrinsic) => unreachable!("{intrinsic:?} yields no {ty}"),
        };
        match (opcode, node.operands) {
            (Icmp | Fcmp, _) => x86::set_if(self.comparison(node).0).sized(4),
            (Select, &[condition, a, b]) => {
                let opcode = x86::move_if(self.condition(condition).0);
                self.on(opcode, size, a).first(self.register(b))
            }
            (Iadd, &[a, b]) => self.add(size, a, b),
            (Isub, &[a, b]) if self.integer(a) == Some(0) => x86::NEG.sized(size).first(self.register(b)),
            (Isub, &[a, b]) => match self.immediate(b).and_then(i32::checked_neg) {
                Some(negated) => self.add_immediate(size, a, negated),
                None => self.in_place(Arithmetic::Sub.on_register(), size, a, b),
            },
            (Imul, &[a, b]) => match self.with_immediate(a, b) {
                Some((a, factor @ (3 | 5 | 9))) => {
                    let a = self.register(a);
                    x86::LEA.sized(size).last(Operand::memory(a, a, factor.ilog2() as u8, 0))
                }
                Some((a, factor)) => self.on(x86::IMUL_IMMEDIATE, size, a).immediate(factor),
                None => self.in_place(x86::IMUL, size, a, b),
            },
            (Band, &[a, b]) => self.and(size, a, b),
            (Bor, &[a, b]) => self.bitwise(Arithmetic::Or, size, a, b),
            (Bxor, &[a, b]) => self.bitwise(Arithmetic::Xor, size, a, b),
            (Bnot, _) => x86::NOT.sized(size).first(self.register(a)),
            (Ishl, &[a, count]) => self.shift(Shift::Left, size, a, count),
            (Ushr, &[a, count]) => self.shift(Shift::Unsigned, size, a, count),
            (Sshr, &[a, count]) => self.shift(Shift::Signed, size, a, count),
            (Rotl, &[a, count]) => self.rotate(size, a, count),
            (Smulhi | Umulhi, &[a, b]) => {
                let operation = Operation::MultiplyHigh { signed: opcode == Smulhi };
                Instruction::new(operation, size).second(self.register(a)).last(self.register(b))
            }
            (Sdiv | Udiv | Srem | Urem, &[a, b]) => {
                let (signed, remainder) = (matches!(opcode, Sdiv | Srem), matches!(opcode, Srem | Urem));
                Instruction::new(Operation::Divide { signed, remainder }, size)
                    .second(self.register(a))
                    .last(self.register(b))
            }
            (Clz, _) => self.on(x86::LZCNT, size, a),
            (Ctz, _) => self.on(x86::TZCNT, size, a),
            (Popcnt, _) => self.on(x86::POPCNT, size, a),
            (Uextend, _) => self.on(x86::extend_general(from.bytes(), false), 4, a),
            (Sextend, _) => self.on(x86::extend_general(from.bytes(), true), size, a),
            (X86Cvtt2dq, _) => self.on(float(from).to_integer(size, true), 16, a),
            (Extractlane, _) if lane_number(node) > 0 => {
                x86::extract(ty.bytes()).sized(16).last(self.register(a)).immediate(lane_number(node))
            }
            (Bitcast | Extractlane, _) => x86::move_from_vector(size).sized(16).last(self.register(a)),
            (VhighBits, _) if from.lane_type() == MASK_LANE => {
                x86::kmov_to_general(from.lane_count()).sized(4).last(self.register(a))
            }
            (VhighBits, _) => x86::signs(lane_bytes(from)).sized(from.bytes()).last(self.register(a)),
            _ => unreachable!("the lowering makes no {opcode} of {ty}"),
        }
    }

    /// Whether an `I32` is computed by an instruction that zeroes the rest of its register.
    pub(super) fn clears_upper_bits(&self, value: Value) -> bool {
        use Opcode::*;
        let kind = self.definition(value).filter(|_| self.ty(value) == types::I32).map(|node| node.kind);
        matches!(
            kind,
            Some(Kind::Plain(
                Load | Iadd
                    | Isub
                    | Imul
                    | Band
                    | Bor
                    | Bxor
                    | Ishl
                    | Ushr
                    | Sshr
                    | Select
                    | Clz
                    | Ctz
                    | Popcnt
                    | Uextend
                    | VhighBits
            ))
        )
    }

    /// The operands of a commutative operation, if one fits in the instruction.
    pub(super) fn with_immediate(&self, a: Value, b: Value) -> Option<(Value, i32)> {
        self.immediate(b).map(|b| (a, b)).or_else(|| self.immediate(a).map(|a| (b, a)))
    }

    fn add_immediate(&mut self, size: u32, a: Value, immediate: i32) -> Instruction {
        x86::LEA.sized(size).last(match operands_of(self.absorbable(a), Opcode::Iadd) {
            Some(&[a, b]) if self.with_immediate(a, b).is_none() => self.sum(a, b, immediate, Self::absorbable),
            _ => Operand::memory(self.register(a), Virtual::NONE, 0, immediate),
        })
    }

    fn add(&mut self, size: u32, a: Value, b: Value) -> Instruction {
        let opcode = Arithmetic::Add.on_register();
        if let Some((a, immediate)) = self.with_immediate(a, b) {
            self.add_immediate(size, a, immediate)
        } else if [a, b].iter().any(|&term| self.foldable(term, opcode, size).is_some()) {
            self.in_place(opcode, size, a, b)
        } else {
            x86::LEA.sized(size).last(self.sum(a, b, 0, Self::absorbable))
        }
    }

    fn and(&mut self, size: u32, a: Value, b: Value) -> Instruction {
        for (a, b) in [(a, b), (b, a)] {
            if let Some(&[inverted]) = operands_of(self.nearby(a), Opcode::Bnot) {
                return self.on(x86::andn(size), size, b).second(self.register(inverted));
            }
            if let Some(&[same, added]) = operands_of(self.absorbable(b), Opcode::Iadd)
                && same == a
                && self.integer(added) == Some(-1)
            {
                return x86::blsr(size).sized(size).last(self.register(a));
            }
            if let Some(ones @ (0xff | 0xffff | 0xffff_ffff)) = self.integer(b) {
                return self.on(x86::extend_general(ones.count_ones() / 8, false), 4, a);
            }
        }
        self.bitwise(Arithmetic::And, size, a, b)
    }

    fn bitwise(&mut self, arithmetic: Arithmetic, size: u32, a: Value, b: Value) -> Instruction {
        match self.with_immediate(a, b) {
            Some((a, immediate)) => arithmetic.with(immediate).sized(size).first(self.register(a)).immediate(immediate),
            None => self.in_place(arithmetic.on_register(), size, a, b),
        }
    }

    fn in_place(&mut self, opcode: x86::Opcode, size: u32, a: Value, b: Value) -> Instruction {
        let (a, b) = self.memory_last(opcode, size, a, b);
        self.on(opcode, size, b).first(self.register(a))
    }

    fn shift(&mut self, shift: Shift, size: u32, a: Value, count: Value) -> Instruction {
        let most = i64::from(8 * size - 1);
        if let Some(count) = self.integer(count) {
            return shift.general().sized(size).first(self.register(a)).immediate((count & most) as u8);
        }
        let count = match operands_of(self.nearby(count), Opcode::Band) {
            Some(&[count, kept]) if self.integer(kept).is_some_and(|kept| kept & most == most) => count,
            _ => count,
        };
        self.on(shift.general_by_register(size), size, a).second(self.register(count))
    }

    fn rotate(&mut self, size: u32, a: Value, count: Value) -> Instruction {
        if let Some(count) = self.integer(count) {
            return self.on(x86::rorx(size), size, a).immediate(count.wrapping_neg() as u8 % (8 * size as u8));
        }
        let (a, count) = (self.register(a), self.register(count));
        let back = self.fresh(Shape::GENERAL, x86::NEG.sized(4).first(count));
        let [high, low] = [(Shift::Left, count), (Shift::Unsigned, back)].map(|(shift, count)| {
            self.fresh(Shape::GENERAL, shift.general_by_register(size).sized(size).second(count).last(a))
        });
        Arithmetic::Or.on_register().sized(size).first(high).last(low)
    }
}
