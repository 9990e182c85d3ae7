//! Arithmetic on bytes and shorts that C has promoted to `int`. Done in its own width, it needs no conversions.

use cranecl_ir::{Binary, Cast, Op, Type, Unary, Value};

use crate::{Builder, Facts};

impl Builder {
    const MAX_NARROWED_DEPTH: u32 = 6;

    /// The low 8 or 16 bits of a value, if they can be computed from leaves that are no wider.
    pub(super) fn narrowed(&mut self, wide: Value, ty: Type) -> Option<Value> {
        self.stays_narrow(wide, ty, Builder::MAX_NARROWED_DEPTH).then_some(())?;
        let narrow = |this: &mut Self, pair: [Value; 2]| pair.map(|it| this.cast(Cast::Truncate, it, ty));
        Some(match self.op(wide) {
            Op::Binary(op, a, b) => {
                let (op, [a, b]) = (self.narrow_form(op, a, b, ty)?, narrow(self, [a, b]));
                self.binary(op, a, b)
            }
            Op::Select(condition, a, b) => {
                let [a, b] = narrow(self, [a, b]);
                self.select(condition, a, b)
            }
            _ => {
                let [a, b] = narrow(self, self.distance_between(wide, ty)?);
                let (high, low) = (self.binary(Binary::UMax, a, b), self.binary(Binary::UMin, a, b));
                self.binary(Binary::Sub, high, low)
            }
        })
    }

    /// A narrow `max - min` is cheaper from extended operands, which its neighbours often share.
    pub(super) fn widened_distance(&mut self, high: Value, low: Value, ty: Type) -> Option<Value> {
        let Op::Binary(Binary::UMax, a, b) = self.op(high) else { return None };
        (self.op(low) == Op::Binary(Binary::UMin, a, b) && ty.lane_bits() <= 32).then(|| {
            let [a, b] = [a, b].map(|it| self.cast(Cast::ZeroExtend, it, ty));
            let difference = self.binary(Binary::Sub, a, b);
            self.unary(Unary::Abs, difference)
        })
    }

    fn stays_narrow(&self, value: Value, ty: Type, depth: u32) -> bool {
        let both = |[a, b]: [Value; 2]| depth > 0 && [a, b].iter().all(|&it| self.stays_narrow(it, ty, depth - 1));
        match self.op(value) {
            Op::Const(_) => true,
            Op::Cast(Cast::ZeroExtend | Cast::SignExtend, source) => self.ty(source).lane_bits() <= ty.lane_bits(),
            Op::Binary(op, a, b) => self.narrow_form(op, a, b, ty).is_some() && both([a, b]),
            Op::Select(_, a, b) => both([a, b]),
            _ => self.distance_between(value, ty).is_some_and(both),
        }
    }

    /// The operation that gives the low bits of this one from those of its operands.
    fn narrow_form(&self, op: Binary, a: Value, b: Value, ty: Type) -> Option<Binary> {
        use Binary::*;
        let are_unsigned = self.is_unsigned(a, ty) && self.is_unsigned(b, ty);
        let has_small_count = self.as_int(b).is_some_and(|count| (0..ty.lane_bits().into()).contains(&count));
        match op {
            Add | Sub | And | Or | Xor => Some(op),
            // x86 has no product of bytes.
            Mul => (ty.lane_bits() == 16).then_some(op),
            Shl => has_small_count.then_some(op),
            UShr => (has_small_count && self.is_unsigned(a, ty)).then_some(op),
            SMin | UMin if are_unsigned => Some(UMin),
            SMax | UMax if are_unsigned => Some(UMax),
            SMin | SMax => (self.facts(a).fits(ty) && self.facts(b).fits(ty)).then_some(op),
            _ => None,
        }
    }

    /// The operands of `abs(a - b)`, if they fit a type as unsigned numbers.
    fn distance_between(&self, value: Value, ty: Type) -> Option<[Value; 2]> {
        let Op::Unary(Unary::Abs, difference) = self.op(value) else { return None };
        let Op::Binary(Binary::Sub, a, b) = self.op(difference) else { return None };
        (self.is_unsigned(a, ty) && self.is_unsigned(b, ty)).then_some([a, b])
    }

    fn is_unsigned(&self, value: Value, ty: Type) -> bool {
        let Facts { min, max, .. } = self.facts(value);
        min >= 0 && max as u64 <= ty.ones()
    }
}
