//! Comparisons and selections.

use cranecl_ir::{Binary, Cast, Compare, Op, Type, Unary, Value};

use crate::{Builder, Facts, evaluate};

impl Builder {
    pub(super) fn fold_compare(&mut self, op: Compare, a: Value, b: Value, ty: Type) -> Option<Value> {
        use Compare::*;
        if op.is_float() {
            return None;
        } else if a == b {
            return Some(self.constant(ty, matches!(op, Eq | SLe | ULe).into()));
        } else if self.ty(a).is_bool() {
            let differ = self.binary(Binary::Xor, a, b);
            return Some(if op == Ne { differ } else { self.not(differ) });
        } else if !self.ty(a).is_int() {
            return None;
        } else if let Some(folded) = self.compare_two_outcomes(op, a, b, ty) {
            return Some(folded);
        }
        let (x, y) = (self.facts(a), self.facts(b));
        if matches!(op, ULt | ULe) && x.is_natural() && y.is_natural() {
            return Some(self.compare(if op == ULt { SLt } else { SLe }, a, b));
        }
        self.compare_addends(op, a, b, ty).or_else(|| self.compare_narrower(op, a, b))
    }

    /// One side is a constant, and a condition picks the other from two constants.
    fn compare_two_outcomes(&mut self, op: Compare, a: Value, b: Value, ty: Type) -> Option<Value> {
        let (varying, constant) = if self.is_constant(b) { (a, b) } else { (b, a) };
        let (operand, bits) = (self.ty(a), self.function.as_constant(constant)?);
        let (condition, choices) = match self.op(varying) {
            Op::Cast(Cast::ZeroExtend, x) => (x, [1, 0]),
            Op::Cast(Cast::SignExtend, x) => (x, [operand.ones(), 0]),
            Op::Select(x, p, q) => (x, [self.function.as_constant(p)?, self.function.as_constant(q)?]),
            _ => return None,
        };
        if self.ty(condition) != ty {
            return None;
        }
        let outcome = |choice| {
            evaluate(Op::Compare(op, a, b), ty, self.target, |it| (operand, if it == varying { choice } else { bits }))
        };
        let [if_true, if_false] = [outcome(choices[0])?, outcome(choices[1])?].map(|bits| self.constant(ty, bits));
        Some(self.select(condition, if_true, if_false))
    }

    /// Both sides are one value plus constants.
    fn compare_addends(&mut self, op: Compare, a: Value, b: Value, ty: Type) -> Option<Value> {
        let ((x, first), (y, second)) = (self.split_addend(a), self.split_addend(b));
        let is_exact = |addend| Facts::never_wraps(Binary::Add, self.ty(x), self.facts(x), Facts::exactly(addend));
        let is_decided = matches!(op, Compare::Eq | Compare::Ne)
            || matches!(op, Compare::SLt | Compare::SLe) && is_exact(first) && is_exact(second);
        let holds =
            (x == y && is_decided).then(|| Facts::compare(op, Facts::exactly(first), Facts::exactly(second)))?;
        Some(self.constant(ty, holds?.into()))
    }

    /// Both sides are extensions that keep the signed value, or constants that fit.
    fn compare_narrower(&mut self, op: Compare, a: Value, b: Value) -> Option<Value> {
        let source = |value| match self.op(value) {
            Op::Cast(Cast::SignExtend | Cast::ZeroExtend, x) if self.ty(x).lane_bits() == 32 => Some(self.ty(x)),
            _ => None,
        };
        let narrow = source(a).or(source(b))?;
        let is_narrow = |value| {
            let is_free = source(value).is_some() || self.is_constant(value) || matches!(self.op(value), Op::Splat(_));
            is_free && self.facts(value).fits(narrow)
        };
        (is_narrow(a) && is_narrow(b)).then(|| {
            let [a, b] = [a, b].map(|it| self.cast(Cast::Truncate, it, narrow));
            self.compare(op, a, b)
        })
    }

    pub(super) fn opposite_comparison(&mut self, op: Compare, a: Value, b: Value) -> Option<Value> {
        use Compare::*;
        let opposite = match op {
            Eq => Ne,
            Ne => Eq,
            SLt => SLe,
            SLe => SLt,
            ULt => ULe,
            ULe => ULt,
            FEq => FNe,
            FNe => FEq,
            FLt | FLe | FUnordered => return None,
        };
        Some(self.compare(opposite, b, a))
    }

    pub(super) fn fold_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        if let Some(truth) = self.truth(condition) {
            return Some(if truth { a } else { b });
        }
        let has_lanes = self.ty(condition).lanes == ty.lanes;
        Some(match (self.op(condition), self.op(a), self.op(b)) {
            (_, _, Op::Undef) => a,
            (_, Op::Undef, _) => b,
            _ if a == b => a,
            (Op::Unary(Unary::Not, opposite), ..) => self.select(opposite, b, a),
            (Op::Splat(scalar), ..) => self.select(scalar, a, b),
            (_, Op::Select(inner, x, _), _) if inner == condition => self.select(condition, x, b),
            (_, _, Op::Select(inner, _, y)) if inner == condition => self.select(condition, a, y),
            _ if ty.is_bool() && has_lanes => return self.select_logic(condition, a, b),
            (_, Op::Const(1), Op::Const(0)) if ty.is_int() && has_lanes => self.cast(Cast::ZeroExtend, condition, ty),
            (Op::Compare(op, x, y), ..) if (x, y) == (a, b) || (x, y) == (b, a) => {
                let (least, greatest) = match op {
                    Compare::SLt | Compare::SLe if ty.is_int() => (Binary::SMin, Binary::SMax),
                    Compare::ULt | Compare::ULe if ty.is_int() => (Binary::UMin, Binary::UMax),
                    Compare::FLt => (Binary::FMin, Binary::FMax),
                    _ => return None,
                };
                self.binary(if x == a { least } else { greatest }, a, b)
            }
            _ => return None,
        })
    }

    fn select_logic(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let if_true = if a == condition { Some(true) } else { self.truth(a) };
        let if_false = if b == condition { Some(false) } else { self.truth(b) };
        let (op, is_inverted, other) = match (if_true, if_false) {
            (Some(true), _) => (Binary::Or, false, b),
            (_, Some(false)) => (Binary::And, false, a),
            (Some(false), _) => (Binary::And, true, b),
            (_, Some(true)) => (Binary::Or, true, a),
            (None, None) => return None,
        };
        let other = match (other == condition, other == a) {
            (true, is_first) => self.constant(self.ty(a), is_first.into()),
            (false, _) => other,
        };
        let condition = if is_inverted { self.not(condition) } else { condition };
        Some(self.binary(op, condition, other))
    }
}
