//! `long long`, which has 128 bits, on pairs of `I64`. Programs mostly meet it by writing `1ULL`, and use only the low
//! half of a result; the optimiser then drops the rest.

use cranecl_ir::{self as ir, Binary, Cast, Compare, Unary, Value};
use smallvec::smallvec;

use super::Lowering;
use super::arithmetic::instruction;
use crate::tree::Operator;
use crate::types::Scalar;

/// The low half, then the high.
type Wide = [Value; 2];

const TWO_TO_THE_64: f64 = (1u128 << 64) as f64;

impl Lowering<'_, '_, '_> {
    pub(super) fn wide_arithmetic(&mut self, operator: Operator, is_signed: bool, a: Wide, b: Wide) -> Wide {
        let op = instruction(operator, Scalar::ULong);
        match operator {
            Operator::And | Operator::Or | Operator::Xor => [0, 1].map(|half| self.binary(op, a[half], b[half])),
            Operator::Add | Operator::Sub => {
                let [low, high] = [0, 1].map(|half| self.binary(op, a[half], b[half]));
                let carries = if op == Binary::Add {
                    self.test(Compare::ULt, low, a[0])
                } else {
                    self.test(Compare::ULt, a[0], b[0])
                };
                let carry = self.cast(Cast::ZeroExtend, carries, ir::Type::I64);
                [low, self.binary(op, high, carry)]
            }
            Operator::Mul => {
                let [low, left, right] = [(0, 0), (1, 0), (0, 1)].map(|(i, j)| self.binary(op, a[i], b[j]));
                let (carry, cross) = (self.binary(Binary::UMulHigh, a[0], b[0]), self.binary(Binary::Add, left, right));
                [low, self.binary(Binary::Add, carry, cross)]
            }
            Operator::ShiftLeft => self.wide_shift([Binary::Shl, Binary::UShr, Binary::Shl], a, b[0]),
            Operator::ShiftRight => {
                let own = if is_signed { Binary::SShr } else { Binary::UShr };
                let [high, low] = self.wide_shift([own, Binary::Shl, Binary::UShr], [a[1], a[0]], b[0]);
                [low, high]
            }
            Operator::Div | Operator::Rem if !is_signed => self.wide_divide(operator, a, b),
            Operator::Div | Operator::Rem => {
                let [(a, a_is_negative), (b, b_is_negative)] = [a, b].map(|value| self.wide_magnitude(value));
                let magnitude = self.wide_divide(operator, a, b);
                let is_negative = if operator == Operator::Div {
                    self.binary(Binary::Xor, a_is_negative, b_is_negative)
                } else {
                    a_is_negative
                };
                self.wide_negate_if(is_negative, magnitude)
            }
        }
    }

    /// Bits move from the first half into the second. The shifts are that of the first half, the opposite one, and that
    /// of the second half.
    fn wide_shift(&mut self, [own, opposite, other]: [Binary; 3], [from, into]: Wide, count: Value) -> Wide {
        let shifted = self.binary(own, from, count);
        let (once, rest) = (self.with_constant(opposite, from, 1), self.unary(Unary::Not, count));
        let (crossing, kept) = (self.binary(opposite, once, rest), self.binary(other, into, count));
        let merged = self.binary(Binary::Or, kept, crossing);
        let emptied = if own == Binary::SShr { self.with_constant(own, from, 63) } else { self.long(0) };
        let whole_halves = self.with_constant(Binary::And, count, 64);
        let is_short = self.test_constant(Compare::Eq, whole_halves, 0);
        self.wide_select(is_short, [shifted, merged], [emptied, shifted])
    }

    fn wide_divide(&mut self, operator: Operator, dividend: Wide, divisor: Wide) -> Wide {
        let high_halves = self.binary(Binary::Or, dividend[1], divisor[1]);
        let is_narrow = self.test_constant(Compare::Eq, high_halves, 0);
        let result = self.either(is_narrow, |this, is_narrow| {
            if is_narrow {
                return smallvec![
                    this.binary(instruction(operator, Scalar::ULong), dividend[0], divisor[0]),
                    this.long(0)
                ];
            }
            this.long_division(dividend, divisor)[usize::from(operator == Operator::Rem)].into_iter().collect()
        });
        [result[0], result[1]]
    }

    /// The quotient and the remainder, a bit at a time. The quotient's bits enter as the dividend's leave.
    fn long_division(&mut self, dividend: Wide, divisor: Wide) -> [Wide; 2] {
        let state = [[(); 2]; 2].map(|halves| halves.map(|()| self.builder.variable(ir::Type::I64)));
        let read = |this: &mut Self| state.map(|halves| halves.map(|half| this.builder.read(half)));
        let write = |this: &mut Self, values: [Wide; 2]| {
            state
                .as_flattened()
                .iter()
                .zip(values.as_flattened())
                .for_each(|(&half, &value)| this.builder.write(half, value));
        };
        let (zero, bits) = (self.long(0), self.long(128));
        write(self, [dividend, [zero; 2]]);
        self.repeat(bits, |this, _| {
            let old = read(this);
            let [mut quotient, mut remainder] =
                old.map(|value| this.wide_arithmetic(Operator::Add, false, value, value));
            let top = this.with_constant(Binary::UShr, old[0][1], 63);
            remainder[0] = this.binary(Binary::Or, remainder[0], top);
            let fits = this.wide_compare(Compare::ULe, Compare::ULe, divisor, remainder);
            let bit = this.cast(Cast::ZeroExtend, fits, ir::Type::I64);
            quotient[0] = this.binary(Binary::Or, quotient[0], bit);
            let reduced = this.wide_arithmetic(Operator::Sub, false, remainder, divisor);
            remainder = this.wide_select(fits, reduced, remainder);
            write(this, [quotient, remainder]);
        });
        read(self)
    }

    pub(super) fn wide_compare(&mut self, high: Compare, low: Compare, a: Wide, b: Wide) -> Value {
        let is_tied = self.test(Compare::Eq, a[1], b[1]);
        let (low, high) = (self.test(low, a[0], b[0]), self.test(high, a[1], b[1]));
        self.select(is_tied, low, high)
    }

    pub(super) fn wide_negate(&mut self, value: Wide) -> Wide {
        let zero = self.long(0);
        self.wide_arithmetic(Operator::Sub, false, [zero; 2], value)
    }

    fn wide_negate_if(&mut self, condition: Value, value: Wide) -> Wide {
        let negated = self.wide_negate(value);
        self.wide_select(condition, negated, value)
    }

    /// The absolute value, and whether the number is negative.
    fn wide_magnitude(&mut self, value: Wide) -> (Wide, Value) {
        let is_negative = self.test_constant(Compare::SLt, value[1], 0);
        (self.wide_negate_if(is_negative, value), is_negative)
    }

    fn wide_select(&mut self, condition: Value, a: Wide, b: Wide) -> Wide {
        [0, 1].map(|half| self.select(condition, a[half], b[half]))
    }

    pub(super) fn widen(&mut self, value: Value, from: Scalar) -> Wide {
        if !from.is_float() {
            let low = self.convert_scalar(value, from, Scalar::Long);
            return [low, if from.is_signed() { self.with_constant(Binary::SShr, low, 63) } else { self.long(0) }];
        }
        let value = self.convert_scalar(value, from, Scalar::Double);
        let magnitude = self.unary(Unary::FAbs, value);
        let scaled = self.with_constant(Binary::FMul, magnitude, TWO_TO_THE_64.recip().to_bits());
        let high = self.unary(Unary::Trunc, scaled);
        let taken = self.with_constant(Binary::FMul, high, TWO_TO_THE_64.to_bits());
        let low = self.binary(Binary::FSub, magnitude, taken);
        let halves = [low, high].map(|half| self.cast(Cast::FloatToUnsigned, half, ir::Type::I64));
        let is_negative = self.test_constant(Compare::FLt, value, 0);
        self.wide_negate_if(is_negative, halves)
    }

    pub(super) fn narrow_wide(&mut self, value: Wide, from: Scalar, to: Scalar) -> Value {
        if !to.is_float() {
            let low = if to == Scalar::Bool { self.binary(Binary::Or, value[0], value[1]) } else { value[0] };
            return self.convert_scalar(low, Scalar::ULong, to);
        }
        let (value, is_negative) = if from.is_signed() {
            self.wide_magnitude(value)
        } else {
            (value, self.builder.constant(ir::Type::BOOL, 0))
        };
        // Shift into 64 bits, keeping a trace of what is lost, so that the conversion rounds once.
        let (zeros, width) = (self.unary(Unary::LeadingZeros, value[1]), self.long(64));
        let count = self.binary(Binary::Sub, width, zeros);
        let kept = self.wide_arithmetic(Operator::ShiftRight, false, value, [count; 2]);
        let restored = self.wide_arithmetic(Operator::ShiftLeft, false, kept, [count; 2]);
        let is_inexact = self.test(Compare::Ne, restored[0], value[0]);
        let trace = self.cast(Cast::ZeroExtend, is_inexact, ir::Type::I64);
        let digits = self.binary(Binary::Or, kept[0], trace);
        let exponent = self.with_constant(Binary::Add, count, 1023);
        let scale = self.with_constant(Binary::Shl, exponent, 52);
        let scale = self.cast(Cast::Bits, scale, ir::Type::F64);
        let computed = to.max(Scalar::Float);
        let (digits, scale) = (
            self.convert_scalar(digits, Scalar::ULong, computed),
            self.convert_scalar(scale, Scalar::Double, computed),
        );
        let magnitude = self.binary(Binary::FMul, digits, scale);
        let negated = self.unary(Unary::FNeg, magnitude);
        let result = self.select(is_negative, negated, magnitude);
        self.convert_scalar(result, computed, to)
    }
}
