//! Masked and short accesses that a level lacks.
//!
//! At worst these go lane by lane without branches: a lane that is turned off accesses a few bytes of the frame instead.

use cranecl_ir::{Access, Binary, Cast, Compare, Op, Scalar, Space, Type, Value};
use cranelift_codegen::ir::{InstBuilder, StackSlotData, StackSlotKind, types};

use super::{Form, Lowering, integer_of};
use crate::host::has_slow_masked_store;

impl Lowering<'_> {
    pub(super) fn expand_access(&mut self, op: Op, ty: Type) -> Option<Value> {
        let (address, stored, mask, access) = match op {
            Op::Load { address, mask, access } => (address, None, mask, access),
            Op::Store { address, value, mask, access } => (address, Some(value), mask, access),
            _ => return None,
        };
        let data = stored.map_or(ty, |value| self.ty(value));
        if let Some(mask) = mask {
            return (!self.takes_mask(op, data)).then(|| match stored {
                Some(value) => self.masked_store(address, value, mask, access),
                None => self.masked_load(address, ty, mask, access),
            });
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

    /// Whether one instruction does a masked load or store well.
    fn takes_mask(&self, op: Op, data: Type) -> bool {
        let is_slow = matches!(op, Op::Store { .. }) && has_slow_masked_store();
        self.has_mask_registers() || self.is_whole_words(data) && !is_slow
    }

    fn masked_load(&mut self, address: Value, ty: Type, mask: Value, access: Access) -> Value {
        let bits = self.mask_bits(mask);
        let (start, is_in_page) = self.whole_vector(address, ty, bits);
        self.choose(is_in_page, ty, |this, is_in_page| match is_in_page {
            true => this.emit(Op::Load { address: start, mask: None, access }, ty),
            false => this.access_lanes(ty, None, Some(bits), access, &Self::neighbours(address, ty)),
        })
    }

    fn masked_store(&mut self, address: Value, value: Value, mask: Value, access: Access) -> Value {
        let (data, access) = (self.ty(value), Access { streaming: false, ..access });
        if let Some(flags) = self.known_lanes(mask) {
            self.store_pieces(address, value, &flags, access);
            return self.nothing();
        }
        let (bits, is_own) = (self.mask_bits(mask), matches!(access.space, Space::Private | Space::Local));
        let (start, is_quick) = match is_own {
            true => self.whole_vector(address, data, bits),
            false => (address, self.compare_constant(Compare::Eq, bits, (1 << data.lanes) - 1)),
        };
        self.choose(is_quick, Type::VOID, |this, is_quick| {
            if is_quick {
                let mut value = value;
                if is_own {
                    let old = this.emit(Op::Load { address: start, mask: None, access }, data);
                    let mask = this.mask_for(mask, data);
                    value = this.select(mask, value, old);
                }
                this.emit(Op::Store { address: start, value, mask: None, access }, Type::VOID)
            } else if this.is_whole_words(data) {
                this.native(Op::Store { address, value, mask: Some(mask), access }, Type::VOID)
            } else {
                this.access_lanes(data, Some(value), Some(bits), access, &Self::neighbours(address, data))
            }
        })
    }

    /// Where all lanes might be accessed at once, and whether they can. Memory is protected by the page, so a lane that
    /// is on vouches for the others in its page.
    fn whole_vector(&mut self, mut address: Value, data: Type, mask_bits: Value) -> (Value, Value) {
        if self.values.as_constant(mask_bits).is_none_or(|bits| bits == 0) {
            let (is_idle, sink) = (self.compare_constant(Compare::Eq, mask_bits, 0), self.sink());
            address = self.select(is_idle, sink, address);
        }
        let place = self.with_constant(Binary::And, address, Access::PAGE - 1);
        (address, self.compare_constant(Compare::ULe, place, Access::PAGE - u64::from(data.bytes())))
    }

    /// Stores the lanes whose flags are set, in pieces as long as halving gives.
    fn store_pieces(&mut self, address: Value, value: Value, flags: &[u64], access: Access) {
        let address_of = Self::neighbours(address, self.ty(value));
        if !flags.contains(&0) {
            self.emit(Op::Store { address, value, mask: None, access }, Type::VOID);
        } else if flags.chunks(2).any(|pair| !pair.contains(&0)) {
            for (flags, side) in flags.chunks(flags.len() / 2).zip(0..) {
                let (address, half) = (address_of(self, side * flags.len() as u8), self.half(value, side));
                self.store_pieces(address, half, flags, access);
            }
        } else {
            for (_, lane) in flags.iter().zip(0..).filter(|(flag, _)| **flag != 0) {
                let (address, value) = (address_of(self, lane), self.lane(value, lane));
                self.emit(Op::Store { address, value, mask: None, access }, Type::VOID);
            }
        }
    }

    /// Gives the address of each lane of a vector.
    fn neighbours(address: Value, data: Type) -> impl Fn(&mut Self, u8) -> Value {
        move |this, lane| this.with_constant(Binary::Add, address, u64::from(lane) * u64::from(data.lane_bytes()))
    }

    /// Whether AVX2's masked and gathered accesses take the type.
    pub(super) fn is_whole_words(&self, data: Type) -> bool {
        self.is_wide() && data.lane_bits() >= 32 && data.bytes() >= 16
    }

    pub(super) fn mask_bits(&mut self, mask: Value) -> Value {
        if let Some(flags) = self.known_lanes(mask) {
            return self.constant(Type::I32, flags.iter().rfold(0, |bits, &flag| bits << 1 | u64::from(flag != 0)));
        }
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
        let vector = StackSlotData::new(StackSlotKind::ExplicitSlot, 32, 3);
        let slot = *self.sink.get_or_insert_with(|| self.builder.create_sized_stack_slot(vector));
        let address = self.builder.ins().stack_addr(types::I64, slot, 0);
        self.define(Op::Bound, Type::I64, Form::Register(address))
    }
}
