//! Loads and stores: one access where the lanes are neighbours or all in one place, and otherwise see `fields`.

use cranecl_ir::{Access, Binary, Cast, Compare, Op, Space, Type, Value};

use super::Emitter;
use super::fields::Field;
use super::place::{Place, Spread};
use super::shape::{Pattern, Shape};
use crate::report::Finding;

impl Emitter<'_> {
    pub(super) fn load(&mut self, instruction: Value) {
        if self.entries[instruction].is_some() {
            return;
        }
        let Op::Load { address: pointer, access, .. } = self.source.op(instruction) else { return };
        let (access, parts) = (self.kernel.objects.access(pointer, access.volatile), self.active.parts.clone());
        let first = self.place(pointer, parts[0]);
        let is_plain = self.is_plain(first, self.source.ty(instruction));
        let members = if is_plain { std::slice::from_ref(&instruction) } else { self.kernel.siblings.of(&instruction) };
        let members: Vec<Value> = members.iter().copied().filter(|&member| self.entries[member].is_none()).collect();
        let mut fields = Vec::new();
        for &member in &members {
            let Op::Load { address: pointer, .. } = self.source.op(member) else { continue };
            let (ty, start) = (self.source.ty(member), fields.len());
            for &part in &parts {
                let place = if fields.is_empty() { first } else { self.place(pointer, part) };
                let mask = if self.is_readable(place, ty.bytes()) { self.full_mask() } else { self.active.masks[part] };
                fields.push(Field { place, mask, ty, value: None });
            }
            // Parts that read the same place read it once.
            let own = &mut fields[start..];
            self.note(member, || Finding::Load(self.layout(pointer, own[0].place, ty)));
            if own.iter().all(|field| field.place == own[0].place) && own.iter().any(|field| field.mask != own[0].mask)
            {
                let mask = self.union_mask();
                own.iter_mut().for_each(|field| field.mask = mask);
            }
        }
        let is_in_order = |term: &(Value, i64)| matches!(self.source.op(term.0), Op::Bound | Op::Query(_));
        if self.tile.lanes == 1 && self.kernel.address(pointer).sum.terms.iter().all(is_in_order) {
            for field in &fields {
                let address = self.out.offset(field.place.base, field.place.displacement);
                self.prefetch(address, access);
            }
        }
        let table = self.with_best_places(pointer, fields, |this, mut fields| {
            for field in &mut fields {
                field.value = this.is_plain(field.place, field.ty).then(|| this.plain_load(*field, access));
            }
            this.load_fields(&mut fields, access, this.kernel.address(pointer).root);
            fields.iter().filter_map(|field| field.value).map(|value| this.shape_of(value)).collect()
        });
        self.define_table(&members, &table);
    }

    /// Siblings wait for the last of them, unless they are plain vectors. Scalars are then in order for packing.
    pub(super) fn store(&mut self, instruction: Value) {
        let Op::Store { address: pointer, value, access, .. } = self.source.op(instruction) else { return };
        let (mut access, parts) = (self.kernel.objects.access(pointer, access.volatile), self.active.parts.clone());
        let family = self.kernel.siblings.of(&instruction);
        let Op::Store { address: leader, .. } = self.source.op(family[0]) else { return };
        let first = self.place(leader, parts[0]);
        let is_packed = self.plan.packs && parts.len() > 1;
        let members = match !is_packed && self.is_plain(first, self.source.ty(value)) {
            true => std::slice::from_ref(&instruction),
            false if family.last() == Some(&instruction) => family,
            false => return,
        };
        access.streaming = self.plan.streams
            && access == Access { space: Space::Global, volatile: false, ..access }
            && !self.kernel.objects.is_read(pointer);
        let mut fields = Vec::new();
        let mut pairs: Vec<(Value, usize)> =
            members.iter().flat_map(|&it| parts.iter().map(move |&part| (it, part))).collect();
        if is_packed {
            pairs.sort_by_key(|pair| pair.1);
        }
        for (member, part) in pairs {
            let Op::Store { address: pointer, value, .. } = self.source.op(member) else { continue };
            let (place, shape, mask) = (self.place(pointer, part), self.shape(value, part), self.active.masks[part]);
            let ty = self.source.ty(value);
            self.note(member, || Finding::Store(self.layout(pointer, place, ty)));
            if place.spread == Spread::Fixed(Pattern::FLAT) {
                self.store_one(place, shape, mask, Access { streaming: false, ..access });
            } else {
                fields.push(Field { place, mask, ty, value: Some(self.vector(shape)) });
            }
        }
        self.with_best_places(pointer, fields, |this, mut fields| {
            fields.retain(|field| {
                let plain = field
                    .value
                    .filter(|_| this.is_contiguous(field.place, field.ty) && this.is_plain(field.place, field.ty));
                plain
                    .map(|value| {
                        this.store_vector(field.place.base, field.place.displacement, value, field.mask, access)
                    })
                    .is_none()
            });
            this.store_fields(fields, access);
            Vec::new()
        });
    }

    /// Whether one access serves. Scratch memory at a known place is accessed by aligned vectors only, so that the
    /// builder can keep it in registers.
    fn is_plain(&self, place: Place, ty: Type) -> bool {
        let is_aligned =
            place.base != self.scratch || place.displacement % i64::from(ty.bytes() * u32::from(self.tile.lanes)) == 0;
        place.spread == Spread::Fixed(Pattern::FLAT) || is_aligned && self.is_contiguous(place, ty)
    }

    pub(super) fn is_contiguous(&self, place: Place, ty: Type) -> bool {
        let Spread::Fixed(pattern) = place.spread else { return false };
        self.patterns[pattern][..self.tile.lanes.into()]
            .iter()
            .zip(0..)
            .all(|(&it, lane)| it == lane * i64::from(ty.bytes()))
    }

    fn plain_load(&mut self, field: Field, access: Access) -> Value {
        let address = self.out.offset(field.place.base, field.place.displacement);
        if field.place.spread != Spread::Fixed(Pattern::FLAT) {
            return self.load_vector(field.ty.with_lanes(self.tile.lanes), address, field.mask, access);
        }
        // With no lane active the address may be anything, but the block can be read. Neighbours share the choice.
        let (is_needed, near) = (self.is_occupied(field.mask), field.place.displacement.rem_euclid(128));
        let far = self.out.offset(address, -near);
        let base = self.out.select(is_needed, far, self.block);
        let address = self.out.offset(base, near);
        self.out.load(field.ty, address, None, access)
    }

    pub(super) fn load_vector(&mut self, ty: Type, address: Value, mask: Value, access: Access) -> Value {
        self.prefetch(address, access);
        self.out.load(ty, address, Some(mask), access)
    }

    /// Asks for what a later tile will access in the same way.
    fn prefetch(&mut self, address: Value, access: Access) {
        /// Far enough to hide a miss, and near enough for many streams at once.
        const DISTANCE: i64 = 512;
        let Shape::Affine(place) = self.lift(address) else { return };
        let is_buffer = matches!(access.space, Space::Global | Space::Constant) && !access.streaming;
        if self.plan.prefetches
            && is_buffer
            && self.out.depth(address) > 0
            && self.prefetched.insert((place.base, place.offset.wrapping_add(32) >> 6))
        {
            let ahead = self.out.offset(address, DISTANCE);
            self.out.emit(Op::Prefetch(ahead), Type::VOID);
        }
    }

    /// All lanes write one place. Any of them may win.
    fn store_one(&mut self, place: Place, value: Shape, mask: Value, access: Access) {
        let is_needed = self.is_occupied(mask);
        self.when(is_needed, |this| {
            let (address, value) = (this.out.offset(place.base, place.displacement), this.first_active(value, mask));
            this.out.store(address, value, None, access);
        });
    }

    pub(super) fn store_vector(
        &mut self,
        base: Value,
        displacement: i64,
        mut value: Value,
        mask: Value,
        access: Access,
    ) {
        let (address, ty) = (self.out.offset(base, displacement), self.out.ty(value));
        let (plain, is_full) = (Access { streaming: false, ..access }, self.out.truth(mask) == Some(true));
        if base == self.scratch
            && !is_full
            && displacement % i64::from(ty.bytes()) == 0
            && self.is_own(displacement, ty)
        {
            let old = self.out.load(ty, address, None, plain);
            value = self.blend(mask, value, old);
            self.out.store(address, value, None, plain);
        } else if access.streaming && is_full && ty.bytes() >= self.kernel.request.target.vector_bytes() {
            let bits = self.out.cast(Cast::Bits, base, Type::I64);
            let bits = self.out.binary_with(Binary::Add, bits, displacement & i64::from(ty.bytes() - 1));
            let excess = self.out.binary_with(Binary::And, bits, i64::from(ty.bytes() - 1));
            let is_aligned = self.out.compare_with(Compare::Eq, excess, 0);
            let store = |this: &mut Self, access| {
                this.out.store(address, value, None, access);
                Vec::new()
            };
            self.fork(is_aligned, |this| store(this, access), |this| store(this, plain));
            self.has_streamed = true;
        } else {
            self.prefetch(address, access);
            self.out.store(address, value, Some(mask), plain);
        }
    }

    /// Whether a vector at a known place lies in the scratch memory.
    pub(super) fn is_own(&self, displacement: i64, ty: Type) -> bool {
        self.is_readable(Place { base: self.scratch, displacement, spread: Spread::Fixed(Pattern::FLAT) }, ty.bytes())
    }

    /// As a shuffle where it can be, since shuffles merge.
    fn blend(&mut self, mask: Value, a: Value, b: Value) -> Value {
        let lanes = u64::from(self.out.ty(a).lanes);
        let pick = |lane: u64| self.out.constant_lane(mask, lane as usize).map(|on| lane + lanes * (1 - on));
        match (0..lanes).map(pick).collect::<Option<Vec<u64>>>() {
            Some(picks) => self.out.shuffle(a, b, &picks),
            None => self.out.select(mask, a, b),
        }
    }
}
