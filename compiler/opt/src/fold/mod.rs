//! Rewrites an instruction into something simpler. Every rule keeps each bit of the result, but for a NaN's payload.

mod cast;
mod compare;
mod division;
mod float;
mod integer;
mod narrow;
mod vector;

use cranecl_ir::{Binary, Cast, Compare, Op, Type, Unary, Value};
use smallvec::SmallVec;

use crate::{Builder, evaluate};

impl Builder {
    /// Constants go right, and otherwise the older operand goes left.
    pub(crate) fn in_canonical_order(&self, op: Op) -> Op {
        let is_swapped = |a: Value, b: Value| (self.is_constant(a), a) > (self.is_constant(b), b);
        match op {
            Op::Binary(op, a, b) if op.is_commutative() && is_swapped(a, b) => Op::Binary(op, b, a),
            Op::Compare(op @ (Compare::Eq | Compare::Ne | Compare::FEq | Compare::FNe), a, b) if is_swapped(a, b) => {
                Op::Compare(op, b, a)
            }
            Op::MulAdd(fusion, a, b, c) if is_swapped(a, b) => Op::MulAdd(fusion, b, a, c),
            _ => op,
        }
    }

    pub(crate) fn fold(&mut self, op: Op, ty: Type) -> Option<Value> {
        if let Some(constant) = self.fold_constants(op, ty) {
            return Some(constant);
        }
        match op {
            Op::Unary(op, a) => self.fold_unary(op, a),
            Op::Binary(op, a, b) if op.is_float() => self.fold_float(op, a, b),
            Op::Binary(op, a, b) if ty.is_bool() => self.fold_logic(op, a, b),
            Op::Binary(op, a, b) => self.fold_integer(op, a, b),
            Op::Compare(op, a, b) => self.fold_compare(op, a, b, ty),
            Op::Cast(op, a) => self.fold_cast(op, a, ty),
            Op::Select(condition, a, b) => self.fold_select(condition, a, b),
            Op::MulAdd(_, a, b, c) => self.fold_multiply_add(a, b, c),
            Op::PtrAdd(pointer, bytes) => self.fold_pointer(pointer, bytes),
            _ => self.fold_vector(op, ty),
        }
    }

    pub fn is_constant(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Const(_) | Op::ConstLanes(_))
    }

    fn fold_constants(&mut self, op: Op, ty: Type) -> Option<Value> {
        let (mut are_constant, mut lanes) = (true, 1);
        op.map_operands(|operand| {
            match self.op(operand) {
                Op::Const(_) => {}
                Op::ConstLanes(_) => lanes = usize::from(ty.lanes),
                _ => are_constant = false,
            }
            operand
        });
        if !are_constant || matches!(op, Op::Cast(_, a) if self.ty(a).lanes != ty.lanes) {
            return None;
        }
        let lane = |lane| evaluate(op, ty, self.target, |it| (self.ty(it), self.constant_lane(it, lane).unwrap_or(0)));
        let bits: SmallVec<[u64; 16]> = (0..lanes).map(lane).collect::<Option<_>>()?;
        Some(self.lane_constants(ty, bits))
    }

    fn fold_unary(&mut self, op: Unary, a: Value) -> Option<Value> {
        Some(match (op, self.op(a)) {
            (Unary::Not | Unary::Neg | Unary::FNeg, Op::Unary(inner, x)) if inner == op => x,
            (Unary::FAbs, Op::Unary(Unary::FAbs | Unary::FNeg, x)) => self.unary(op, x),
            (Unary::Not, Op::Compare(inner, x, y)) => self.opposite_comparison(inner, x, y)?,
            (Unary::Neg, Op::Cast(Cast::ZeroExtend, x)) if self.ty(x).is_bool() => {
                self.cast(Cast::SignExtend, x, self.ty(a))
            }
            (Unary::Abs, _) if self.facts(a).is_natural() => a,
            _ => return None,
        })
    }

    /// Keeps a constant outermost, where an address mode can take it and where neighbours share the rest.
    fn fold_pointer(&mut self, pointer: Value, bytes: Value) -> Option<Value> {
        let ((base, first), (rest, second)) = (self.place_of(pointer), self.split_addend(bytes));
        let sum = match self.as_int(bytes) {
            Some(0) => return Some(pointer),
            Some(bytes) if first != 0 => return Some(self.offset(base, first.wrapping_add(bytes))),
            None if first != 0 || second != 0 => self.ptr_add(base, rest),
            _ => return None,
        };
        Some(self.offset(sum, first.wrapping_add(second)))
    }

    /// A value as another one plus a constant.
    pub fn split_addend(&self, value: Value) -> (Value, i64) {
        self.with_constant(Binary::Add, value).unwrap_or((value, 0))
    }

    /// The operands of a value that is `op` of something and a constant.
    pub(crate) fn with_constant(&self, op: Binary, value: Value) -> Option<(Value, i64)> {
        match self.op(value) {
            Op::Binary(found, a, b) if found == op => Some((a, self.as_int(b)?)),
            _ => None,
        }
    }
}
