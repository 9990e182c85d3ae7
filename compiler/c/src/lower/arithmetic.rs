//! Operators on each kind of scalar. A `half` is computed as a `float` and rounded after each operation.

use cranecl_ir::{self as ir, Binary, Cast, Compare, Fusion, Op, Unary, Value};
use smallvec::smallvec;

use super::expression::is_old;
use super::{Lowering, Values};
use crate::tree::{Form, Operand, Operator, Relation};
use crate::types::Scalar;

impl<'a> Lowering<'a, '_, '_> {
    pub(super) fn negate(&mut self, values: Values, ty: Scalar) -> Values {
        if ty.is_wide() {
            return self.wide_negate([values[0], values[1]]).into_iter().collect();
        }
        let negate = |value| match ty {
            Scalar::Half => self.with_constant(Binary::Xor, value, 0x8000),
            _ => self.unary(if ty.is_float() { Unary::FNeg } else { Unary::Neg }, value),
        };
        values.into_iter().map(negate).collect()
    }

    pub(super) fn arithmetic(&mut self, operator: Operator, ty: Scalar, a: &[Value], b: &[Value]) -> Values {
        if ty.is_wide() {
            return self.wide_arithmetic(operator, ty.is_signed(), [a[0], a[1]], [b[0], b[1]]).into_iter().collect();
        }
        let op = instruction(operator, ty);
        let compute = |(&a, &b): (&Value, &Value)| {
            let [a, b] = [a, b].map(|value| self.computable(value, ty));
            let result = self.binary(op, a, b);
            if ty == Scalar::Half { self.cast(Cast::FloatToHalf, result, ir::Type::I16) } else { result }
        };
        a.iter().zip(b).map(compute).collect()
    }

    pub(super) fn computable(&mut self, value: Value, ty: Scalar) -> Value {
        if ty == Scalar::Half { self.cast(Cast::HalfToFloat, value, ir::Type::F32) } else { value }
    }

    pub(super) fn compare(&mut self, relation: Relation, ty: Scalar, a: &[Value], b: &[Value]) -> Values {
        let (a, b) = if matches!(relation, Relation::Greater | Relation::GreaterEqual) { (b, a) } else { (a, b) };
        let [signed, unsigned, float] = match relation {
            Relation::Equal => [Compare::Eq, Compare::Eq, Compare::FEq],
            Relation::NotEqual => [Compare::Ne, Compare::Ne, Compare::FNe],
            Relation::Less | Relation::Greater => [Compare::SLt, Compare::ULt, Compare::FLt],
            Relation::LessEqual | Relation::GreaterEqual => [Compare::SLe, Compare::ULe, Compare::FLe],
        };
        let op = if ty.is_signed() { signed } else { if ty.is_float() { float } else { unsigned } };
        if ty.is_wide() {
            return smallvec![self.wide_compare(op, unsigned, [a[0], a[1]], [b[0], b[1]])];
        }
        let compare = |(&a, &b): (&Value, &Value)| {
            let [a, b] = [a, b].map(|value| self.computable(value, ty));
            self.test(op, a, b)
        };
        a.iter().zip(b).map(compare).collect()
    }

    /// Fuses the left product if there is one, or else the right, as clang does.
    pub(super) fn contracted(&mut self, operator: Operator, a: Operand<'a>, b: Operand<'a>) -> Values {
        let (ty, subtracts) = (a.element(), operator == Operator::Sub);
        let (factors, is_product_negated, addend) = match (product(a), product(b)) {
            (Some((x, y, is_negated)), _) => {
                let (factors, addend) = (self.operands(x, y), self.values(b));
                (factors, is_negated, if subtracts { self.negate(addend, ty) } else { addend })
            }
            (None, Some((x, y, is_negated))) if is_old(a) => {
                (self.operands(x, y), is_negated != subtracts, self.values(a))
            }
            (None, Some((x, y, is_negated))) => {
                let addend = self.values(a);
                (self.operands(x, y), is_negated != subtracts, addend)
            }
            (None, None) => {
                let (left, right) = self.operands(a, b);
                return self.arithmetic(operator, ty, &left, &right);
            }
        };
        let first = if is_product_negated { self.negate(factors.0, ty) } else { factors.0 };
        let terms = first.into_iter().zip(factors.1).zip(addend);
        terms.map(|((x, y), z)| self.builder.push(Op::MulAdd(Fusion::IfFast, x, y, z), self.builder.ty(x))).collect()
    }
}

/// The factors, and whether the product is negated.
fn product<'a>(operand: Operand<'a>) -> Option<(Operand<'a>, Operand<'a>, bool)> {
    let (operand, is_negated) = if let Form::Negate(inner) = operand.kind { (inner, true) } else { (operand, false) };
    if let Form::Binary(Operator::Mul, x, y) = operand.kind { Some((x, y, is_negated)) } else { None }
}

pub(super) fn instruction(operator: Operator, ty: Scalar) -> Binary {
    match (operator, ty.is_float(), ty.is_signed()) {
        (Operator::Add, true, _) => Binary::FAdd,
        (Operator::Sub, true, _) => Binary::FSub,
        (Operator::Mul, true, _) => Binary::FMul,
        (Operator::Div, true, _) => Binary::FDiv,
        (Operator::Add, ..) => Binary::Add,
        (Operator::Sub, ..) => Binary::Sub,
        (Operator::Mul, ..) => Binary::Mul,
        (Operator::Div, _, true) => Binary::SDiv,
        (Operator::Div, _, false) => Binary::UDiv,
        (Operator::Rem, _, true) => Binary::SRem,
        (Operator::Rem, _, false) => Binary::URem,
        (Operator::And, ..) => Binary::And,
        (Operator::Or, ..) => Binary::Or,
        (Operator::Xor, ..) => Binary::Xor,
        (Operator::ShiftLeft, ..) => Binary::Shl,
        (Operator::ShiftRight, _, true) => Binary::SShr,
        (Operator::ShiftRight, _, false) => Binary::UShr,
    }
}
