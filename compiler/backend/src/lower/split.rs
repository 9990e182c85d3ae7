//! Vectors as their halves or their single lanes, and values as the registers that hold them.

use cranecl_ir::{Binary, Cast, Op, Scalar, Type, Unary, Value};
use cranelift_codegen::ir::{self as clif, BlockArg};

use super::{Form, Lowering, Reform};
use crate::intrinsic::Intrinsic;

impl Lowering<'_> {
    /// Does an operation on each half, if its result or an operand is longer than a register.
    pub(super) fn split(&mut self, op: Op, ty: Type) -> Option<Value> {
        let (mut fits, mut all_in_halves) = (self.fits(ty), true);
        op.map_operands(|operand| {
            fits &= self.fits(self.ty(operand));
            all_in_halves &= matches!(self.forms[operand], Form::Halves(..));
            operand
        });
        // Masks that come in halves are most likely wanted in halves.
        let stays_split = all_in_halves && ty.is_bool() && matches!(op, Op::Unary(Unary::Not, _) | Op::Binary(..));
        if fits && !stays_split {
            return None;
        }
        match op {
            Op::Extract(..) | Op::Insert(..) | Op::Shuffle(..) | Op::Permute(..) | Op::MaskBits(_) => None,
            Op::Cast(Cast::Truncate, a) if self.fits(ty) && self.truncates_by_shuffle(self.ty(a), ty) => None,
            Op::Splat(_) => {
                let half = self.emit(op, half_of(ty));
                Some(self.define(op, ty, Form::Halves(half, half)))
            }
            _ => Some(self.by_half(op, ty)),
        }
    }

    pub(super) fn by_half(&mut self, op: Op, ty: Type) -> Value {
        let [low, high] = [0, 1].map(|side| {
            let mut half = op.map_operands(|a| if self.ty(a).is_vector() { self.half(a, side) } else { a });
            let stored = if let Op::Store { value, .. } = op { self.ty(value) } else { ty };
            if let (Op::Load { address, .. } | Op::Store { address, .. }, 1) = (&mut half, side) {
                *address = self.with_constant(Binary::Add, *address, u64::from(stored.bytes() / 2));
            }
            self.emit(half, half_of(ty))
        });
        if ty == Type::VOID { low } else { self.define(op, ty, Form::Halves(low, high)) }
    }

    /// Does a lanewise operation as scalars.
    pub(super) fn by_lane(&mut self, op: Op, ty: Type) -> Value {
        self.assemble(ty, 0, &mut |this, lane| {
            let scalar = op.map_operands(|operand| this.lane(operand, lane));
            this.emit(scalar, ty.lane())
        })
    }

    /// Makes a vector of scalars, which are numbered from `first`.
    pub(super) fn assemble(&mut self, ty: Type, first: u8, scalar: &mut dyn FnMut(&mut Self, u8) -> Value) -> Value {
        if ty.bytes() > 16 {
            let [low, high] = [0, ty.lanes / 2].map(|offset| self.assemble(half_of(ty), first + offset, scalar));
            return self.join(low, high);
        }
        (0..ty.lanes).fold(self.values.add(Op::Undef, ty), |vector, lane| {
            let value = scalar(self, first + lane);
            self.emit(Op::Insert(vector, value, lane), ty)
        })
    }

    pub(super) fn lane(&mut self, vector: Value, lane: u8) -> Value {
        self.emit(Op::Extract(vector, lane), self.ty(vector).lane())
    }

    pub(super) fn join(&mut self, low: Value, high: Value) -> Value {
        let ty = self.ty(low);
        self.define(Op::Bound, ty.with_lanes(ty.lanes * 2), Form::Halves(low, high))
    }

    /// The low (0) or high (1) lanes of a vector of at least four.
    pub(super) fn half(&mut self, vector: Value, side: u8) -> Value {
        let ty = half_of(self.ty(vector));
        if let Form::Halves(low, high) = self.forms[vector] {
            return if side == 0 { low } else { high };
        }
        let first = side * ty.lanes;
        match self.op(vector) {
            op @ (Op::Const(_) | Op::Undef) => self.values.add(op, ty),
            Op::ConstLanes(lanes) => {
                let lanes = self.values.lanes(lanes)[first.into()..][..ty.lanes.into()].to_vec();
                self.constant_lanes(ty, &lanes)
            }
            Op::Splat(_) if side == 1 => self.half(vector, 0),
            op => self.reuse(vector, Reform::Half(side), |this| {
                let half = if this.is_wide() && (side == 0 || ty.is_bool() || ty.bytes() >= 16) {
                    this.intrinsic(Intrinsic::Half(side), &[vector], ty)
                } else if side == 0 {
                    this.define(Op::Bound, ty, this.forms[vector])
                } else {
                    this.shuffle_registers(vector, vector, &(first..first + ty.lanes).collect::<Vec<_>>())
                };
                if let Op::Splat(_) = op { this.define(op, ty, this.forms[half]) } else { half }
            }),
        }
    }

    /// The register of a value that fits in one.
    pub(super) fn register(&mut self, value: Value) -> clif::Value {
        match self.forms[value] {
            Form::Register(register) => register,
            Form::Floating => self.materialise(value),
            Form::Lanes(lanes) => self.register(lanes),
            Form::Displaced => {
                let sum = self.reuse(value, Reform::Whole, |this| this.native(this.op(value), Type::I64));
                self.register(sum)
            }
            Form::Halves(low, high) => {
                let whole = self.reuse(value, Reform::Whole, |this| this.concatenate(low, high));
                self.register(whole)
            }
        }
    }

    fn concatenate(&mut self, low: Value, high: Value) -> Value {
        let lanes = self.ty(low).lanes;
        let ty = self.ty(low).with_lanes(lanes * 2);
        if ty.bytes() > 16 || (ty.is_bool() && lanes == 8) {
            self.intrinsic(Intrinsic::Concatenate, &[low, high], ty)
        } else if ty.is_bool() {
            let bits = self.bits_of_halves(low, high);
            self.emit(Op::MaskFromBits(bits), ty)
        } else {
            self.shuffle_registers(low, high, &(0..ty.lanes).collect::<Vec<_>>())
        }
    }

    /// Adds the parameters that a value of this type arrives in.
    pub(super) fn parameter(&mut self, block: clif::Block, ty: Type) -> Value {
        if let Some(lane) = self.passed_mask_lane(ty) {
            let lanes = self.parameter(block, ty.with_scalar(lane));
            self.define(Op::Bound, ty, Form::Lanes(lanes))
        } else if self.fits(ty) {
            let register = self.builder.append_block_param(block, self.register_type(ty));
            self.define(Op::Bound, ty, Form::Register(register))
        } else {
            let [low, high] = [(); 2].map(|()| self.parameter(block, half_of(ty)));
            self.join(low, high)
        }
    }

    /// Adds the arguments for the parameters of [`Self::parameter`].
    pub(super) fn push_registers(&mut self, value: Value, arguments: &mut Vec<BlockArg>) {
        if let Some(lane) = self.passed_mask_lane(self.ty(value)) {
            let lanes = self.mask_lanes(value, lane);
            self.push_registers(lanes, arguments);
        } else if self.fits(self.ty(value)) {
            arguments.push(BlockArg::Value(self.register(value)));
        } else {
            for side in [0, 1] {
                let half = self.half(value, side);
                self.push_registers(half, arguments);
            }
        }
    }

    fn passed_mask_lane(&self, ty: Type) -> Option<Scalar> {
        (ty.is_bool() && ty.is_vector() && !self.has_mask_registers()).then(|| self.natural_mask_lane(ty))
    }
}

pub(super) fn half_of(ty: Type) -> Type {
    ty.with_lanes(ty.lanes.div_ceil(2))
}
