//! Gathers and scatters, which most processors do faster as scalar accesses.

use cranecl_ir::{Binary, Cast, Compare, Op, Scalar, Type, Unary, Value};

use super::{Lowering, Reform};
use crate::host::has_fast_gather;

/// A function with more gathers and scatters than this is better off with short code than with the fastest for each.
const MOST_UNROLLED: usize = 48;

/// Offsets in bytes: the lanes, extended to 64 bits and then shifted left.
#[derive(Clone, Copy)]
struct Offsets {
    lanes: Value,
    is_signed: bool,
    shift: u64,
}

impl Lowering<'_> {
    pub(super) fn expand_indexed(&mut self, op: Op, ty: Type) -> Option<Value> {
        let (mut base, index, scale, mut stored, mask, access) = match op {
            Op::Gather { base, index, scale, mask, access } => (base, index, scale, None, mask, access),
            Op::Scatter { base, index, scale, value, mask, access } => (base, index, scale, Some(value), mask, access),
            _ => return None,
        };
        let (data, mut offsets) = (stored.map_or(ty, |value| self.ty(value)), self.offsets(index, scale));
        let has_instruction =
            self.is_whole_words(data) && data.lanes >= 4 && (stored.is_none() || self.has_mask_registers());
        // Getting round a mask takes longer than scalar accesses save.
        if has_instruction && (mask.is_some() || has_fast_gather() || self.survey.indexed_accesses > MOST_UNROLLED) {
            let is_shorter = offsets.lanes != index && offsets.is_signed && offsets.shift <= 3;
            let (index, scale) = is_shorter.then_some((offsets.lanes, 1 << offsets.shift.min(3)))?;
            return Some(match stored {
                Some(value) => self.emit(Op::Scatter { base, index, scale, value, mask, access }, ty),
                None => self.emit(Op::Gather { base, index, scale, mask, access }, ty),
            });
        }

        let mut bits = mask.map(|mask| self.mask_bits(mask));
        if self.is_wide()
            && !access.volatile
            && let Some(bits) = bits.take()
        {
            // Lanes that are off repeat the access of the last lane that is on, or if there is none, go to the frame.
            let zeros = self.unary(Unary::LeadingZeros, bits);
            let last = self.with_constant(Binary::Xor, zeros, 31);
            offsets.lanes = self.filled(offsets.lanes, mask?, last);
            stored = stored.zip(mask).map(|(value, mask)| self.filled(value, mask, last));
            let (is_idle, sink) = (self.compare_constant(Compare::Eq, bits, 0), self.sink());
            base = self.select(is_idle, sink, base);
        }
        let address_of = |this: &mut Self, lane: u8| {
            let mut offset = this.long_lane(offsets, lane);
            if offsets.shift > 0 {
                offset = this.with_constant(Binary::Shl, offset, offsets.shift);
            }
            this.binary(Binary::Add, base, offset)
        };
        Some(self.access_lanes(data, stored, bits, access, &address_of))
    }

    /// Looks through the widening of an index.
    fn offsets(&self, index: Value, scale: u8) -> Offsets {
        let plain = Offsets { lanes: index, is_signed: true, shift: scale.ilog2().into() };
        let (long, more) = match self.op(index) {
            Op::Binary(Binary::Shl, long, count) => {
                self.values.as_constant(count).map_or((index, 0), |by| (long, by % 64))
            }
            _ => (index, 0),
        };
        match self.op(long) {
            Op::Cast(cast @ (Cast::SignExtend | Cast::ZeroExtend), lanes)
                if self.ty(lanes).scalar == Scalar::I32 && more < 32 =>
            {
                Offsets { lanes, is_signed: cast == Cast::SignExtend, shift: plain.shift + more }
            }
            _ => plain,
        }
    }

    /// The vector, with the lane of this number in place of each that is off. It is zero if all are off.
    fn filled(&mut self, vector: Value, mask: Value, number: Value) -> Value {
        let (ty, lane) = (self.ty(vector), self.ty(vector).as_int().scalar);
        let (mask, zero, number) = (self.mask_for(mask, ty), self.constant(ty, 0), self.resize(number, lane));
        let (kept, numbers) = (self.select(mask, vector, zero), self.emit(Op::Splat(number), ty.as_int()));
        let chosen = self.emit(Op::Permute(kept, numbers), ty);
        self.select(mask, vector, chosen)
    }

    /// Moving two 32-bit lanes to a general register costs no more than moving one.
    fn long_lane(&mut self, Offsets { lanes, is_signed, .. }: Offsets, lane: u8) -> Value {
        let (extend, shift) =
            if is_signed { (Cast::SignExtend, Binary::SShr) } else { (Cast::ZeroExtend, Binary::UShr) };
        if self.ty(lanes).scalar == Scalar::I64 || self.ty(lanes).lanes < 4 {
            let index = self.lane(lanes, lane);
            return self.cast(extend, index, Scalar::I64);
        }
        let pairs = self.reuse(lanes, Reform::Pairs, |this| this.reinterpret(lanes, Scalar::I64));
        let pair = self.reuse(pairs, Reform::Lane(lane / 2), |this| this.lane(pairs, lane / 2));
        if lane % 2 == 1 {
            return self.with_constant(shift, pair, 32);
        }
        let low = self.cast(Cast::Truncate, pair, Scalar::I32);
        self.cast(extend, low, Scalar::I64)
    }
}
