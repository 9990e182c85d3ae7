//! Integer arithmetic and logic.

use cranecl_ir::{Binary, Cast, Op, Unary, Value};

use crate::{Builder, Facts, Level};

impl Builder {
    pub(super) fn fold_integer(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        if matches!(op, SDiv | UDiv | SRem | URem) {
            return self.fold_division(op, a, b);
        }
        if let Some(folded) = self.as_int(b).and_then(|number| self.fold_with_constant(op, a, number)) {
            return Some(folded);
        }
        let (ty, x, y) = (self.ty(a), self.facts(a), self.facts(b));
        let is_ordered = matches!(op, SMin | SMax) || x.is_natural() && y.is_natural();
        Some(match (op, self.op(a), self.op(b)) {
            (Sub | Xor, ..) if a == b => self.int(ty, 0),
            (And | Or | SMin | SMax | UMin | UMax, ..) if a == b => a,
            (SMin | UMin, ..) if is_ordered && (x.max <= y.min || y.max <= x.min) => {
                [b, a][usize::from(x.max <= y.min)]
            }
            (SMax | UMax, ..) if is_ordered && (x.max <= y.min || y.max <= x.min) => {
                [a, b][usize::from(x.max <= y.min)]
            }
            (Sub, Op::Const(0), _) => self.unary(Unary::Neg, b),
            (Sub, Op::Binary(Add, p, q), _) if p == b || q == b => [p, q][usize::from(p == b)],
            (Add, Op::Binary(Sub, p, q), _) if q == b => p,
            (Add, _, Op::Binary(Sub, p, q)) if q == a => p,
            (Add, _, Op::Unary(Unary::Neg, q)) => self.binary(Sub, a, q),
            (Add | Sub, ..) if self.level == Level::Kernel && !self.is_constant(b) => {
                return self.fold_rotation(a, b).filter(|_| op == Add).or_else(|| self.move_addends_out(op, a, b));
            }
            (And | Or | Xor, Op::Cast(first, p), Op::Cast(second, q))
                if first == second && matches!(first, Cast::ZeroExtend | Cast::SignExtend) && self.are_bool(p, q) =>
            {
                let narrow = self.binary(op, p, q);
                self.cast(first, narrow, ty)
            }
            (Add | Or | Xor, ..) => return self.fold_rotation(a, b),
            (Shl | SShr | UShr | RotateLeft, _, Op::Binary(And, count, mask))
                if self.as_int(mask) == Some(i64::from(ty.lane_bits()) - 1) =>
            {
                self.binary(op, a, count)
            }
            _ => return None,
        })
    }

    /// Whether a value has bounds, as an index has and a hash has not. Moving a hash's constants only adds work.
    pub fn is_index(&self, value: Value) -> bool {
        let (facts, any) = (self.facts(value), Facts::any(self.ty(value)));
        facts.min > any.min || facts.max < any.max
    }

    fn are_bool(&self, a: Value, b: Value) -> bool {
        self.ty(a).is_bool() && self.ty(b).is_bool()
    }

    /// `(x + 1) + (y + 2)` becomes `(x + y) + 3`, so that neighbouring indices share their sum.
    fn move_addends_out(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let ((x, first), (y, second)) = (self.split_addend(a), self.split_addend(b));
        if first == 0 && second == 0 || first != 0 && !self.is_index(x) || second != 0 && !self.is_index(y) {
            return None;
        }
        let sum = self.binary(op, x, y);
        let addend = if op == Binary::Add { first.wrapping_add(second) } else { first.wrapping_sub(second) };
        Some(self.binary_with(Binary::Add, sum, addend))
    }

    /// Two shifts of one value that share no bit, joined.
    fn fold_rotation(&mut self, a: Value, b: Value) -> Option<Value> {
        let halves = |a, b| Some((self.with_constant(Binary::Shl, a)?, self.with_constant(Binary::UShr, b)?));
        let ((x, left), (y, right)) = halves(a, b).or_else(|| halves(b, a))?;
        (x == y && left + right == i64::from(self.ty(a).lane_bits()))
            .then(|| self.binary_with(Binary::RotateLeft, x, left))
    }

    fn fold_with_constant(&mut self, op: Binary, a: Value, number: i64) -> Option<Value> {
        use Binary::*;
        let (ty, facts) = (self.ty(a), self.facts(a));
        let (width, bits) = (i64::from(ty.lane_bits()), number as u64 & ty.ones());
        let is_shift = matches!(op, Shl | SShr | UShr | RotateLeft);
        if is_shift && !(0..width).contains(&number) {
            return Some(self.binary_with(op, a, number & (width - 1)));
        }
        if let Some((x, inner)) = self.with_constant(op, a) {
            match op {
                Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax => {
                    let both = crate::evaluate::binary(op, ty, inner as u64 & ty.ones(), bits);
                    return Some(self.binary_with(op, x, both as i64));
                }
                Shl | UShr if inner + number >= width => return Some(self.int(ty, 0)),
                SShr => return Some(self.binary_with(op, x, (inner + number).min(width - 1))),
                Shl | UShr | RotateLeft => return Some(self.binary_with(op, x, inner + number)),
                _ => {}
            }
        }
        Some(match (op, number) {
            (Add | Sub | Or | Xor | UMax, 0) | (Mul, 1) | (UMin, -1) => a,
            (_, 0) if is_shift => a,
            (Mul | SMulHigh | UMulHigh, 0) | (Or, -1) => self.int(ty, number),
            (Sub, _) => self.binary_with(Add, a, number.wrapping_neg()),
            (Mul, -1) => self.unary(Unary::Neg, a),
            (Xor, -1) => self.not(a),
            (Mul, _) if bits.is_power_of_two() => self.binary_with(Shl, a, bits.trailing_zeros().into()),
            (Mul | Shl, _) => return self.fold_scaling(op, a, number),
            (And, _) if facts.possible_bits(ty) & !bits == 0 => a,
            (And, _) if facts.possible_bits(ty) & bits == 0 => self.int(ty, 0),
            (And, _) => return self.fold_masking(a, bits),
            (Or, _) if facts.possible_bits(ty) & bits == 0 && number > 0 && number.ilog2() < facts.zeros.into() => {
                self.binary_with(Add, a, number)
            }
            (SShr, _) if facts.is_natural() => self.binary_with(UShr, a, number),
            (UShr | SShr, _) => return self.fold_right_shift(op, a, number),
            _ => return None,
        })
    }

    fn fold_scaling(&mut self, op: Binary, a: Value, number: i64) -> Option<Value> {
        let factor = if op == Binary::Shl { 1 << number } else { number };
        let Op::Binary(inner, x, y) = self.op(a) else { return None };
        let constant = self.as_int(y)?;
        Some(match inner {
            Binary::Mul => self.binary_with(Binary::Mul, x, constant.wrapping_mul(factor)),
            Binary::Shl => self.binary_with(Binary::Mul, x, factor << constant),
            Binary::Add if self.level == Level::Kernel && self.is_index(x) => {
                let scaled = self.binary_with(op, x, number);
                self.binary_with(Binary::Add, scaled, constant.wrapping_mul(factor))
            }
            _ => return None,
        })
    }

    /// Drops the side of an `or` that the mask removes.
    fn fold_masking(&mut self, a: Value, mask: u64) -> Option<Value> {
        let kept = self.side_with_bits(a, mask)?;
        Some(self.binary_with(Binary::And, kept, mask as i64))
    }

    /// The only side of an `or` that can set any of these bits.
    pub(super) fn side_with_bits(&self, value: Value, bits: u64) -> Option<Value> {
        let Op::Binary(Binary::Or, x, y) = self.op(value) else { return None };
        let misses = |side| self.facts(side).possible_bits(self.ty(side)) & bits == 0;
        if misses(x) { Some(y) } else { misses(y).then_some(x) }
    }

    fn fold_right_shift(&mut self, op: Binary, a: Value, count: i64) -> Option<Value> {
        let ty = self.ty(a);
        if let Some(kept) = self.side_with_bits(a, u64::MAX << count) {
            return Some(self.binary_with(op, kept, count));
        }
        let (x, left) = self.with_constant(Binary::Shl, a)?;
        if op == Binary::UShr && left == count {
            return Some(self.binary_with(Binary::And, x, (ty.ones() >> count) as i64));
        }
        let keeps_bits = Facts::never_wraps(Binary::Shl, ty, self.facts(x), Facts::exactly(left));
        (keeps_bits && (op == Binary::SShr || self.facts(x).is_natural())).then(|| match left >= count {
            true => self.binary_with(Binary::Shl, x, left - count),
            false => self.binary_with(op, x, count - left),
        })
    }

    pub(super) fn fold_logic(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let ty = self.ty(a);
        for (known, other) in [(b, a), (a, b)] {
            match (op, self.truth(known)) {
                (And, Some(true)) | (Or | Xor, Some(false)) => return Some(other),
                (Xor, Some(true)) => return Some(self.not(other)),
                (_, Some(truth)) => return Some(self.constant(ty, truth.into())),
                (_, None) => {}
            }
            match self.op(known) {
                Op::Unary(Unary::Not, x) if x == other => return Some(self.constant(ty, (op != And).into())),
                Op::Binary(inner @ (And | Or), x, y) if op != Xor && (x == other || y == other) => {
                    return Some(if inner == op { known } else { other });
                }
                _ => {}
            }
        }
        (a == b).then(|| if op == Xor { self.constant(ty, 0) } else { a })
    }
}
