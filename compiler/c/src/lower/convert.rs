//! Conversions of values, and of their bits.

use cranecl_ir::{self as ir, Binary, Cast, Compare, Unary, Value};
use smallvec::smallvec;

use super::{Lowering, Values, register_type};
use crate::tree::Operand;
use crate::types::{Scalar, Type};

impl<'a> Lowering<'a, '_, '_> {
    /// Converts `operand`'s values to the type of `result`.
    pub(super) fn convert(&mut self, mut values: Values, operand: Operand<'a>, result: Operand<'a>) -> Values {
        let (from, to) = (operand.element(), result.element());
        match (operand.ty, result.ty) {
            (Type::Pointer(_), Type::Pointer(_)) => return values,
            (Type::Pointer(_), Type::BOOL) => {}
            (Type::Pointer(_), _) => values[0] = self.cast(Cast::Bits, values[0], ir::Type::I64),
            (Type::Vector(Scalar::Bool, _), _) => {
                return values.into_iter().map(|holds| self.cast(Cast::SignExtend, holds, register_type(to))).collect();
            }
            _ => {}
        }
        values = match (from.is_wide(), to.is_wide()) {
            (true, true) => values,
            (true, false) => smallvec![self.narrow_wide([values[0], values[1]], from, to)],
            (false, true) => self.widen(values[0], from).into_iter().collect(),
            (false, false) => values.into_iter().map(|value| self.convert_scalar(value, from, to)).collect(),
        };
        if let Type::Pointer(_) = result.ty {
            values[0] = self.cast(Cast::Bits, values[0], ir::Type::PTR);
        }
        values
    }

    pub(super) fn convert_scalar(&mut self, value: Value, from: Scalar, to: Scalar) -> Value {
        let target = register_type(to);
        match (from, to) {
            _ if from == to => value,
            (Scalar::Half, _) => {
                let value = self.computable(value, from);
                self.convert_scalar(value, Scalar::Float, to)
            }
            (_, Scalar::Bool) => self.test_constant(if from.is_float() { Compare::FNe } else { Compare::Ne }, value, 0),
            (_, Scalar::Half) => {
                // An integer that a float rounds is beyond the range of a half anyway.
                let value = if from == Scalar::Double {
                    self.round_to_odd(value)
                } else {
                    self.convert_scalar(value, from, Scalar::Float)
                };
                self.cast(Cast::FloatToHalf, value, target)
            }
            _ if from.is_float() && to.is_float() => self.cast(Cast::FloatResize, value, target),
            _ if from.is_float() != to.is_float() && from.min(to) < Scalar::Int => {
                let value = self.convert_scalar(value, from, Scalar::Int);
                self.convert_scalar(value, Scalar::Int, to)
            }
            _ if from.is_float() => {
                self.cast(if to.is_signed() { Cast::FloatToSigned } else { Cast::FloatToUnsigned }, value, target)
            }
            _ if to.is_float() => {
                self.cast(if from.is_signed() { Cast::SignedToFloat } else { Cast::UnsignedToFloat }, value, target)
            }
            _ if to.bytes() < from.bytes() => self.cast(Cast::Truncate, value, target),
            _ => self.cast(if from.is_signed() { Cast::SignExtend } else { Cast::ZeroExtend }, value, target),
        }
    }

    /// A `float` that rounds to the same `half` as the `double` would.
    fn round_to_odd(&mut self, exact: Value) -> Value {
        let near = self.cast(Cast::FloatResize, exact, ir::Type::F32);
        let back = self.cast(Cast::FloatResize, near, ir::Type::F64);
        let [exact, back] = [exact, back].map(|value| self.unary(Unary::FAbs, value));
        let [went_up, went_down] = [(exact, back), (back, exact)].map(|(less, more)| {
            let holds = self.test(Compare::FLt, less, more);
            self.cast(Cast::ZeroExtend, holds, ir::Type::I32)
        });
        let bits = self.cast(Cast::Bits, near, ir::Type::I32);
        let truncated = self.binary(Binary::Sub, bits, went_up);
        let is_inexact = self.binary(Binary::Or, went_up, went_down);
        let odd = self.binary(Binary::Or, truncated, is_inexact);
        self.cast(Cast::Bits, odd, ir::Type::F32)
    }
}
