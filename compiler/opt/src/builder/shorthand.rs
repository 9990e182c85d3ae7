//! Shorthands for [`Builder::emit`].

use cranecl_ir::{Access, Binary, Cast, Compare, Op, Scalar, Type, Unary, Value};

use super::Builder;
use crate::Facts;

impl Builder {
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.constant(ty, number as u64)
    }

    /// A constant's bits as a signed number.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<i64> {
        self.function.as_constant(value).map(|bits| self.ty(value).signed(bits))
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.function.add(Op::Undef, ty)
    }

    /// A constant with one number for each lane.
    pub fn lane_constants(&mut self, ty: Type, lanes: impl IntoIterator<Item = u64>) -> Value {
        let lanes: smallvec::SmallVec<[u64; 16]> = lanes.into_iter().map(|bits| bits & ty.ones()).collect();
        if lanes.iter().all(|&bits| bits == lanes[0]) {
            return self.constant(ty, lanes[0]);
        }
        let op = Op::ConstLanes(self.function.add_lanes(&lanes));
        let value = self.function.add(op, ty);
        self.facts.set(value, Facts::of(&self.function, op, ty, |_| Facts::any(ty)));
        value
    }

    /// One lane of a constant.
    pub fn constant_lane(&self, value: Value, lane: usize) -> Option<u64> {
        match self.op(value) {
            Op::Const(bits) => Some(bits),
            Op::ConstLanes(lanes) => Some(self.function.lanes(lanes)[lane]),
            _ => None,
        }
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.emit(Op::Unary(op, a), self.ty(a))
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.unary(Unary::Not, a)
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op, a, b), self.ty(a))
    }

    pub fn binary_with(&mut self, op: Binary, a: Value, number: i64) -> Value {
        let b = self.int(self.ty(a), number);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(op, a, b), self.ty(a).with_scalar(Scalar::Bool))
    }

    pub fn compare_with(&mut self, op: Compare, a: Value, number: i64) -> Value {
        let b = self.int(self.ty(a), number);
        self.compare(op, a, b)
    }

    pub fn cast(&mut self, op: Cast, a: Value, ty: Type) -> Value {
        if self.ty(a) == ty { a } else { self.emit(Op::Cast(op, a), ty) }
    }

    /// Truncates an integer, or extends it in the given way.
    pub fn resize(&mut self, extension: Cast, a: Value, scalar: Scalar) -> Value {
        let ty = self.ty(a).with_scalar(scalar);
        self.cast(if ty.lane_bits() < self.ty(a).lane_bits() { Cast::Truncate } else { extension }, a, ty)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select(condition, a, b), self.ty(a))
    }

    pub fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.emit(Op::PtrAdd(pointer, bytes), self.ty(pointer))
    }

    pub fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        let bytes = self.int(self.ty(pointer).as_int(), bytes);
        self.ptr_add(pointer, bytes)
    }

    pub fn splat(&mut self, a: Value, lanes: u8) -> Value {
        if lanes == 1 { a } else { self.emit(Op::Splat(a), self.ty(a).with_lanes(lanes)) }
    }

    pub fn shuffle(&mut self, a: Value, b: Value, picks: &[u64]) -> Value {
        let lanes = self.function.add_lanes(picks);
        self.emit(Op::Shuffle(a, b, lanes), self.ty(a).with_lanes(picks.len() as u8))
    }

    pub fn load(&mut self, ty: Type, address: Value, mask: Option<Value>, access: Access) -> Value {
        self.emit(Op::Load { address, mask, access }, ty)
    }

    pub fn store(&mut self, address: Value, value: Value, mask: Option<Value>, access: Access) {
        self.emit(Op::Store { address, value, mask, access }, Type::VOID);
    }
}
