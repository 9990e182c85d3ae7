//! Division and remainder. By a constant they become multiplications, but only for the machine: lanes are easier to
//! follow through a division.

use cranecl_ir::{Binary, Cast, Op, Scalar, Type, Unary, Value};

use crate::{Builder, Level, Linear};

impl Builder {
    pub(super) fn fold_division(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let (ty, x, y) = (self.ty(a), self.facts(a), self.facts(b));
        let is_remainder = matches!(op, SRem | URem);
        if x.is_natural() && y.is_natural() {
            let unsigned = if is_remainder { URem } else { UDiv };
            if x.max < y.min {
                return Some(if is_remainder { a } else { self.int(ty, 0) });
            } else if ty.scalar == Scalar::I64 && x.fits(Type::I32) && y.fits(Type::I32) && !is_power(self.as_int(b)) {
                let [a, b] = [a, b].map(|it| self.resize(Cast::Truncate, it, Scalar::I32));
                let narrow = self.binary(unsigned, a, b);
                return Some(self.cast(Cast::ZeroExtend, narrow, ty));
            } else if op != unsigned {
                return Some(self.binary(unsigned, a, b));
            }
        }
        let divisor = self.as_int(b)?;
        let bits = divisor as u64 & ty.ones();
        if let Some(part) = self.divide_sum(a, divisor, is_remainder) {
            return Some(part);
        }
        Some(match op {
            _ if bits <= 1 => [a, self.int(ty, 0)][usize::from(is_remainder)],
            UDiv if bits.is_power_of_two() => self.binary_with(UShr, a, bits.trailing_zeros().into()),
            URem if bits.is_power_of_two() => self.binary_with(And, a, (bits - 1) as i64),
            _ if self.level == Level::Kernel || ty.lane_bits() < 32 => return None,
            SRem | URem => {
                let quotient = self.binary(if op == SRem { SDiv } else { UDiv }, a, b);
                let whole = self.binary(Mul, quotient, b);
                self.binary(Sub, a, whole)
            }
            UDiv => self.unsigned_quotient(a, bits),
            _ => {
                let quotient = self.signed_quotient(a, divisor.unsigned_abs());
                if divisor < 0 { self.unary(Unary::Neg, quotient) } else { quotient }
            }
        })
    }

    /// Takes `row * width + column` apart again.
    fn divide_sum(&mut self, a: Value, divisor: i64, is_remainder: bool) -> Option<Value> {
        let (ty, facts) = (self.ty(a), self.facts(a));
        let is_sum = matches!(self.op(a), Op::Binary(Binary::Add, ..) | Op::Cast(..));
        if self.level != Level::Kernel || !is_sum || divisor < 2 || !facts.is_natural() {
            return None;
        }
        let (sum, _) = Linear::of(&self.function, self.facts_table(), a, 64, &|_| true);
        let is_modest =
            |term: &(Value, i64)| term.1.unsigned_abs() < 1 << 28 && self.facts(term.0).magnitude() < 1 << 30;
        if !sum.terms.iter().all(is_modest) || sum.terms.len() > 8 || sum.constant.unsigned_abs() > 1 << 40 {
            return None;
        }
        let (whole, rest): (Vec<_>, Vec<_>) = sum.terms.iter().copied().partition(|term| term.1 % divisor == 0);
        let (mut least, mut greatest) = (sum.constant, sum.constant);
        for &(term, factor) in &rest {
            let ends = [self.facts(term).min * factor, self.facts(term).max * factor];
            (least, greatest) = (least + ends[0].min(ends[1]), greatest + ends[0].max(ends[1]));
        }
        let carried = least.div_euclid(divisor);
        if whole.is_empty() || greatest.div_euclid(divisor) != carried {
            return None;
        }
        let (terms, scale, constant) =
            if is_remainder { (rest, 1, sum.constant - carried * divisor) } else { (whole, divisor, carried) };
        let mut total = self.int(ty, constant);
        for (term, factor) in terms {
            let term = self.resize(Cast::SignExtend, term, ty.scalar);
            let scaled = self.binary_with(Binary::Mul, term, factor / scale);
            total = self.binary(Binary::Add, total, scaled);
        }
        Some(total)
    }

    /// Multiplies by the reciprocal, rounded up, with as few bits as the dividend's range needs.
    fn unsigned_quotient(&mut self, a: Value, divisor: u64) -> Value {
        let (ty, facts) = (self.ty(a), self.facts(a));
        let (width, divisor) = (ty.lane_bits(), u128::from(divisor));
        let largest = u128::from(if facts.is_natural() { facts.max as u64 } else { ty.ones() });
        for shift in divisor.ilog2()..=width + divisor.ilog2() {
            let factor = (1u128 << shift).div_ceil(divisor);
            if (factor * divisor - (1 << shift)) * largest >= 1 << shift {
                continue;
            }
            if shift < width && factor * largest <= ty.ones().into() {
                let product = self.binary_with(Binary::Mul, a, factor as i64);
                return self.binary_with(Binary::UShr, product, shift.into());
            } else if shift >= width {
                let high = self.binary_with(Binary::UMulHigh, a, factor as i64);
                return self.binary_with(Binary::UShr, high, (shift - width).into());
            }
        }
        // The factor needs one more bit than there is: add that bit's share without overflow.
        let shift = divisor.ilog2();
        let factor = (((2u128 << shift) - divisor) << width) / divisor + 1;
        let high = self.binary_with(Binary::UMulHigh, a, factor as i64);
        let rest = self.binary(Binary::Sub, a, high);
        let half = self.binary_with(Binary::UShr, rest, 1);
        let sum = self.binary(Binary::Add, half, high);
        self.binary_with(Binary::UShr, sum, shift.into())
    }

    fn signed_quotient(&mut self, a: Value, divisor: u64) -> Value {
        let width = i64::from(self.ty(a).lane_bits());
        let (shift, sign) = (i64::from(divisor.ilog2()), self.binary_with(Binary::SShr, a, width - 1));
        if divisor.is_power_of_two() {
            let bias = self.binary_with(Binary::And, sign, (divisor - 1) as i64);
            let sum = self.binary(Binary::Add, a, bias);
            return self.binary_with(Binary::SShr, sum, shift);
        }
        let factor = (1u128 << (width + shift)) / u128::from(divisor) + 1;
        let high = self.binary_with(Binary::SMulHigh, a, factor as i64);
        let sum = self.binary(Binary::Add, high, a);
        let floor = self.binary_with(Binary::SShr, sum, shift);
        self.binary(Binary::Sub, floor, sign)
    }
}

fn is_power(number: Option<i64>) -> bool {
    number.is_some_and(|number| (number as u64).is_power_of_two())
}
