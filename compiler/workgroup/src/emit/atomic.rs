//! Atomic updates. A group never leaves its thread, so those on local memory are plain ones. Lanes that update the
//! same place make one update together.

use cranecl_ir::{Atomic, Binary, Compare, Op, Space, Statement, Type, Unroll, Value};
use cranecl_opt::Objects;

use super::Emitter;
use super::shape::Shape;
use crate::analysis::{Tally, pointer_of};

impl Emitter<'_> {
    pub(super) fn atomic(&mut self, statement: &Statement, instruction: Value) {
        let op = self.source.op(instruction);
        let pointer = pointer_of(op).expect("an atomic has an address");
        let is_one_place = !self.kernel.variation.along(pointer, self.tile.lane_axes);
        let is_used = self.kernel.is_used(instruction);
        match op {
            _ if self.tile.lanes == 1 => self.in_occupied_parts(instruction, |this| {
                let part = this.active.parts[0];
                let address = this.scalar_address(pointer, part);
                let op = op.map_operands(|it| if it == pointer { address } else { this.scalar_of(it, part) });
                let old = this.update(op, this.source.ty(instruction), pointer);
                this.lift(old)
            }),
            Op::Atomic { update, value, .. }
                if is_one_place
                    && (matches!(update, Atomic::Add | Atomic::Sub) || !is_used && update != Atomic::Exchange) =>
            {
                self.in_occupied_parts(instruction, |this| this.combined(update, pointer, value));
            }
            Op::Atomic { update, value, .. }
                if self.kernel.objects.is_in_scratch(pointer)
                    && self.are_neighbours(pointer, self.source.ty(value)) =>
            {
                self.define_each(instruction, |this, part| this.update_neighbours(update, pointer, value, part));
            }
            _ => self.serially(statement),
        }
    }

    fn in_occupied_parts(&mut self, instruction: Value, mut emit: impl FnMut(&mut Self) -> Shape) {
        let table = self.part_by_part(|this| {
            let skipped = this.blank_table(&[instruction]);
            this.when_occupied(|this| vec![emit(this)], skipped)
        });
        self.define(instruction, &table);
    }

    /// Points each tallied parameter to the thread's own cleared copy. Gives each with its buffer and its copy.
    pub(super) fn open_tallies(&mut self) -> Vec<(Tally, Value, Value)> {
        let tallies = &self.kernel.tallies;
        let open = |&tally: &Tally| {
            let (buffer, copy) =
                (self.scalar_of(tally.parameter, 0), self.temporary(tally.entries as u32 * tally.ty.bytes()));
            self.define_common(tally.parameter, self.lift(copy));
            let (access, neutral) = (self.kernel.objects.access(tally.parameter, false), empty_entry(tally));
            let neutral = self.out.constant(tally.ty, neutral);
            self.for_each_entry(tally, |this, offset| {
                let address = this.out.ptr_add(copy, offset);
                this.out.store(address, neutral, None, access);
            });
            (tally, buffer, copy)
        };
        tallies.iter().map(open).collect()
    }

    pub(super) fn merge_tallies(&mut self, tallies: &[(Tally, Value, Value)]) {
        for &(tally @ Tally { parameter, update, ty, .. }, buffer, copy) in tallies {
            self.for_each_entry(tally, |this, offset| {
                let [address, own] = [buffer, copy].map(|start| this.out.ptr_add(start, offset));
                let value = this.out.load(ty, own, None, this.kernel.objects.access(parameter, false));
                let counts = this.out.compare_with(Compare::Ne, value, empty_entry(tally) as i64);
                this.when(counts, |this| {
                    _ = this.out.emit(Op::Atomic { update, address, value, space: Space::Global }, ty)
                });
            });
        }
    }

    fn for_each_entry(&mut self, tally: Tally, emit: impl FnOnce(&mut Self, Value)) {
        let (zero, bytes) = (self.out.int(Type::I64, 0), i64::from(tally.ty.bytes()));
        let offset = self.out.open_loop(vec![zero], Objects::ALL)[0];
        emit(self, offset);
        let next = self.out.binary_with(Binary::Add, offset, bytes);
        let repeat = self.out.compare_with(Compare::SLt, next, tally.entries as i64 * bytes);
        self.out.finish_loop(repeat, vec![next], &[], Unroll::Unwanted);
    }

    /// Updates neighbours in scratch memory with one vector. Gives the old values.
    fn update_neighbours(&mut self, update: Atomic, pointer: Value, operand: Value, part: usize) -> Shape {
        let (place, operand, mask) =
            (self.place(pointer, part), self.vector_of(operand, part), self.active.masks[part]);
        let (address, access) =
            (self.out.offset(place.base, place.displacement), self.kernel.objects.access(pointer, false));
        let old = self.load_vector(self.out.ty(operand), address, mask, access);
        let new = operation(update).map_or(operand, |op| self.out.binary(op, old, operand));
        self.store_vector(place.base, place.displacement, new, mask, access);
        self.shape_of(old)
    }

    fn are_neighbours(&mut self, pointer: Value, ty: Type) -> bool {
        self.active.parts.clone().into_iter().all(|part| {
            let place = self.place(pointer, part);
            self.is_contiguous(place, ty)
        })
    }

    /// `op` has its final operands. Gives the old value.
    fn update(&mut self, op: Op, ty: Type, pointer: Value) -> Value {
        let Some(address) = pointer_of(op).filter(|_| self.kernel.objects.is_in_scratch(pointer)) else {
            return self.out.emit(op, ty);
        };
        let access = self.kernel.objects.access(pointer, false);
        let old = self.out.load(ty, address, None, access);
        let new = match op {
            Op::Atomic { update, value, .. } => operation(update).map_or(value, |op| self.out.binary(op, old, value)),
            Op::CompareExchange { expected, desired, .. } => {
                let is_expected = self.out.compare(Compare::Eq, old, expected);
                self.out.select(is_expected, desired, old)
            }
            _ => old,
        };
        self.out.store(address, new, None, access);
        old
    }

    /// One update for all active lanes, by a scan of their operands. The result is right for a sum.
    fn combined(&mut self, update: Atomic, pointer: Value, operand: Value) -> Shape {
        let (part, lanes, ty) = (self.active.parts[0], u64::from(self.tile.lanes), self.source.ty(operand));
        let op = operation(update).unwrap_or(Binary::Add);
        let (neutral, own) = (self.neutral(op, ty), self.vector_of(operand, part));
        let own = self.out.select(self.active.masks[part], own, neutral);
        let running = self.scan(if op == Binary::Sub { Binary::Add } else { op }, own);
        let (value, address) =
            (self.out.emit(Op::Extract(running, lanes as u8 - 1), ty), self.scalar_address(pointer, part));
        let old = self.update(Op::Atomic { update, address, value, space: Space::Global }, ty, pointer);
        let before = self.out.binary(Binary::Sub, running, own);
        let before = self.shape_of(before);
        self.combine(op, self.lift(old), before)
    }

    /// Each lane combined with all before it.
    pub(super) fn scan(&mut self, op: Binary, mut running: Value) -> Value {
        let (neutral, lanes) = (self.neutral(op, self.out.ty(running)), u64::from(self.tile.lanes));
        for distance in (0..lanes.ilog2()).map(|step| 1 << step) {
            let picks: Vec<u64> = (0..lanes).map(|lane| lane.checked_sub(distance).unwrap_or(lanes)).collect();
            let earlier = self.out.shuffle(running, neutral, &picks);
            running = self.out.binary(op, running, earlier);
        }
        running
    }

    /// The operand that changes nothing, in all lanes.
    pub(super) fn neutral(&mut self, op: Binary, ty: Type) -> Value {
        self.out.constant(ty.with_lanes(self.tile.lanes), neutral(op, ty))
    }
}

fn empty_entry(tally: Tally) -> u64 {
    operation(tally.update).map_or(0, |op| neutral(op, tally.ty))
}

fn neutral(op: Binary, ty: Type) -> u64 {
    let least = 1 << (ty.lane_bits() - 1);
    match op {
        Binary::And | Binary::UMin => ty.ones(),
        Binary::SMin => least - 1,
        Binary::SMax => least,
        _ => 0,
    }
}

fn operation(update: Atomic) -> Option<Binary> {
    Some(match update {
        Atomic::Exchange => return None,
        Atomic::Add => Binary::Add,
        Atomic::Sub => Binary::Sub,
        Atomic::And => Binary::And,
        Atomic::Or => Binary::Or,
        Atomic::Xor => Binary::Xor,
        Atomic::SMin => Binary::SMin,
        Atomic::SMax => Binary::SMax,
        Atomic::UMin => Binary::UMin,
        Atomic::UMax => Binary::UMax,
    })
}
