//! Integer operations that a level lacks, in terms of those that it has.

use cranecl_ir::{Binary, Cast, Compare, Op, Scalar, Type, Unary, Value};

use super::{Lowering, integer_of};
use crate::intrinsic::Intrinsic;

pub(super) fn extension(signed: bool) -> Cast {
    if signed { Cast::SignExtend } else { Cast::ZeroExtend }
}

impl Lowering<'_> {
    pub(super) fn expand_unary(&mut self, op: Unary, a: Value) -> Option<Value> {
        let ty = self.ty(a);
        let bits = u64::from(ty.lane_bits());
        Some(match op {
            Unary::Neg => {
                let zero = self.constant(ty, 0);
                self.binary(Binary::Sub, zero, a)
            }
            Unary::Abs if !ty.is_vector() || (bits == 64 && !self.has_mask_registers()) => {
                let negated = self.unary(Unary::Neg, a);
                self.binary(Binary::SMax, a, negated)
            }
            Unary::TrailingZeros if ty.is_vector() || bits < 32 => {
                let (inverse, less) = (self.unary(Unary::Not, a), self.with_constant(Binary::Sub, a, 1));
                let below = self.binary(Binary::And, inverse, less);
                let (width, others) = (self.constant(ty, bits), self.unary(Unary::LeadingZeros, below));
                self.binary(Binary::Sub, width, others)
            }
            Unary::PopCount if self.is_avx2() && ty.bytes() >= 16 => self.count_bits_by_table(a),
            Unary::LeadingZeros | Unary::PopCount if bits < 32 => {
                let wide = self.cast(Cast::ZeroExtend, a, Scalar::I32);
                let count = self.unary(op, wide);
                let count = self.cast(Cast::Truncate, count, ty.scalar);
                if op == Unary::PopCount { count } else { self.with_constant(Binary::Sub, count, 32 - bits) }
            }
            Unary::LeadingZeros if ty.is_vector() && !self.has_mask_registers() => match bits {
                32 => self.leading_zeros_by_exponent(a),
                _ => self.by_lane(Op::Unary(op, a), ty),
            },
            Unary::PopCount if ty.is_vector() && !(self.has_mask_registers() && crate::host::has_vector_popcount()) => {
                self.count_bits(a)
            }
            _ => return None,
        })
    }

    fn leading_zeros_by_exponent(&mut self, a: Value) -> Value {
        // With a zero below the leading one, the conversion cannot round up to the next power of two.
        let shifted = self.with_constant(Binary::UShr, a, 8);
        let kept = self.unary(Unary::Not, shifted);
        let sparse = self.binary(Binary::And, a, kept);
        let float = self.cast(Cast::SignedToFloat, sparse, Scalar::F32);
        let float = self.reinterpret(float, Scalar::I32);
        let (bias, exponent) = (self.constant(self.ty(a), 127 + 31), self.with_constant(Binary::UShr, float, 23));
        let count = self.binary(Binary::Sub, bias, exponent);
        let count = self.with_constant(Binary::SMax, count, 0);
        self.with_constant(Binary::SMin, count, 32)
    }

    /// Looks up each nibble's count, and adds those of a lane.
    fn count_bits_by_table(&mut self, a: Value) -> Value {
        let (ty, bytes) = (self.ty(a), self.reinterpret(a, Scalar::I8));
        let counts: Vec<u64> = (0..ty.bytes()).map(|nibble| (nibble % 16).count_ones().into()).collect();
        let table = self.constant_lanes(self.ty(bytes), &counts);
        let nibbles = [self.with_constant(Binary::And, bytes, 15), self.with_constant(Binary::UShr, bytes, 4)];
        let [low, high] = nibbles.map(|it| self.intrinsic(Intrinsic::PickBytes, &[table, it], self.ty(bytes)));
        let sums = self.binary(Binary::Add, low, high);
        let sums = self.reinterpret(sums, ty.scalar);
        match ty.scalar {
            Scalar::I8 => sums,
            Scalar::I64 => {
                let zero = self.constant(ty, 0);
                self.intrinsic(Intrinsic::SumDifferences, &[sums, zero], ty)
            }
            _ => {
                let in_top_byte = self.with_constant(Binary::Mul, sums, ty.ones() / 255);
                self.with_constant(Binary::UShr, in_top_byte, u64::from(ty.lane_bits()) - 8)
            }
        }
    }

    /// Adds neighbouring fields of doubling width.
    fn count_bits(&mut self, a: Value) -> Value {
        let mut sums = a;
        for width in (0..self.ty(a).lane_bits().ilog2()).map(|step| 1u64 << step) {
            let even_fields = u64::MAX / ((1 << width) + 1);
            let shifted = self.with_constant(Binary::UShr, sums, width);
            let [even, odd] = [sums, shifted].map(|fields| self.with_constant(Binary::And, fields, even_fields));
            sums = self.binary(Binary::Add, even, odd);
        }
        sums
    }

    pub(super) fn expand_binary(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let ty = self.ty(a);
        let bits = ty.lane_bits();
        Some(match op {
            Or | Xor | Add => return self.rotation_of_shifts(a, b).or_else(|| self.with_flag(op, a, b)),
            Sub => return self.with_flag(op, a, b),
            Mul if ty.is_vector() && bits == 32 && self.is_wide() => return self.multiply_short(a, b),
            Mul if ty.is_vector() && bits == 8 => self.promote(op, a, b, false, Scalar::I16),
            Mul if ty.is_vector() && bits == 64 && self.is_wide() => return self.multiply_long(a, b),
            SMulHigh | UMulHigh => return self.multiply_high(op, a, b),
            SDiv | UDiv | SRem | URem => self.divide(op, a, b),
            Shl | SShr | UShr => return self.shift(op, a, b),
            RotateLeft if self.rotates_bytes(ty, b) => {
                let (bytes, size) = (self.reinterpret(a, Scalar::I8), bits as u8 / 8);
                let back = size - (self.values.as_constant(b)? % u64::from(bits) / 8) as u8;
                let picks: Vec<u64> = (0..16).map(|at| (at / size * size + (at + back) % size).into()).collect();
                let picks = self.constant_lanes(self.ty(bytes), &picks.repeat(2)[..ty.bytes() as usize]);
                let rotated = self.intrinsic(Intrinsic::PickBytes, &[bytes, picks], self.ty(bytes));
                self.reinterpret(rotated, ty.scalar)
            }
            RotateLeft if !self.rotates(ty) => {
                let back = match self.values.as_constant(b) {
                    Some(count) => self.constant(ty, count.wrapping_neg()),
                    None => self.unary(Unary::Neg, b),
                };
                let (high, low) = (self.binary(Shl, a, b), self.binary(UShr, a, back));
                self.binary(Or, high, low)
            }
            SMin | SMax | UMin | UMax if !ty.is_vector() || (bits == 64 && !self.has_mask_registers()) => {
                let less = self.compare(if matches!(op, SMin | SMax) { Compare::SLt } else { Compare::ULt }, a, b);
                if matches!(op, SMin | UMin) { self.select(less, a, b) } else { self.select(less, b, a) }
            }
            _ => return None,
        })
    }

    /// Does an operation in lanes of another width.
    pub(super) fn promote(&mut self, op: Binary, a: Value, b: Value, signed: bool, lane: Scalar) -> Value {
        let (own, mut casts) = (self.ty(a), [extension(signed), Cast::Truncate]);
        if Type::of(lane).lane_bits() < own.lane_bits() {
            casts.reverse();
        }
        let [a, b] = [a, b].map(|operand| self.cast(casts[0], operand, lane));
        let result = self.binary(op, a, b);
        self.cast(casts[1], result, own.scalar)
    }

    fn rotates(&self, ty: Type) -> bool {
        ty.lane_bits() >= 32 && (!ty.is_vector() || self.has_mask_registers())
    }

    fn rotates_bytes(&self, ty: Type, count: Value) -> bool {
        self.is_avx2() && ty.bytes() >= 16 && self.values.as_constant(count).is_some_and(|count| count % 8 == 0)
    }

    /// Adds or subtracts a value that is zero in the lanes that a mask turns off.
    fn with_flag(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let orders = [(a, b), (b, a)];
        orders.into_iter().take(if op == Binary::Sub { 1 } else { 2 }).find_map(|(a, b)| match self.op(b) {
            Op::Select(mask, set, clear) if self.has_mask_registers() && self.ty(mask).is_vector() => {
                self.values.as_constant(set).filter(|_| self.values.as_constant(clear) == Some(0))?;
                let changed = self.binary(op, a, set);
                Some(self.select(mask, changed, a))
            }
            Op::Binary(Binary::And, mask, one) if self.values.as_constant(one) == Some(1) && self.is_mask(mask) => {
                let opposite =
                    [(Binary::Add, Binary::Sub), (Binary::Sub, Binary::Add)].into_iter().find(|pair| pair.0 == op)?;
                Some(self.binary(opposite.1, a, mask))
            }
            _ => None,
        })
    }

    /// Whether each lane of a vector has all or no bits set, as far as its own instruction shows.
    fn is_mask(&self, value: Value) -> bool {
        self.ty(value).is_vector() && matches!(self.op(value), Op::Compare(..))
    }

    /// Without mask registers, `mask ? b + c : b` is cheaper as `b + (c & mask)`.
    pub(super) fn select_by_masking(&mut self, mask: Value, a: Value, b: Value) -> Option<Value> {
        let Op::Binary(op @ (Binary::Add | Binary::Sub), kept, change) = self.op(a) else { return None };
        if kept != b || self.ty(mask) != self.ty(a) || !self.ty(a).is_vector() {
            return None;
        }
        Some(if self.values.as_constant(change)? == 1 {
            self.binary(if op == Binary::Add { Binary::Sub } else { Binary::Add }, b, mask)
        } else {
            let change = self.binary(Binary::And, mask, change);
            self.binary(op, b, change)
        })
    }

    fn rotation_of_shifts(&mut self, a: Value, b: Value) -> Option<Value> {
        let ((Op::Binary(Binary::Shl, x, left), Op::Binary(Binary::UShr, y, right))
        | (Op::Binary(Binary::UShr, y, right), Op::Binary(Binary::Shl, x, left))) = (self.op(a), self.op(b))
        else {
            return None;
        };
        let bits = u64::from(self.ty(a).lane_bits());
        let total = self.values.as_constant(left)? % bits + self.values.as_constant(right)? % bits;
        let has_instruction = self.rotates(self.ty(a)) || self.rotates_bytes(self.ty(a), left);
        (x == y && total == bits && has_instruction).then(|| self.binary(Binary::RotateLeft, x, left))
    }

    fn shift(&mut self, op: Binary, a: Value, count: Value) -> Option<Value> {
        let ty = self.ty(a);
        let (bits, known) = (ty.lane_bits(), self.values.as_constant(count));
        let most = u64::from(bits - 1);
        if !self.is_wide() {
            let is_uniform = !ty.is_vector() || known.is_some() || matches!(self.op(count), Op::Splat(_));
            return (!is_uniform).then(|| self.by_lane(Op::Binary(op, a, count), ty));
        }
        if let (Some(count), 8, true, Binary::Shl | Binary::UShr) = (known, bits, ty.lanes > 2, op) {
            let pairs = self.reinterpret(a, Scalar::I16);
            let shifted = self.with_constant(op, pairs, count & most);
            let shifted = self.reinterpret(shifted, Scalar::I8);
            let own_bits = if op == Binary::Shl { 0xff << (count & most) } else { 0xff >> (count & most) };
            return Some(self.with_constant(Binary::And, shifted, own_bits));
        }
        let narrowest = if ty.is_vector() && (known.is_some() || self.has_mask_registers()) { 16 } else { 32 };
        if bits < narrowest {
            let count = self.at_most(count, most);
            return Some(self.promote(op, a, count, op == Binary::SShr, integer_of(narrowest)));
        }
        if op == Binary::SShr && bits == 64 && ty.is_vector() && self.is_avx2() {
            let zero = self.constant(ty, 0);
            let sign = self.emit(Op::Compare(Compare::SLt, a, zero), ty);
            let positive = self.binary(Binary::Xor, a, sign);
            let shifted = self.binary(Binary::UShr, positive, count);
            return Some(self.binary(Binary::Xor, shifted, sign));
        }
        (ty.is_vector() && known.is_none()).then(|| {
            let count = self.at_most(count, most);
            self.intrinsic(Intrinsic::Shift(op), &[a, count], ty)
        })
    }

    /// The low bits that `ones` has set.
    fn at_most(&mut self, value: Value, ones: u64) -> Value {
        match self.known_lanes(value) {
            Some(lanes) => {
                self.constant_lanes(self.ty(value), &lanes.iter().map(|lane| lane & ones).collect::<Vec<_>>())
            }
            None if self.upper_bound(value) <= ones => value,
            None => self.with_constant(Binary::And, value, ones),
        }
    }

    /// A number that no lane exceeds, as far as the value's own instruction shows.
    pub(super) fn upper_bound(&self, value: Value) -> u64 {
        let ty = self.ty(value);
        let known = |value: Value| self.values.as_constant(value);
        let bound = match self.op(value) {
            Op::Const(bits) => Some(bits),
            Op::Cast(Cast::ZeroExtend, narrow) => Some(self.ty(narrow).ones()),
            Op::Binary(Binary::And | Binary::UMin, a, b) => known(b).or(known(a)),
            Op::Binary(Binary::UShr, _, count) => known(count).map(|by| ty.ones() >> (by % u64::from(ty.lane_bits()))),
            Op::Splat(scalar) => Some(self.upper_bound(scalar)),
            _ => None,
        };
        bound.unwrap_or(ty.ones())
    }

    pub(super) fn expand_compare(&mut self, op: Compare, a: Value, b: Value, result: Type) -> Option<Value> {
        let ty = self.ty(a);
        if let (Compare::Eq | Compare::Ne, Some(constant)) = (op, self.values.as_constant(b))
            && let Some(simpler) = self.test_mask(op, a, constant)
        {
            return Some(simpler);
        }
        if self.is_wide() && !ty.is_vector() && ty.lane_bits() < 32 {
            let signed = matches!(op, Compare::SLt | Compare::SLe);
            let [a, b] = [a, b].map(|operand| self.cast(extension(signed), operand, Scalar::I32));
            return Some(self.compare(op, a, b));
        }
        if !self.is_avx2() || !ty.is_vector() {
            return None;
        }
        let is_small = |operand| self.upper_bound(operand) <= ty.ones() >> 1;
        let inverse = match op {
            Compare::ULt if is_small(a) && is_small(b) => {
                return Some(self.emit(Op::Compare(Compare::SLt, a, b), result));
            }
            Compare::ULt if self.values.as_constant(b).is_some_and(|limit| limit > 0) && ty.lane_bits() < 64 => {
                let most = self.constant(ty, self.values.as_constant(b)? - 1);
                return Some(self.emit(Op::Compare(Compare::ULe, a, most), result));
            }
            Compare::Ne => Op::Compare(Compare::Eq, a, b),
            Compare::SLe => Op::Compare(Compare::SLt, b, a),
            Compare::ULt if ty.lane_bits() == 64 => {
                let [a, b] = [a, b].map(|operand| self.with_constant(Binary::Xor, operand, 1 << 63));
                return Some(self.emit(Op::Compare(Compare::SLt, a, b), result));
            }
            Compare::ULt => Op::Compare(Compare::ULe, b, a),
            Compare::ULe if ty.lane_bits() == 64 => Op::Compare(Compare::ULt, b, a),
            Compare::ULe => {
                let least = self.binary(Binary::UMin, a, b);
                return Some(self.emit(Op::Compare(Compare::Eq, least, a), result));
            }
            _ => return None,
        };
        let inverse = self.emit(inverse, result);
        Some(self.unary(Unary::Not, inverse))
    }
}
