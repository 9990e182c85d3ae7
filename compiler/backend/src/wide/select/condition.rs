//! Comparisons: of scalars into the flags, and of vectors into masks.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{Opcode, Type, Value};

use super::vector::float;
use super::{Kind, Node, Selector, lane_bytes, length, operands_of};
use crate::intrinsic::{Intrinsic, MASK_LANE};
use crate::wide::machine::{Condition, Instruction, Shape, Virtual};
use crate::wide::opcode::{self as x86, Arithmetic};

impl<'a> Selector<'a> {
    /// Sets the flags from a `Bool`.
    pub(super) fn condition(&mut self, value: Value) -> Condition {
        match self.nearby(value) {
            Some(node) if matches!(node.kind, Kind::Plain(Opcode::Icmp | Opcode::Fcmp)) => self.comparison(node),
            Some(Node { kind: Kind::Plain(Opcode::Bxor), operands: &[a, b], .. }) if self.integer(b) == Some(1) => {
                self.condition(a).inverse()
            }
            _ => {
                let flag = self.register(value);
                self.test_lowest_bit(flag)
            }
        }
    }

    fn test_lowest_bit(&mut self, flag: Virtual) -> Condition {
        self.push(x86::TEST_BYTE.sized(1).last(flag).immediate(1));
        Condition::EQUAL.inverse()
    }

    /// Sets the flags from a comparison of scalars.
    pub(super) fn comparison(&mut self, node: Node) -> Condition {
        let (a, b) = (node.operands[0], node.operands[1]);
        if let Some(code) = node.data.cond_code() {
            let is_swapped = self.integer(a).is_some();
            return if is_swapped {
                self.integer_flags(code.swap_args(), b, a)
            } else {
                self.integer_flags(code, a, b)
            };
        }
        let condition = match node.data.fp_cond_code().expect("it compares floats") {
            FloatCC::LessThan => Condition::ABOVE,
            FloatCC::LessThanOrEqual => Condition::BELOW.inverse(),
            FloatCC::Unordered => Condition::PARITY,
            code => {
                // Equality would take two flags.
                let comparison = self.compare_floats(code, a, b, false);
                let moved = match self.has_evex {
                    true => x86::kmov_to_general(16).sized(4).last(self.fresh(Shape::MASK, comparison)),
                    false => x86::move_from_vector(4).sized(16).last(self.fresh(Shape::vector(16), comparison)),
                };
                let flag = self.fresh(Shape::GENERAL, moved);
                return self.test_lowest_bit(flag);
            }
        };
        let instruction = self.on(float(self.ty(a)).compare_to_flags(), 16, a).first(self.register(b));
        self.push(instruction);
        condition
    }

    fn integer_flags(&mut self, code: IntCC, a: Value, b: Value) -> Condition {
        let (size, is_equality) = (self.ty(a).bytes(), matches!(code, IntCC::Equal | IntCC::NotEqual));
        if is_equality && let Some(equal) = self.mask_flags(a, b) {
            return if code == IntCC::Equal { equal } else { equal.inverse() };
        }
        let instruction = match (self.immediate(b), operands_of(self.absorbable(a), Opcode::Band)) {
            (Some(0), Some(&[a, b])) => match self.with_immediate(a, b) {
                Some((a, bits)) => self.on(x86::TEST_IMMEDIATE, size, a).immediate(bits),
                None => self.on(x86::TEST, size, b).first(self.register(a)),
            },
            (Some(0), _) if self.load_of(a).is_none() => {
                let a = self.register(a);
                x86::TEST.sized(size).first(a).last(a)
            }
            (Some(immediate), _) => self.on(Arithmetic::Compare.with(immediate), size, a).immediate(immediate),
            (None, _) => self.on(Arithmetic::Compare.on_register(), size, b).first(self.register(a)),
        };
        self.push(instruction);
        match code {
            IntCC::Equal => Condition::EQUAL,
            IntCC::NotEqual => Condition::EQUAL.inverse(),
            IntCC::SignedLessThan => Condition::LESS,
            IntCC::SignedGreaterThanOrEqual => Condition::LESS.inverse(),
            IntCC::SignedGreaterThan => Condition::GREATER,
            IntCC::SignedLessThanOrEqual => Condition::GREATER.inverse(),
            IntCC::UnsignedLessThan => Condition::BELOW,
            IntCC::UnsignedGreaterThanOrEqual => Condition::BELOW.inverse(),
            IntCC::UnsignedGreaterThan => Condition::ABOVE,
            IntCC::UnsignedLessThanOrEqual => Condition::ABOVE.inverse(),
        }
    }

    /// Tests whether a mask register's bits equal a constant that says none or all.
    fn mask_flags(&mut self, bits: Value, constant: Value) -> Option<Condition> {
        let mask = operands_of(self.nearby(bits), Opcode::VhighBits)?[0];
        let ty = Some(self.ty(mask)).filter(|ty| ty.lane_type() == MASK_LANE && ty.lane_count() >= 8)?;
        let (count, constant) = (ty.lane_count(), self.integer(constant)?);
        if constant != 0 && constant != (1 << count) - 1 {
            return None;
        }
        let (mask, wants_none) = match operands_of(self.nearby(mask), Opcode::Bnot) {
            Some(&[inverse]) => (inverse, constant != 0),
            _ => (mask, constant == 0),
        };
        let (opcode, a, b) = match self.absorbable(mask) {
            Some(Node { kind: Kind::Plain(Opcode::Bor), operands: &[a, b], .. }) => (x86::kortest(count), a, b),
            Some(Node { kind: Kind::Plain(Opcode::Band), operands: &[a, b], .. }) if wants_none => {
                (x86::ktest(count), a, b)
            }
            _ => (x86::kortest(count), mask, mask),
        };
        let instruction = opcode.sized(2).first(self.register(a)).last(self.register(b));
        self.push(instruction);
        Some(if wants_none { Condition::EQUAL } else { Condition::BELOW })
    }

    /// Selects a node whose result is in a mask register.
    pub(super) fn mask(&mut self, node: Node<'a>, ty: Type) -> Instruction {
        let a = node.operands[0];
        let (opcode, a, b) = match (node.kind, node.operands) {
            (Kind::Special(Intrinsic::MaskFromBits), _) => {
                return x86::KMOV_FROM_GENERAL.sized(4).last(self.register(a));
            }
            (Kind::Special(Intrinsic::Half(_)), _) => {
                return x86::KSHIFT_RIGHT.sized(2).last(self.register(a)).immediate(ty.lane_count() as u8);
            }
            (Kind::Special(Intrinsic::Concatenate), &[low, high]) => (x86::KUNPACK, high, low),
            (Kind::Plain(Opcode::Bnot), _) => match operands_of(self.absorbable(a), Opcode::Bxor) {
                Some(&[a, b]) => (x86::KXNOR, a, b),
                _ => return self.inverse_mask(a),
            },
            (Kind::Plain(Opcode::Band), &[a, b]) => return self.intersect(a, b),
            (Kind::Plain(Opcode::Bor), &[a, b]) => (x86::KOR, a, b),
            (Kind::Plain(Opcode::Bxor), &[a, b]) => (x86::KXOR, a, b),
            _ => return self.compare_to_mask(Some(node), false).expect("nothing else yields a mask"),
        };
        opcode.sized(32).second(self.register(a)).last(self.register(b))
    }

    pub(super) fn inverse_mask(&mut self, mask: Value) -> Instruction {
        self.compare_to_mask(self.absorbable(mask), true)
            .unwrap_or_else(|| x86::KNOT.sized(2).last(self.register(mask)))
    }

    fn intersect(&mut self, a: Value, b: Value) -> Instruction {
        // The later comparison is the one that need not wait.
        let orders = if a < b { [(a, b), (b, a)] } else { [(b, a), (a, b)] };
        for (guard, other) in orders {
            let inverted = operands_of(self.absorbable(other), Opcode::Bnot).map(|operands| operands[0]);
            if let Some(comparison) =
                self.compare_to_mask(self.absorbable(inverted.unwrap_or(other)), inverted.is_some())
            {
                return comparison.mask(self.register(guard));
            }
            if let Some(&[inverted]) = operands_of(self.definition(other), Opcode::Bnot) {
                return x86::KANDN.sized(32).second(self.register(inverted)).last(self.register(guard));
            }
        }
        x86::KAND.sized(32).second(self.register(a)).last(self.register(b))
    }

    pub(super) fn compare_to_mask(&mut self, node: Option<Node>, inverts: bool) -> Option<Instruction> {
        let node = node?;
        match (node.kind, node.operands) {
            (Kind::Special(Intrinsic::CompareFloats(code)), &[a, b]) => Some(self.compare_floats(code, a, b, inverts)),
            (Kind::Special(Intrinsic::CompareIntegers(code)), &[a, b]) => {
                Some(self.compare_integers(if inverts { code.complement() } else { code }, a, b))
            }
            _ => None,
        }
    }

    pub(super) fn compare_floats(&mut self, code: FloatCC, a: Value, b: Value, inverts: bool) -> Instruction {
        let ty = self.ty(a);
        let (opcode, size) = (float(ty).compare(self.has_evex), length(ty));
        let [forwards, backwards] = match code {
            FloatCC::Equal => [0, 0],
            FloatCC::LessThan => [1, 14],
            FloatCC::LessThanOrEqual => [2, 13],
            FloatCC::Unordered => [3, 3],
            FloatCC::NotEqual => [4, 4],
            _ => unreachable!("the lowering makes no {code}"),
        };
        let (first, last) = self.memory_last(opcode.commutative(), size, a, b);
        let predicate: u8 = if first == a { forwards } else { backwards } ^ u8::from(inverts) << 2;
        self.on(opcode, size, last).second(self.register(first)).immediate(predicate)
    }

    fn compare_integers(&mut self, code: IntCC, a: Value, b: Value) -> Instruction {
        let (lane, size) = (lane_bytes(self.ty(a)), length(self.ty(a)));
        let opcode = x86::compare_integers(lane, code != code.unsigned());
        let (first, last) = self.memory_last(opcode.commutative(), size, a, b);
        let code = if first == a { code } else { code.swap_args() };
        if matches!(code, IntCC::Equal | IntCC::NotEqual) && self.is_filled_with(last, 0) {
            let operands = operands_of(self.absorbable(first), Opcode::Band).unwrap_or(&[]);
            let opcode = x86::test_lanes(lane, code == IntCC::NotEqual);
            if let &[a, b] = operands {
                return self.sources(opcode, size, a, b);
            }
            let tested = self.register(first);
            return opcode.sized(size).second(tested).last(tested);
        }
        let predicate: u8 = match code.unsigned() {
            IntCC::Equal => 0,
            IntCC::UnsignedLessThan => 1,
            IntCC::UnsignedLessThanOrEqual => 2,
            IntCC::NotEqual => 4,
            IntCC::UnsignedGreaterThanOrEqual => 5,
            _ => 6,
        };
        self.on(opcode, size, last).second(self.register(first)).immediate(predicate)
    }

    /// A `Bool` as the mask of a blend's lowest lane.
    pub(super) fn lowest_lane_mask(&mut self, flag: Value, ty: Type) -> Virtual {
        let shape = if self.has_evex { Shape::MASK } else { Shape::vector(16) };
        if let Some(node) = self.nearby(flag)
            && let Some(code) = node.data.fp_cond_code()
            && (self.has_evex || self.ty(node.operands[0]).bytes() >= ty.bytes())
        {
            let comparison = self.compare_floats(code, node.operands[0], node.operands[1], false);
            return self.fresh(shape, comparison);
        }
        let flag = self.register(flag);
        if self.has_evex {
            return self.fresh(shape, x86::KMOV_FROM_GENERAL.sized(4).last(flag));
        }
        let vector = self.fresh(shape, x86::move_to_vector(4).sized(16).last(flag));
        self.fresh(shape, x86::Shift::Left.vector(ty.bytes()).sized(16).last(vector).immediate(ty.bits() as u8 - 1))
    }
}
