//! Instructions whose result is in a vector register: vectors, and scalar floats.

use cranecl_ir::Binary;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Opcode, Type, Value, types};

use super::{Kind, Node, Selector, lane_bytes, lane_number, length, operands_of};
use crate::intrinsic::Intrinsic;
use crate::wide::machine::{Class, FIRST, Instruction, LAST};
use crate::wide::opcode::{self as x86, Commute, Float, Shift};

pub(super) fn float(ty: Type) -> Float {
    Float { lane: lane_bytes(ty), is_scalar: !ty.is_vector() }
}

impl<'a> Selector<'a> {
    pub(super) fn vector(&mut self, node: Node<'a>, ty: Type) -> Instruction {
        match node.kind {
            Kind::Plain(opcode) => self.plain_vector(opcode, node, ty),
            Kind::Special(intrinsic) => self.special_vector(intrinsic, node.operands, ty),
        }
    }

    fn plain_vector(&mut self, opcode: Opcode, node: Node<'a>, ty: Type) -> Instruction {
        use Opcode::*;
        let (lane, size, a) = (lane_bytes(ty), length(ty), node.operands[0]);
        let (from, sign) = (self.ty(a), 1 << (ty.lane_bits() - 1));
        let longer = size.max(from.bytes());
        match (opcode, node.operands) {
            (Iadd, _) => self.add_lanes(node, ty),
            (Isub, &[a, b]) => self.sources(x86::subtract(lane), size, a, b),
            (Imul, &[a, b]) => self.sources(x86::multiply(lane), size, a, b),
            (Smulhi | Umulhi, &[a, b]) => self.sources(x86::multiply_high_words(opcode == Smulhi), size, a, b),
            (Smin | Smax | Umin | Umax, &[a, b]) => self.sources(
                x86::extreme(lane, matches!(opcode, Smax | Umax), matches!(opcode, Smin | Smax)),
                size,
                a,
                b,
            ),
            (Iabs, _) => self.on(x86::absolute(lane), size, a),
            (Swizzle, &[table, index]) => self.sources(x86::PSHUFB, size, table, index),
            (Clz, _) => self.on(x86::leading_zeros(lane), size, a),
            (Popcnt, _) => self.on(x86::count_ones(lane), size, a),
            (Band | Bor | Bxor | Bnot, _) => self.bitwise_lanes(node, ty),
            (Ishl | Ushr | Sshr | Rotl, &[a, count]) => {
                if let Some(instruction) = self.moved_bytes(node, ty) {
                    return instruction;
                }
                let shift = match opcode {
                    Ishl => Shift::Left,
                    Ushr => Shift::Unsigned,
                    Sshr => Shift::Signed,
                    _ => Shift::Rotate,
                };
                let count = self.integer(count).expect("other counts make intrinsics") as u32 % ty.lane_bits();
                shift.vector(lane).sized(size).last(self.register(a)).immediate(count as u8)
            }
            (Icmp, &[a, b]) => match node.data.cond_code() {
                Some(IntCC::Equal) => self.sources(x86::equal_lanes(lane), size, a, b),
                _ => self.sources(x86::greater_lanes(lane), size, b, a),
            },
            (Fcmp, &[a, b]) => self.compare_floats(node.data.fp_cond_code().expect("it compares"), a, b, false),

            (Fadd, &[a, b]) => self.sources(float(ty).add(), size, a, b),
            (Fsub, &[a, b]) => self.sources(float(ty).subtract(), size, a, b),
            (Fmul, &[a, b]) => self.sources(float(ty).multiply(), size, a, b),
            (Fdiv, &[a, b]) => self.sources(float(ty).divide(), size, a, b),
            (Fma, &[a, b, c]) => self.fused(a, b, c, ty),
            (Fneg, _) => x86::xor(lane).sized(size).second(self.register(a)).last(self.lanes_constant(ty, sign)),
            (Fabs, _) => x86::and(lane).sized(size).second(self.register(a)).last(self.lanes_constant(ty, sign - 1)),
            (Sqrt, _) => self.on_float(float(ty).square_root(), size, a),
            (Nearest, _) => self.on_float(float(ty).round(), size, a).immediate(8),
            (Floor, _) => self.on_float(float(ty).round(), size, a).immediate(9),
            (Ceil, _) => self.on_float(float(ty).round(), size, a).immediate(10),
            (Trunc, _) => self.on_float(float(ty).round(), size, a).immediate(11),
            (Select, &[condition, a, b]) => {
                let mask = self.lowest_lane_mask(condition, ty);
                let opcode = if self.has_evex { x86::blend_by_mask(lane) } else { x86::blend_by_signs(lane) };
                opcode.sized(16).second(self.register(b)).last(self.register(a)).mask(mask)
            }

            (Fpromote | Fdemote, _) => self.on_float(float(from).resize(), 16, a),
            (X86Cvtt2dq, _) => match operands_of(self.absorbable(a), Nearest) {
                Some(&[a]) if lane == 4 => self.on(float(from).to_nearest(), longer, a),
                _ => self.on(float(from).to_integer(lane, true), longer, a),
            },
            (FcvtFromSint | FcvtFromUint, _) => {
                let instruction = self.on(float(ty).of_integer(lane_bytes(from), opcode == FcvtFromSint), longer, a);
                // A scalar conversion waits for the register whose upper lanes it copies.
                if ty.is_vector() { instruction } else { instruction.second(self.lanes_constant(ty, 0)) }
            }
            (Bitcast | ScalarToVector, _) => self.on(x86::move_to_vector(from.bytes()), 16, a),
            (Splat, _) if self.has_evex && from.is_int() && self.load_of(a).is_none() => {
                x86::broadcast_general(lane).sized(size).last(self.register(a))
            }
            (Splat, _) => x86::broadcast(lane).sized(size).last(self.scalar_operand(a, Class::Vector)),
            (Extractlane, _) => {
                let words = if lane == 8 { 0xee } else { lane_number(node) };
                self.on(x86::PSHUFD, 16, a).immediate(words)
            }
            (Insertlane, &[vector, scalar]) => self.insert(vector, scalar, lane_number(node)),
            _ => unreachable!("the lowering makes no {opcode} of {ty}"),
        }
    }

    fn special_vector(&mut self, intrinsic: Intrinsic, operands: &[Value], ty: Type) -> Instruction {
        let (lane, size, a) = (lane_bytes(ty), length(ty), operands[0]);
        let from = self.ty(a);
        let longer = size.max(from.bytes());
        match (intrinsic, operands) {
            (Intrinsic::Blend, &[mask, a, b]) => self.blend(mask, a, b, ty),
            (Intrinsic::Shift(op), &[a, counts]) => {
                let shift = match op {
                    Binary::Shl => Shift::Left,
                    Binary::UShr => Shift::Unsigned,
                    Binary::SShr => Shift::Signed,
                    _ => Shift::Rotate,
                };
                self.sources(shift.by_lanes(lane), size, a, counts)
            }
            (Intrinsic::MultiplyHalves { signed }, &[a, b]) => self.sources(x86::multiply_halves(signed), size, a, b),
            (Intrinsic::MultiplyPairs, &[a, b]) => self.sources(x86::MULTIPLY_PAIRS, size, a, b),
            (Intrinsic::SumDifferences, &[a, b]) => self.sources(x86::PSADBW, size, a, b),
            (Intrinsic::PickBytes, &[table, index]) => self.sources(x86::PSHUFB, size, table, index),
            (Intrinsic::Lesser, &[a, b]) => self.sources(float(ty).lesser(), size, a, b),
            (Intrinsic::Greater, &[a, b]) => self.sources(float(ty).greater(), size, a, b),
            (Intrinsic::Scale, &[a, b]) => self.sources(float(ty).scale(), size, a, b),
            (Intrinsic::Exponent, _) => self.on_float(float(ty).exponent(), size, a),
            // From 1 up to 2, without a sign, and NaN below zero.
            (Intrinsic::Significand, _) => self.on_float(float(ty).significand(), size, a).immediate(0b1100),
            (Intrinsic::RecipEstimate, _) => self.on_float(float(ty).estimate(false, self.has_evex), size, a),
            (Intrinsic::RsqrtEstimate, _) => self.on_float(float(ty).estimate(true, self.has_evex), size, a),
            (Intrinsic::Extend { signed }, _) => self.on(x86::extend(lane_bytes(from), lane, signed), size, a),
            (Intrinsic::Truncate, _) if self.has_evex => self.on(x86::truncate(lane_bytes(from), lane), longer, a),
            (Intrinsic::Truncate, _) => self.truncate_by_shuffles(a, ty),
            (Intrinsic::FloatResize, _) => self.on(float(from).resize(), longer, a),
            (Intrinsic::FloatToUnsigned, _) => self.on(float(from).to_integer(lane, false), longer, a),
            (Intrinsic::HalfToFloat, _) => self.on(x86::HALF_TO_FLOAT, size, a),
            (Intrinsic::FloatToHalf, _) => self.on(x86::FLOAT_TO_HALF, longer, a),
            (Intrinsic::Half(side), _) => self.on(x86::extract_part(size), longer, a).immediate(side),
            (Intrinsic::Concatenate, &[low, high]) => {
                self.sources(x86::insert_part(size / 2), size, low, high).immediate(1)
            }
            (Intrinsic::Shuffle(picks), &[a, b]) => self.shuffle(a, b, &picks[..ty.lane_count() as usize]),
            (Intrinsic::Permute, &[table, index]) if (size, lane) == (16, 4) => {
                self.sources(x86::PERMILPS, size, table, index)
            }
            (Intrinsic::Permute, &[table, index]) => self.sources(x86::permute(lane), size, index, table),
            _ => unreachable!("{intrinsic:?} yields no {ty}"),
        }
    }

    /// An instruction with a second and a last input.
    pub(super) fn sources(&mut self, opcode: x86::Opcode, size: u32, a: Value, b: Value) -> Instruction {
        let (a, b) = self.memory_last(opcode, size, a, b);
        self.on(opcode, size, b).second(self.register(a))
    }

    /// Exchanges commutative operands if the first is the better one to read from memory.
    pub(super) fn memory_last(&self, opcode: x86::Opcode, size: u32, a: Value, b: Value) -> (Value, Value) {
        let eagerness = |value| self.eagerness_for_memory(value, opcode, size);
        if opcode.commute != Commute::No && eagerness(a) > eagerness(b) { (b, a) } else { (a, b) }
    }

    pub(super) fn eagerness_for_memory(&self, value: Value, opcode: x86::Opcode, size: u32) -> u8 {
        match self.definition(value) {
            None => 0,
            Some(node) if node.operands.is_empty() => 1,
            Some(_) => 2 * u8::from(self.foldable(value, opcode, size).is_some()),
        }
    }

    /// A scalar form copies the upper lanes from its second input, which had better be ready.
    fn on_float(&mut self, opcode: x86::Opcode, size: u32, a: Value) -> Instruction {
        if self.ty(a).is_vector() {
            return self.on(opcode, size, a);
        }
        let a = self.register(a);
        opcode.sized(size).second(a).last(a)
    }

    fn fused(&mut self, a: Value, b: Value, c: Value, ty: Type) -> Instruction {
        let [(a, negates_a), (b, negates_b), (c, negates_c)] = [a, b, c].map(|operand| {
            operands_of(self.definition(operand), Opcode::Fneg).map_or((operand, false), |operands| (operands[0], true))
        });
        let (opcode, size) = (float(ty).fused(negates_a != negates_b, negates_c), length(ty));
        let (a, b) = self.memory_last(opcode, size, a, b);
        let instruction = opcode.sized(size).second(self.register(a));
        if self.eagerness_for_memory(c, opcode, size) <= self.eagerness_for_memory(b, opcode, size) {
            return instruction.first(self.register(c)).last(self.operand(b, opcode, size));
        }
        let mut instruction = instruction;
        instruction.swap(FIRST, LAST);
        instruction.first(self.register(b)).last(self.operand(c, opcode, size))
    }

    fn insert(&mut self, vector: Value, scalar: Value, number: u8) -> Instruction {
        let (ty, vector) = (self.ty(scalar), self.register(vector));
        if ty == types::F32 {
            x86::INSERTPS
                .sized(16)
                .second(vector)
                .last(self.scalar_operand(scalar, Class::Vector))
                .immediate(number << 4)
        } else if ty.is_int() || self.load_of(scalar).is_some() {
            let scalar = self.scalar_operand(scalar, Class::General);
            x86::insert(ty.bytes()).sized(16).second(vector).last(scalar).immediate(number)
        } else if number == 0 {
            x86::SHUFPD.sized(16).second(self.register(scalar)).last(vector).immediate(2)
        } else {
            x86::unpack(8, false).sized(16).second(vector).last(self.register(scalar))
        }
    }
}
