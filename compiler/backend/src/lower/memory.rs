//! Masked and short accesses that a level lacks.
//!
//! These go lane by lane without branches: a lane that is turned off accesses a few bytes of the frame instead.

use cranecl_ir::{Access, Binary, Cast, Compare, Op, Scalar, Type, Value};
use cranelift_codegen::ir::{InstBuilder, StackSlotData, StackSlotKind, types};

use super::{Form, Lowering, integer_of};

impl Lowering<'_> {
    pub(super) fn expand_access(&mut self, op: Op, ty: Type) -> Option<Value> {
        let (address, stored, mask, access) = match op {
            Op::Load { address, mask, access } => (address, None, mask, access),
            Op::Store { address, value, mask, access } => (address, Some(value), mask, access),
            _ => return None,
        };
        let data = stored.map_or(ty, |value| self.ty(value));
        if let Some(mask) = mask {
            if self.is_whole_words(data) || self.has_mask_registers() {
                return None;
            }
            let bits = self.mask_bits(mask);
            let is_full = self.compare_constant(Compare::Eq, bits, (1 << data.lanes) - 1);
            let address_of = |this: &mut Self, lane: u8| {
                this.with_constant(Binary::Add, address, u64::from(lane) * u64::from(data.lane_bytes()))
            };
            return Some(self.choose(is_full, ty, |this, is_full| match stored {
                _ if !is_full => this.access_lanes(data, stored, Some(bits), access, &address_of),
                Some(value) => this.emit(Op::Store { address, value, mask: None, access }, ty),
                None => this.emit(Op::Load { address, mask: None, access }, ty),
            }));
        }
        // Cranelift's emitters access whole registers only.
        let is_short = !self.is_wide() && data.is_vector() && data.bytes() < 16;
        let whole = Type::of(integer_of(is_short.then(|| data.bytes() * 8)?));
        Some(match stored {
            Some(value) => {
                let value = self.reinterpret(value, whole.scalar);
                self.emit(Op::Store { address, value, mask, access }, ty)
            }
            None => {
                let loaded = self.emit(Op::Load { address, mask, access }, whole);
                self.emit(Op::Cast(Cast::Bits, loaded), ty)
            }
        })
    }

    /// Whether AVX2's masked and gathered accesses take the type.
    pub(super) fn is_whole_words(&self, data: Type) -> bool {
        self.is_wide() && data.lane_bits() >= 32 && data.bytes() >= 16
    }

    pub(super) fn mask_bits(&mut self, mask: Value) -> Value {
        let is_words = self.ty(mask).scalar == Scalar::I16;
        let mask = if is_words { self.cast(Cast::Truncate, mask, Scalar::I8) } else { mask };
        self.emit(Op::MaskBits(mask), Type::I32)
    }

    /// Loads a vector, or stores one, as scalars. `mask_bits` says which lanes are on, unless all are.
    pub(super) fn access_lanes(
        &mut self,
        data: Type,
        stored: Option<Value>,
        mask_bits: Option<Value>,
        access: Access,
        address_of: &dyn Fn(&mut Self, u8) -> Value,
    ) -> Value {
        let guard = mask_bits.map(|bits| (bits, self.sink()));
        let address_of = |this: &mut Self, lane: u8| {
            let address = address_of(this, lane);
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

    pub(super) fn sink(&mut self) -> Value {
        let eight_bytes = StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3);
        let slot = *self.sink.get_or_insert_with(|| self.builder.create_sized_stack_slot(eight_bytes));
        let address = self.builder.ins().stack_addr(types::I64, slot, 0);
        self.define(Op::Bound, Type::I64, Form::Register(address))
    }
}
