//! Bets that indices are evenly spaced where that can't be proved: `i ^ distance`, `i % n`, `min(i, last)`.
//!
//! One comparison settles the bet for a vector, and losing it costs little beside the gather that follows.

use cranecl_ir::{Binary, Cast, Compare, Op, Scalar, Value};

use super::Emitter;
use super::fields::Field;
use super::place::{Place, Spread};
use super::shape::Shape;
use crate::report::Finding;

impl Emitter<'_> {
    /// Runs `access` on the fields, in a cheaper form if they turn out to have one.
    pub(super) fn with_best_places(
        &mut self,
        pointer: Value,
        fields: Vec<Field>,
        access: impl Fn(&mut Self, Vec<Field>) -> Vec<Shape>,
    ) -> Vec<Shape> {
        match self.guess(pointer, &fields) {
            Some((holds, guessed)) => self.fork(holds, |this| access(this, guessed), |this| access(this, fields)),
            None => access(self, fields),
        }
    }

    /// A condition, and what the fields are when it holds.
    fn guess(&mut self, pointer: Value, fields: &[Field]) -> Option<(Value, Vec<Field>)> {
        let (address, lanes) = (self.kernel.address(pointer), self.tile.lanes);
        let is_indexed = |field: &Field| matches!(field.place.spread, Spread::Indexed { .. });
        let is_one_row = self.plan.lanes[self.plan.order[0]] == lanes || self.tile.rounds.is_some();
        if !fields.iter().all(is_indexed) || !is_one_row || lanes < 4 {
            return None;
        }
        let mut bytes = self.likely_stride(address.root, 0).filter(|&stride| stride == 0)?;
        for &(term, factor) in &address.sum.terms {
            bytes = self.likely_stride(term, 10)?.checked_mul(factor)?.checked_add(bytes)?;
        }
        let (pattern, mut misses) = (self.offsets(|_, lane| bytes.wrapping_mul(lane as i64)), None);
        let spread = Spread::Fixed(self.patterns.name(pattern));
        let mut guessed = Vec::new();
        for field in fields {
            let (index, scale) = self.index(field.place.spread);
            let step =
                Some(bytes / i64::from(scale)).filter(|step| step * i64::from(scale) == bytes && bytes.abs() <= 64)?;
            let ty = self.out.ty(index);
            let first = self.out.emit(Op::Extract(index, 0), ty.lane());
            let (start, steps) =
                (self.out.splat(first, lanes), (0..lanes.into()).map(|lane: i64| (lane * step) as u64));
            let steps = self.out.lane_constants(ty, steps);
            let expected = self.out.binary(Binary::Add, start, steps);
            let differs = self.out.compare(Compare::Ne, index, expected);
            let missed = self.out.binary(Binary::And, differs, field.mask);
            misses = Some(misses.map_or(missed, |misses| self.out.binary(Binary::Or, misses, missed)));
            let first = self.out.resize(Cast::SignExtend, first, Scalar::I64);
            let offset = self.out.binary_with(Binary::Mul, first, scale.into());
            guessed.push(Field {
                place: Place { base: self.out.ptr_add(field.place.base, offset), spread, ..field.place },
                ..*field
            });
        }
        let is_lost = self.any(misses?);
        self.note_here(Finding::Guess);
        Some((self.out.not(is_lost), guessed))
    }

    /// What most lanes add to their neighbour's value.
    fn likely_stride(&self, value: Value, depth: u32) -> Option<i64> {
        use Binary::*;
        if !self.variation().along(value, self.tile.lane_axes) {
            return Some(0);
        } else if let Some(Shape::Affine(affine)) = self.known_shape(value) {
            return Some(self.patterns[affine.pattern][1]);
        }
        let of = |value| self.likely_stride(value, depth.checked_sub(1)?);
        let number = |value| self.kernel.facts(value).as_constant();
        let is_at_least = |value, least: i64| number(value).is_none_or(|number| number >= least);
        match self.source.op(value) {
            Op::Cast(_, a) if self.source.ty(a).is_int() => of(a),
            Op::Select(_, a, b) | Op::Binary(SMin | SMax | UMin | UMax | Or | Xor, a, b) => match (of(a)?, of(b)?) {
                (0, stride) | (stride, 0) => Some(stride),
                (a, b) => (a == b).then_some(a),
            },
            Op::Binary(op, a, b) => match (op, of(a)?, of(b)?) {
                (_, 0, 0) => Some(0),
                (Add, a, b) => a.checked_add(b),
                (Sub, a, b) => a.checked_sub(b),
                (Mul, stride, 0) => stride.checked_mul(number(b)?),
                (Shl, stride, 0) => stride.checked_mul(1 << (number(b)? & 31)),
                (And, stride, 0) | (And, 0, stride) => number(b).is_none_or(|mask| mask & 31 == 31).then_some(stride),
                (SRem | URem, stride, 0) if is_at_least(b, 32) => Some(stride),
                (SDiv | UDiv, _, 0) if is_at_least(b, 32) => Some(0),
                (SShr | UShr, _, 0) if is_at_least(b, 5) => Some(0),
                _ => None,
            },
            _ => None,
        }
    }
}
