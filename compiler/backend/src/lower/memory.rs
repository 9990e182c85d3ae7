//! Masked, gathered and short accesses that a level lacks.
//!
//! These go lane by lane without branches: a lane that is turned off accesses a few bytes of the frame instead.

use cranecl_ir::{Access, Binary, Cast, Compare, Op, Scalar, Type, Value};
use cranelift_codegen::ir::{InstBuilder, StackSlotData, StackSlotKind, types};

use super::{Form, Lowering, Reform, integer_of};
use crate::host::has_fast_gather;

/// A function with more gathers and scatters than this is better off with short code than with the fastest for each.
const MOST_UNROLLED: usize = 48;

impl Lowering<'_> {
    pub(super) fn expand_access(&mut self, op: Op, ty: Type) -> Option<Value> {
        let (stored, mask, access) = match op {
            Op::Load { mask, access, .. } | Op::Gather { mask, access, .. } => (None, mask, access),
            Op::Store { value, mask, access, .. } | Op::Scatter { value, mask, access, .. } => {
                (Some(value), mask, access)
            }
            _ => return None,
        };
        let data = stored.map_or(ty, |value| self.ty(value));
        let is_words = self.is_wide() && data.lane_bits() >= 32 && data.bytes() >= 16;
        match op {
            Op::Gather { index, .. } | Op::Scatter { index, .. } => {
                let has_instruction = is_words && self.ty(index).bytes() >= 16;
                let is_better = mask.is_some() || has_fast_gather() || self.survey.indexed_accesses > MOST_UNROLLED;
                let is_native = has_instruction && is_better && (stored.is_none() || self.has_mask_registers());
                (!is_native).then(|| self.access_lanes(op, data, stored, mask, access))
            }
            _ if mask.is_some() && (is_words || self.has_mask_registers()) => None,
            Op::Load { address, .. } | Op::Store { address, .. } if mask.is_some() => {
                let bits = self.mask_bits(mask?);
                let is_full = self.compare_constant(Compare::Eq, bits, (1 << data.lanes) - 1);
                Some(self.choose(is_full, ty, |this, is_full| match stored {
                    _ if !is_full => this.access_lanes(op, data, stored, mask, access),
                    Some(value) => this.emit(Op::Store { address, value, mask: None, access }, ty),
                    None => this.emit(Op::Load { address, mask: None, access }, ty),
                }))
            }
            // Cranelift's emitters access whole registers only.
            Op::Load { address, .. } if !self.is_wide() && data.is_vector() && data.bytes() < 16 => {
                let whole = self.emit(Op::Load { address, mask, access }, Type::of(integer_of(data.bytes() * 8)));
                Some(self.emit(Op::Cast(Cast::Bits, whole), ty))
            }
            Op::Store { address, value, .. } if !self.is_wide() && data.is_vector() && data.bytes() < 16 => {
                let value = self.reinterpret(value, integer_of(data.bytes() * 8));
                Some(self.emit(Op::Store { address, value, mask, access }, ty))
            }
            _ => None,
        }
    }

    fn mask_bits(&mut self, mask: Value) -> Value {
        let is_words = self.ty(mask).scalar == Scalar::I16;
        let mask = if is_words { self.cast(Cast::Truncate, mask, Scalar::I8) } else { mask };
        self.emit(Op::MaskBits(mask), Type::I32)
    }

    fn access_lanes(
        &mut self,
        op: Op,
        data: Type,
        stored: Option<Value>,
        mask: Option<Value>,
        access: Access,
    ) -> Value {
        let guard = mask.map(|mask| (self.mask_bits(mask), self.sink()));
        let address_of = |this: &mut Self, lane: u8| {
            let address = this.lane_address(op, data, lane);
            let Some((bits, sink)) = guard else { return address };
            let bit = this.with_constant(Binary::And, bits, 1 << lane);
            let is_on = this.compare_constant(Compare::Ne, bit, 0);
            this.select(is_on, address, sink)
        };
        let access = Access { streaming: false, ..access };
        let Some(vector) = stored else {
            return self.assemble(data, 0, &mut |this, lane| {
                let address = address_of(this, lane);
                this.emit(Op::Load { address, mask: None, access }, data.lane())
            });
        };
        for lane in 0..data.lanes {
            let (address, value) = (address_of(self, lane), self.lane(vector, lane));
            self.emit(Op::Store { address, value, mask: None, access }, Type::VOID);
        }
        self.nothing()
    }

    fn lane_address(&mut self, op: Op, data: Type, lane: u8) -> Value {
        match op {
            Op::Gather { base, index, scale, .. } | Op::Scatter { base, index, scale, .. } => {
                let mut offset = self.long_index(index, lane);
                if scale > 1 {
                    offset = self.with_constant(Binary::Shl, offset, scale.ilog2().into());
                }
                self.binary(Binary::Add, base, offset)
            }
            _ => self.with_constant(Binary::Add, op.operands()[0], u64::from(lane) * u64::from(data.lane_bytes())),
        }
    }

    /// Moving two 32-bit indices to a general register costs no more than moving one.
    fn long_index(&mut self, index: Value, lane: u8) -> Value {
        let ty = self.ty(index);
        if ty.scalar == Scalar::I64 || ty.lanes < 4 {
            let index = self.lane(index, lane);
            return self.cast(Cast::SignExtend, index, Scalar::I64);
        }
        let pairs = self.reuse(index, Reform::Pairs, |this| this.reinterpret(index, Scalar::I64));
        let pair = self.reuse(pairs, Reform::Lane(lane / 2), |this| this.lane(pairs, lane / 2));
        if lane % 2 == 1 {
            return self.with_constant(Binary::SShr, pair, 32);
        }
        let low = self.cast(Cast::Truncate, pair, Scalar::I32);
        self.cast(Cast::SignExtend, low, Scalar::I64)
    }

    fn sink(&mut self) -> Value {
        let eight_bytes = StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3);
        let slot = *self.sink.get_or_insert_with(|| self.builder.create_sized_stack_slot(eight_bytes));
        let address = self.builder.ins().stack_addr(types::I64, slot, 0);
        self.define(Op::Bound, Type::I64, Form::Register(address))
    }
}
