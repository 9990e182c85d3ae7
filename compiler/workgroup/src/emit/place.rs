//! Works out where each lane's access lies.
//!
//! In a small object the low 32 bits of an offset determine it, so an `int` index needs no proof that it never wraps.
//! The terms whose sum is known to stay small are added as they are, which lets loops hoist them. The rest are summed
//! in 32 bits: that sum is the true offset less something small, so it fits.

use cranecl_ir::{Binary, Cast, Op, Scalar, Slot, Type, Value};
use cranecl_opt::Facts;
use smallvec::SmallVec;

use super::Emitter;
use super::shape::{MAX_LANES, Offsets, Pattern, Shape, span};

/// Lane `i` accesses `base + displacement + spread[i]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub base: Value,
    pub displacement: i64,
    pub spread: Spread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Spread {
    Fixed(Pattern),
    Indexed { index: Value, scale: u8 },
}

/// Signed numbers, each with a factor.
type Terms = SmallVec<[(Value, i64); 4]>;

struct Sum {
    scalars: Terms,
    vectors: Terms,
    constant: i64,
    pattern: Offsets,
    exact_bits: u32,
    /// How far the vectors' sum may be from zero in an active lane.
    vector_reach: u64,
}

impl Emitter<'_> {
    /// How much may be added outside the 32-bit sum.
    const SMALL: u64 = 1 << 29;

    pub(super) fn scalar_address(&mut self, pointer: Value, part: usize) -> Value {
        let place = self.place(pointer, part);
        assert_eq!(place.spread, Spread::Fixed(Pattern::FLAT));
        self.out.offset(place.base, place.displacement)
    }

    pub(super) fn place(&mut self, pointer: Value, part: usize) -> Place {
        let address = self.kernel.address(pointer);
        let (root, mut sum) = (self.shape(address.root, part), self.sum(pointer, part));
        let (mut base, root_offset) = match root {
            Shape::Affine(root) => {
                sum.pattern =
                    std::array::from_fn(|lane| sum.pattern[lane].wrapping_add(self.patterns[root.pattern][lane]));
                (root.base, root.offset)
            }
            Shape::Vector(_) => (self.out.constant(Type::PTR, 0), 0),
        };
        let is_modular = address.is_small && (sum.exact_bits < 64 || !sum.vectors.is_empty());
        let mut wrapping = if is_modular { self.take_wrapping(&mut sum) } else { Terms::new() };
        let spread = if sum.vectors.is_empty() {
            if !wrapping.is_empty() {
                let (total, scale) = self.total(&mut wrapping, [0; MAX_LANES], Type::I32, sum.exact_bits);
                sum.scalars.push((total, scale.into()));
            }
            Spread::Fixed(self.patterns.name(sum.pattern))
        } else {
            let (least, greatest) = span(&sum.pattern);
            let reach = sum.vector_reach.saturating_add(least.unsigned_abs().max(greatest.unsigned_abs()));
            let ty = if is_modular || reach < 3 << 29 { Type::I32 } else { Type::I64 };
            wrapping.extend(sum.vectors);
            let (index, scale) = self.total(&mut wrapping, sum.pattern, ty, sum.exact_bits);
            Spread::Indexed { index, scale }
        };
        sum.scalars.sort_by_key(|term| self.out.depth(term.0));
        for (term, factor) in sum.scalars {
            let wide = self.out.resize(Cast::SignExtend, term, Scalar::I64);
            let bytes = self.out.binary_with(Binary::Mul, wide, factor);
            base = self.out.ptr_add(base, bytes);
        }
        let Shape::Affine(lifted) = self.lift(base) else { unreachable!("a scalar is affine") };
        let displacement = sum.constant.wrapping_add(root_offset).wrapping_add(lifted.offset);
        let spread = if let Shape::Vector(pointers) = root { self.spread_from(pointers, spread) } else { spread };
        Place { base: lifted.base, displacement, spread }
    }

    fn sum(&mut self, pointer: Value, part: usize) -> Sum {
        let address = self.kernel.address(pointer);
        let is_interleaved =
            matches!(self.source.op(address.root), Op::Slot(slot) if self.layout.slots[slot].is_interleaved);
        let stretch = if is_interleaved { self.plan.lane_count().into() } else { 1 };
        let mut sum = Sum {
            scalars: Terms::new(),
            vectors: Terms::new(),
            constant: address.sum.constant.wrapping_mul(stretch),
            pattern: [0; MAX_LANES],
            exact_bits: address.sum.exact_bits,
            vector_reach: 0,
        };
        for &(term, factor) in &address.sum.terms {
            let (shape, facts, factor) =
                (self.shape(term, part), self.kernel.facts(term), factor.wrapping_mul(stretch));
            let bits = self.source.ty(term).lane_bits();
            let affine = match shape {
                Shape::Affine(affine) if bits == 64 => Some(affine),
                Shape::Affine(affine) => {
                    let exact = self.unwrapped(affine, facts);
                    let may_wrap = address.is_small && bits == 32 && exact.is_none_or(|exact| exact != affine);
                    sum.exact_bits = sum.exact_bits.min(if may_wrap { 32 + factor.trailing_zeros() } else { 64 });
                    if may_wrap { Some(affine) } else { exact }
                }
                Shape::Vector(_) => None,
            };
            let Some(affine) = affine.map(|affine| self.without_constant_base(affine)) else {
                sum.vectors.push((self.vector(shape), factor));
                sum.vector_reach =
                    sum.vector_reach.saturating_add(facts.magnitude().saturating_mul(factor.unsigned_abs()));
                continue;
            };
            sum.scalars.extend((!self.out.is_constant(affine.base)).then_some((affine.base, factor)));
            sum.constant = sum.constant.wrapping_add(affine.offset.wrapping_mul(factor));
            let pattern = &self.patterns[affine.pattern];
            sum.pattern =
                std::array::from_fn(|lane| sum.pattern[lane].wrapping_add(pattern[lane].wrapping_mul(factor)));
        }
        sum
    }

    /// Leaves in the sum only scalars, a constant and a pattern that are small together, and gives the rest.
    fn take_wrapping(&mut self, sum: &mut Sum) -> Terms {
        let (mut wrapping, mut room) = (Terms::new(), Emitter::SMALL);
        let mut fits = |reach: u64| room.checked_sub(reach).map(|left| room = left).is_some();
        let (least, greatest) = span(&sum.pattern);
        if sum.vectors.is_empty() && !fits(least.unsigned_abs().max(greatest.unsigned_abs())) {
            let zero = self.out.int(Type::I32.with_lanes(self.tile.lanes), 0);
            sum.vectors.push((zero, 0));
        }
        if !fits(sum.constant.unsigned_abs()) {
            wrapping.push((self.out.int(Type::I32, 1), std::mem::take(&mut sum.constant)));
        }
        sum.scalars.retain(|term| {
            let is_small = fits(self.out.facts(term.0).magnitude().saturating_mul(term.1.unsigned_abs()));
            wrapping.extend((!is_small).then_some(*term));
            is_small
        });
        wrapping
    }

    /// The terms' and the pattern's sum in `ty`, as a multiple of a scale that an address mode can apply.
    fn total(&mut self, terms: &mut Terms, pattern: Offsets, ty: Type, exact_bits: u32) -> (Value, u8) {
        let all_factors = terms.iter().map(|term| term.1).chain(pattern).fold(8, |bits, factor| bits | factor);
        let shift = all_factors.trailing_zeros().min(exact_bits - 32);
        terms.sort_by_key(|term| (self.out.ty(term.0).is_vector(), self.out.depth(term.0)));
        let mut total = self.out.int(ty, 0);
        for &(term, factor) in terms.iter() {
            let term = self.out.resize(Cast::SignExtend, term, ty.scalar);
            if self.out.ty(term) != self.out.ty(total) {
                let lanes = pattern[..self.tile.lanes.into()].iter().map(|offset| (offset >> shift) as u64);
                let lanes = self.out.lane_constants(self.out.ty(term), lanes);
                total = self.out.splat(total, self.tile.lanes);
                total = self.out.binary(Binary::Add, total, lanes);
            }
            let scaled = self.out.binary_with(Binary::Mul, term, factor >> shift);
            total = self.out.binary(Binary::Add, total, scaled);
        }
        (total, 1 << shift)
    }

    /// Adds a pointer for each lane.
    fn spread_from(&mut self, pointers: Value, spread: Spread) -> Spread {
        let (index, scale) = self.index(spread);
        let wide = self.out.resize(Cast::SignExtend, index, Scalar::I64);
        let bytes = self.out.binary_with(Binary::Mul, wide, scale.into());
        let pointers = self.out.cast(Cast::Bits, pointers, self.out.ty(wide));
        Spread::Indexed { index: self.out.binary(Binary::Add, pointers, bytes), scale: 1 }
    }

    /// A spread as a gather takes it.
    pub(super) fn index(&mut self, spread: Spread) -> (Value, u8) {
        match spread {
            Spread::Indexed { index, scale } => (index, scale),
            Spread::Fixed(pattern) => {
                let (offsets, (least, greatest)) = (self.patterns[pattern], span(&self.patterns[pattern]));
                let ty = if Facts::between(least, greatest).fits(Type::I32) { Type::I32 } else { Type::I64 };
                let lanes = offsets[..self.tile.lanes.into()].iter().map(|&offset| offset as u64);
                (self.out.lane_constants(ty.with_lanes(self.tile.lanes), lanes), 1)
            }
        }
    }

    /// Whether all lanes may read so many bytes at a place, active or not.
    pub(super) fn is_readable(&self, place: Place, bytes: u32) -> bool {
        let Spread::Fixed(pattern) = place.spread else { return false };
        let (least, greatest) = span(&self.patterns[pattern]);
        let (mut min, mut max) = (i128::from(least), i128::from(greatest) + i128::from(bytes));
        let mut base = place.base;
        while let Op::PtrAdd(inner, offset) = self.out.op(base) {
            let facts = self.out.facts(offset);
            (base, min, max) = (inner, min + i128::from(facts.min), max + i128::from(facts.max));
        }
        let request = self.kernel.request;
        let is_local = |index: &usize| request.survey.roles[*index] == crate::survey::Role::Local;
        let known_starts = (0..request.survey.roles.len())
            .filter(is_local)
            .filter_map(|it| request.word(crate::block::PARAMETERS + it));
        let start = known_starts.map(|word| word as i64).min().unwrap_or(0);
        let displacement = i128::from(place.displacement);
        base == self.scratch
            && min + displacement >= start.into()
            && max + displacement <= self.layout.private_end.into()
    }

    /// Where a work-item's slot starts.
    pub(super) fn slot(&mut self, slot: Slot, part: usize) -> Shape {
        let area = self.layout.slots[slot];
        let start = self.private_address(area.start, area.vector_stride, part);
        let offsets = self.offsets(|_, lane| (lane as u64 * area.lane_stride) as i64);
        self.affine(start, offsets)
    }
}
