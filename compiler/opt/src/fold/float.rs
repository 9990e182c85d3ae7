//! Floating-point identities that hold for every operand.

use cranecl_ir::{Binary, Op, Unary, Value};

use crate::Builder;
use crate::evaluate::{float, float_bits};

impl Builder {
    pub(super) fn fold_float(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let ty = self.ty(a);
        match (op, self.op(a), self.op(b)) {
            (FAdd, _, Op::Unary(Unary::FNeg, x)) => return Some(self.binary(FSub, a, x)),
            (FAdd, Op::Unary(Unary::FNeg, x), _) => return Some(self.binary(FSub, b, x)),
            (FSub, _, Op::Unary(Unary::FNeg, x)) => return Some(self.binary(FAdd, a, x)),
            _ => {}
        }
        let number = self.as_float(b)?;
        Some(match op {
            FAdd | FSub if number == 0.0 && number.is_sign_negative() == (op == FAdd) => a,
            FMul | FDiv if number == 1.0 => a,
            FMul | FDiv if number == -1.0 => self.unary(Unary::FNeg, a),
            FDiv if number.to_bits() << 12 == 0 && (1e-30..1e30).contains(&number.abs()) => {
                let reciprocal = self.constant(ty, float_bits(ty, number.recip()));
                self.binary(FMul, a, reciprocal)
            }
            _ => return None,
        })
    }

    pub(super) fn fold_multiply_add(&mut self, a: Value, b: Value, c: Value) -> Option<Value> {
        match self.as_float(b) {
            Some(1.0) => Some(self.binary(Binary::FAdd, a, c)),
            Some(-1.0) => Some(self.binary(Binary::FSub, c, a)),
            _ => None,
        }
    }

    fn as_float(&self, value: Value) -> Option<f64> {
        self.function.as_constant(value).map(|bits| float(self.ty(value), bits))
    }
}
