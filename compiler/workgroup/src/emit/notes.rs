//! Notes what becomes of accesses and branches, when a [report](crate::report) is wanted.

use cranecl_ir::{Binary, Op, Query, Type, Value};
use rustc_hash::FxHashSet;

use super::Emitter;
use super::place::{Place, Spread};
use super::shape::Pattern;
use crate::report::{Cause, Finding, Layout};

impl Emitter<'_> {
    /// Other code has nothing to tell.
    fn has_items_in_lanes(&self) -> bool {
        self.tile.lanes > 1 && self.tile.rounds.is_none()
    }

    pub(super) fn note_rounds(&self, repeat: Value, lanes: u8) {
        if let (Some(notes), Some(site)) = (self.notes, self.source.site(repeat)) {
            notes.borrow_mut().push((site.clone(), Finding::Rounds(lanes)));
        }
    }

    /// `value` is the source's, and gives the place in the text.
    pub(super) fn note(&self, value: Value, finding: impl FnOnce() -> Finding) {
        if let (Some(notes), Some(site), true) = (self.notes, self.source.site(value), self.has_items_in_lanes()) {
            notes.borrow_mut().push((site.clone(), finding()));
        }
    }

    /// For the instruction that is being emitted.
    pub(super) fn note_here(&self, finding: Finding) {
        if let (Some(notes), Some(site), true) = (self.notes, &self.out.function.here, self.has_items_in_lanes()) {
            notes.borrow_mut().push((site.clone(), finding));
        }
    }

    pub(super) fn note_branch(&self, condition: Value, is_loop: bool, diverges: bool) {
        self.note(condition, || Finding::Branch { is_loop, cause: diverges.then(|| self.cause(vec![condition])) });
    }

    pub(super) fn layout(&self, pointer: Value, place: Place, ty: Type) -> Layout {
        let Spread::Fixed(pattern) = place.spread else {
            let address = self.kernel.address(pointer);
            return Layout::Irregular(
                self.cause(address.sum.terms.iter().map(|it| it.0).chain([address.root]).collect()),
            );
        };
        let offsets = &self.patterns[pattern][..self.tile.lanes.into()];
        let stride = offsets[1].wrapping_sub(offsets[0]);
        match () {
            _ if pattern == Pattern::FLAT => Layout::Shared,
            _ if self.is_contiguous(place, ty) => Layout::Contiguous,
            _ if offsets.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == stride) => Layout::Strided(stride),
            _ => Layout::Patterned,
        }
    }

    /// The strongest reason why some values differ between lanes.
    fn cause(&self, mut pending: Vec<Value>) -> Cause {
        let (mut seen, mut strongest) = (FxHashSet::default(), Cause::Id);
        while let Some(value) = pending.pop() {
            if !self.kernel.variation.along(value, self.tile.lane_axes) || !seen.insert(value) {
                continue;
            }
            let op = self.source.op(value);
            strongest = strongest.max(match op {
                Op::Load { .. } | Op::Atomic { .. } | Op::CompareExchange { .. } => {
                    return Cause::Memory(self.source.site(value).map(|site| site.line));
                }
                Op::Bound => Cause::Flow,
                Op::Binary(Binary::Mul, a, b)
                    if self.source.as_constant(a).or(self.source.as_constant(b)).is_none() =>
                {
                    Cause::Product
                }
                Op::Query(Query::LocalId(_)) | Op::Cast(..) | Op::Compare(..) | Op::PtrAdd(..) => Cause::Id,
                Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl, ..) => Cause::Id,
                _ => Cause::Arithmetic,
            });
            pending.extend(op.operands());
        }
        strongest
    }
}
