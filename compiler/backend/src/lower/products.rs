//! Integer multiplications and divisions that a level lacks, or has a cheaper way for.

use cranecl_ir::{Binary, Cast, Compare, Op, Scalar, Type, Unary, Value};

use super::integer::extension;
use super::{Lowering, integer_of};
use crate::intrinsic::Intrinsic;

impl Lowering<'_> {
    /// Multiplies 32-bit lanes as pairs of 16 bits, which some processors do twice as fast.
    pub(super) fn multiply_short(&mut self, a: Value, b: Value) -> Option<Value> {
        let is_positive = |factor| self.upper_bound(factor) <= i16::MAX as u64;
        let is_signed = |factor| match self.op(factor) {
            Op::Const(bits) => i16::try_from(bits as i32).is_ok(),
            op => matches!(op, Op::Cast(Cast::SignExtend, _)) || is_positive(factor),
        };
        let fits = (is_positive(a) && is_signed(b)) || (is_signed(a) && is_positive(b));
        fits.then(|| self.intrinsic(Intrinsic::MultiplyPairs, &[a, b], self.ty(a)))
    }

    pub(super) fn multiply_long(&mut self, a: Value, b: Value) -> Option<Value> {
        let [short_a, short_b] = [a, b].map(|factor| self.upper_bound(factor) <= u32::MAX.into());
        if self.is_signed_word(a) && self.is_signed_word(b) {
            return Some(self.multiply_halves(a, b, true));
        }
        if let Some(product) = self.multiply_by_shifts(a, b) {
            return Some(product);
        }
        if self.has_mask_registers() && !(short_a && short_b) {
            return None;
        }
        let mut product = self.multiply_halves(a, b, false);
        for (long, other, is_short) in [(a, b, short_a), (b, a, short_b)] {
            if !is_short {
                let high = self.high_word(long);
                let cross = self.multiply_halves(high, other, false);
                let cross = self.with_constant(Binary::Shl, cross, 32);
                product = self.binary(Binary::Add, product, cross);
            }
        }
        Some(product)
    }

    /// For a constant that is one away from a power of two.
    fn multiply_by_shifts(&mut self, a: Value, b: Value) -> Option<Value> {
        let factor = self.values.as_constant(b)?;
        let choices = [(Binary::Add, factor.wrapping_sub(1)), (Binary::Sub, factor.wrapping_add(1))];
        let (op, power) = choices.into_iter().find(|(_, power)| power.is_power_of_two())?;
        let shifted = self.with_constant(Binary::Shl, a, power.ilog2().into());
        Some(self.binary(op, shifted, a))
    }

    pub(super) fn multiply_high(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let (ty, signed) = (self.ty(a), op == Binary::SMulHigh);
        Some(match (ty.lane_bits(), ty.is_vector(), self.is_wide()) {
            (64, false, _) | (16, true, true) => return None,
            (64, true, true) => self.multiply_high_long(a, b, signed),
            (32 | 64, true, false) => self.by_lane(Op::Binary(op, a, b), ty),
            (32, true, true) if ty.lanes > 2 => {
                let [(a, odd_a), (b, odd_b)] = [a, b].map(|factor| {
                    let (pairs, is_uniform) =
                        (self.reinterpret(factor, Scalar::I64), matches!(self.op(factor), Op::Const(_) | Op::Splat(_)));
                    (pairs, if is_uniform { pairs } else { self.high_word(pairs) })
                });
                let products = [self.multiply_halves(a, b, signed), self.multiply_halves(odd_a, odd_b, signed)];
                let [even, odd] = products.map(|product| self.reinterpret(product, Scalar::I32));
                let picks: Vec<u8> = (0..ty.lanes).map(|lane| (lane | 1) + (lane & 1) * ty.lanes).collect();
                self.shuffle(even, odd, &picks)
            }
            (bits, ..) => {
                let lane = integer_of((bits * 2).max(if ty.is_vector() { 16 } else { 32 }));
                let [a, b] = [a, b].map(|factor| self.cast(extension(signed), factor, lane));
                let product = self.binary(Binary::Mul, a, b);
                let high = self.with_constant(Binary::UShr, product, bits.into());
                self.cast(Cast::Truncate, high, ty.scalar)
            }
        })
    }

    fn multiply_high_long(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let (high_a, high_b) = (self.high_word(a), self.high_word(b));
        let [low, first, second, mut high] =
            [(a, b), (high_a, b), (a, high_b), (high_a, high_b)].map(|(x, y)| self.multiply_halves(x, y, false));
        let carry = self.high_word(low);
        let first = self.binary(Binary::Add, first, carry);
        let carry = self.with_constant(Binary::And, first, u32::MAX.into());
        let second = self.binary(Binary::Add, second, carry);
        for cross in [first, second] {
            let carry = self.high_word(cross);
            high = self.binary(Binary::Add, high, carry);
        }
        for (factor, other) in [(a, b), (b, a)].into_iter().filter(|_| signed) {
            let (is_negative, zero) = (self.compare_constant(Compare::SLt, factor, 0), self.constant(self.ty(a), 0));
            let excess = self.select(is_negative, other, zero);
            high = self.binary(Binary::Sub, high, excess);
        }
        high
    }

    fn multiply_halves(&mut self, a: Value, b: Value, signed: bool) -> Value {
        self.intrinsic(Intrinsic::MultiplyHalves { signed }, &[a, b], self.ty(a))
    }

    fn high_word(&mut self, value: Value) -> Value {
        self.with_constant(Binary::UShr, value, 32)
    }

    fn is_signed_word(&self, value: Value) -> bool {
        match self.op(value) {
            Op::Const(bits) => i32::try_from(bits as i64).is_ok(),
            Op::Cast(Cast::SignExtend, _) => true,
            Op::Splat(scalar) => self.is_signed_word(scalar),
            _ => self.upper_bound(value) <= i32::MAX as u64,
        }
    }

    pub(super) fn divide(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let (ty, signed) = (self.ty(a), matches!(op, Binary::SDiv | Binary::SRem));
        let bits = ty.lane_bits();
        if !ty.is_vector() && bits < 32 {
            return self.promote(op, a, b, signed, Scalar::I32);
        }
        if ty.is_vector() && bits == 64 && self.is_wide() {
            return self.divide_long(op, a, b);
        }
        if ty.is_vector() && (bits == 64 || (bits == 32 && !self.is_wide())) {
            return self.by_lane(Op::Binary(op, a, b), ty);
        }
        let mut divisor = if let Op::Splat(shared) = self.op(b) { shared } else { b };
        if self.values.as_constant(b).is_none_or(|known| known == 0 || (signed && known == ty.ones())) {
            let mut is_unsafe = self.compare_constant(Compare::Eq, divisor, 0);
            // A vector's quotient of 2^31 converts to the right bits by itself.
            if signed && !ty.is_vector() {
                let lowest = self.with_constant(Binary::Xor, a, 1 << (bits - 1));
                let minus_one = self.unary(Unary::Not, b);
                let both = self.binary(Binary::Or, lowest, minus_one);
                let overflows = self.compare_constant(Compare::Eq, both, 0);
                is_unsafe = self.binary(Binary::Or, is_unsafe, overflows);
            }
            let one = self.constant(self.ty(divisor), 1);
            divisor = self.select(is_unsafe, one, divisor);
        }
        if !ty.is_vector() {
            return self.native(Op::Binary(op, a, divisor), ty);
        }
        // A float that holds the operands exactly never rounds their ratio up to a whole number.
        let (float, is_small) = if bits == 32 { (Scalar::F64, signed) } else { (Scalar::F32, true) };
        let [x, y] = [a, divisor].map(|operand| {
            let word = self.cast(extension(signed), operand, Scalar::I32);
            self.cast(if is_small { Cast::SignedToFloat } else { Cast::UnsignedToFloat }, word, float)
        });
        let ratio = if self.ty(divisor).is_vector() {
            self.binary(Binary::FDiv, x, y)
        } else {
            // The excess outweighs both roundings, and is too small to reach the next whole number.
            let nearly_one = self.float(self.ty(y), 1.0 + 0.5f64.powi(if bits == 32 { 40 } else { 20 }));
            let inverse = self.binary(Binary::FDiv, nearly_one, y);
            let inverse = self.emit(Op::Splat(inverse), self.ty(x));
            divisor = self.emit(Op::Splat(divisor), ty);
            self.binary(Binary::FMul, x, inverse)
        };
        let quotient =
            self.cast(if is_small { Cast::FloatToSigned } else { Cast::FloatToUnsigned }, ratio, Scalar::I32);
        let quotient = self.cast(Cast::Truncate, quotient, ty.scalar);
        if matches!(op, Binary::SDiv | Binary::UDiv) {
            return quotient;
        }
        let multiple = self.binary(Binary::Mul, quotient, divisor);
        self.binary(Binary::Sub, a, multiple)
    }

    /// Most 64-bit operands are small: ids and sizes.
    fn divide_long(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let (ty, both) = (self.ty(a), self.binary(Binary::Or, a, b));
        let excess = self.with_constant(Binary::UShr, both, 31);
        let is_small = self.compare_constant(Compare::Eq, excess, 0);
        let bits = self.emit(Op::MaskBits(is_small), Type::I32);
        let are_small = self.compare_constant(Compare::Eq, bits, (1 << ty.lanes) - 1);
        self.choose(are_small, ty, |this, are_small| {
            if !are_small {
                return this.by_lane(Op::Binary(op, a, b), ty);
            }
            let op = if matches!(op, Binary::SDiv | Binary::UDiv) { Binary::SDiv } else { Binary::SRem };
            this.promote(op, a, b, false, Scalar::I32)
        })
    }
}
