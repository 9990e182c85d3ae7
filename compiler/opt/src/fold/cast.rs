//! Conversions. Most rules undo C's promotions and `size_t`, since narrower lanes are cheaper.

use cranecl_ir::{Binary, Cast, Op, Scalar, Type, Value};

use crate::Builder;

impl Builder {
    pub(super) fn fold_cast(&mut self, op: Cast, a: Value, ty: Type) -> Option<Value> {
        use Cast::*;
        let (from, facts) = (self.ty(a), self.facts(a));
        Some(match (op, self.op(a)) {
            (Bits, _) if from == ty => a,
            (Bits | Truncate, Op::Undef) => self.undef(ty),
            (Bits, Op::Cast(Bits, x)) => self.cast(Bits, x, ty),
            (_, Op::Splat(x)) if from.lanes == ty.lanes => {
                let scalar = self.cast(op, x, ty.lane());
                self.splat(scalar, ty.lanes)
            }
            (SignExtend, _) if !from.is_bool() && facts.is_natural() => self.cast(ZeroExtend, a, ty),
            (ZeroExtend | SignExtend, Op::Cast(inner, x)) if inner == op => self.cast(op, x, ty),
            (ZeroExtend | SignExtend, Op::Cast(Truncate, x))
                if self.facts(x).fits(from) && (op == SignExtend || facts.is_natural()) =>
            {
                self.resize(op, x, ty.scalar)
            }
            (ZeroExtend, Op::Cast(Truncate, x)) if self.ty(x) == ty && from.lane_bits() < 32 => {
                self.binary_with(Binary::And, x, from.ones() as i64)
            }
            (Truncate, Op::Cast(inner @ (Truncate | ZeroExtend | SignExtend), x)) => self.resize(inner, x, ty.scalar),
            (ZeroExtend, Op::Binary(Binary::Sub, high, low)) => return self.widened_distance(high, low, ty),
            (Truncate, Op::Select(..) | Op::Unary(..)) if ty.lane_bits() < 32 => return self.narrowed(a, ty),
            (Truncate, Op::Binary(inner, x, y)) => return self.fold_truncation(a, inner, x, y, ty),
            (UnsignedToFloat, _) if facts.is_natural() => self.cast(SignedToFloat, a, ty),
            (SignedToFloat, _) if from.scalar == Scalar::I64 && facts.fits(Type::I32) => {
                let narrow = self.resize(Truncate, a, Scalar::I32);
                self.cast(op, narrow, ty)
            }
            (FloatResize, Op::Cast(FloatResize, x)) if ty.scalar == Scalar::F32 => x,
            (FloatToHalf, Op::Cast(HalfToFloat, x)) => x,
            _ => return None,
        })
    }

    fn fold_truncation(&mut self, wide: Value, op: Binary, x: Value, y: Value, ty: Type) -> Option<Value> {
        use Binary::*;
        if let Some(kept) = self.side_with_bits(wide, ty.ones()) {
            return Some(self.cast(Cast::Truncate, kept, ty));
        } else if op == And && self.function.as_constant(y).is_some_and(|mask| mask & ty.ones() == ty.ones()) {
            return Some(self.cast(Cast::Truncate, x, ty));
        } else if ty.scalar != Scalar::I32 {
            return self.narrowed(wide, ty);
        }
        // No copy of the sign is kept, and AVX2 shifts 64-bit lanes only without it.
        if op == SShr && self.as_int(y).is_some_and(|by| (0..=32).contains(&by)) && self.facts(x).magnitude() >= 1 << 62
        {
            let shifted = self.binary(UShr, x, y);
            return Some(self.cast(Cast::Truncate, shifted, ty));
        }
        if let (UShr, Some(32), Op::Binary(Mul, p, q)) = (op, self.as_int(y), self.op(x)) {
            return self.high_product(p, q, ty);
        }
        self.is_narrowable(wide, ty, 4).then(|| {
            let [x, y] = [x, y].map(|it| self.cast(Cast::Truncate, it, ty));
            self.binary(op, x, y)
        })
    }

    /// The upper half of a product of two 32-bit numbers.
    fn high_product(&mut self, a: Value, b: Value, ty: Type) -> Option<Value> {
        let is_unsigned = |value| self.facts(value).is_natural() && self.facts(value).max <= u32::MAX.into();
        let is_signed = |value| self.facts(value).fits(ty);
        let op = match () {
            _ if is_unsigned(a) && is_unsigned(b) => Binary::UMulHigh,
            _ if is_signed(a) && is_signed(b) => Binary::SMulHigh,
            _ => return None,
        };
        let [a, b] = [a, b].map(|it| self.cast(Cast::Truncate, it, ty));
        Some(self.binary(op, a, b))
    }

    /// Whether a value's low half can be computed from the low halves of leaves that cost nothing to truncate.
    fn is_narrowable(&self, value: Value, ty: Type, depth: u32) -> bool {
        use Binary::*;
        match self.op(value) {
            Op::Const(_) | Op::ConstLanes(_) | Op::Query(_) | Op::Splat(_) => true,
            Op::Cast(Cast::ZeroExtend | Cast::SignExtend, _) => true,
            Op::Binary(op, a, b) if depth > 0 => {
                let has_small_count = || self.as_int(b).is_some_and(|count| count < 32);
                let is_local = match op {
                    Add | Sub | Mul | And | Or | Xor => true,
                    Shl => has_small_count(),
                    UShr => has_small_count() && self.facts(a).is_natural() && self.facts(a).fits(ty),
                    _ => false,
                };
                is_local && self.is_narrowable(a, ty, depth - 1) && self.is_narrowable(b, ty, depth - 1)
            }
            _ => false,
        }
    }
}
