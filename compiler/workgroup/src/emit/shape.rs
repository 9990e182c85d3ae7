//! How a value is spread over the lanes of one vector of work-items.

use cranecl_ir::{Binary, Cast, Compare, Op, Scalar, Type, Value};
use cranecl_opt::Facts;
use rustc_hash::FxHashMap;

use super::Emitter;

pub(super) const MAX_LANES: usize = 16;

/// A number for each lane. Those past the tile's lanes repeat the first.
pub(super) type Offsets = [i64; MAX_LANES];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Affine(Affine),
    Vector(Value),
}

/// Lane `i` is `base + offset + pattern[i]`, wrapping. Only integers and pointers have an offset or a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Affine {
    /// A scalar. For a constant integer it is zero.
    pub base: Value,
    pub offset: i64,
    pub pattern: Pattern,
}

/// Names [`Offsets`] that start with zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Pattern(u32);

impl Pattern {
    pub const FLAT: Pattern = Pattern(0);
}

pub(super) struct Patterns {
    offsets: Vec<Offsets>,
    known: FxHashMap<Offsets, Pattern>,
}

impl Patterns {
    pub fn new() -> Patterns {
        Patterns { offsets: vec![[0; MAX_LANES]], known: FxHashMap::default() }
    }

    pub fn name(&mut self, offsets: Offsets) -> Pattern {
        if offsets == [0; MAX_LANES] {
            return Pattern::FLAT;
        }
        *self.known.entry(offsets).or_insert_with(|| {
            self.offsets.push(offsets);
            Pattern(self.offsets.len() as u32 - 1)
        })
    }
}

impl std::ops::Index<Pattern> for Patterns {
    type Output = Offsets;

    fn index(&self, pattern: Pattern) -> &Offsets {
        &self.offsets[pattern.0 as usize]
    }
}

impl Shape {
    pub fn is_scalar(self) -> bool {
        matches!(self, Shape::Affine(Affine { pattern: Pattern::FLAT, .. }))
    }
}

/// The least and the greatest.
pub(super) fn span(offsets: &Offsets) -> (i64, i64) {
    offsets.iter().fold((i64::MAX, i64::MIN), |(min, max), &offset| (min.min(offset), max.max(offset)))
}

impl Emitter<'_> {
    /// The type of one lane.
    pub(super) fn type_of(&self, shape: Shape) -> Type {
        let (Shape::Affine(Affine { base: value, .. }) | Shape::Vector(value)) = shape;
        self.out.ty(value).lane()
    }

    /// The shape of a scalar.
    pub(super) fn lift(&self, scalar: Value) -> Shape {
        let (base, offset) = match self.out.op(scalar) {
            Op::PtrAdd(..) => self.out.function.split_offset(scalar),
            _ => self.out.split_addend(scalar),
        };
        Shape::Affine(Affine { base, offset, pattern: Pattern::FLAT })
    }

    /// The simplest shape of a scalar or a vector.
    pub(super) fn shape_of(&mut self, value: Value) -> Shape {
        let ty = self.out.ty(value);
        match self.out.op(value) {
            _ if !ty.is_vector() => self.lift(value),
            Op::Splat(scalar) => self.lift(scalar),
            op @ (Op::Const(_) | Op::Undef) => {
                let scalar = self.out.emit(op, ty.lane());
                self.lift(scalar)
            }
            Op::ConstLanes(_) if ty.is_int() => {
                let zero = self.out.int(ty.lane(), 0);
                let offsets = self.offsets(|this, lane| ty.signed(this.out.constant_lane(value, lane).unwrap_or(0)));
                self.affine(zero, offsets)
            }
            _ => Shape::Vector(value),
        }
    }

    pub(super) fn offsets(&self, offset: impl Fn(&Self, usize) -> i64) -> Offsets {
        std::array::from_fn(|lane| offset(self, if lane < self.tile.lanes.into() { lane } else { 0 }))
    }

    /// What each lane adds to the base.
    pub(super) fn offsets_of(&self, affine: Affine) -> Offsets {
        self.patterns[affine.pattern].map(|offset| offset.wrapping_add(affine.offset))
    }

    /// A scalar plus a number for each lane.
    pub(super) fn affine(&mut self, scalar: Value, offsets: Offsets) -> Shape {
        let Shape::Affine(lifted) = self.lift(scalar) else { unreachable!("a scalar is affine") };
        let (ty, affine) = (self.out.ty(scalar), self.without_constant_base(lifted));
        let wrapped = |number: i64| ty.signed(number as u64);
        let pattern = self.patterns.name(offsets.map(|offset| wrapped(offset.wrapping_sub(offsets[0]))));
        let offset = wrapped(affine.offset.wrapping_add(offsets[0]));
        let whole = Affine { base: affine.base, offset, pattern };
        if pattern == Pattern::FLAT && self.out.is_constant(affine.base) {
            let constant = self.first(whole);
            return self.lift(constant);
        }
        Shape::Affine(whole)
    }

    /// Moves a constant integer from the base to the offset.
    pub(super) fn without_constant_base(&mut self, affine: Affine) -> Affine {
        match self.out.as_int(affine.base).filter(|&number| number != 0 && self.out.ty(affine.base).is_int()) {
            Some(number) => {
                let base = self.out.int(self.out.ty(affine.base), 0);
                Affine { base, offset: number.wrapping_add(affine.offset), ..affine }
            }
            None => affine,
        }
    }

    /// The value of the first lane.
    pub(super) fn first(&mut self, affine: Affine) -> Value {
        match self.out.ty(affine.base).scalar {
            _ if affine.offset == 0 => affine.base,
            Scalar::Ptr => self.out.offset(affine.base, affine.offset),
            _ => self.out.binary_with(Binary::Add, affine.base, affine.offset),
        }
    }

    /// The value of a shape that is the same in all lanes.
    pub(super) fn scalar(&mut self, shape: Shape) -> Value {
        match shape {
            Shape::Affine(affine) if shape.is_scalar() => self.first(affine),
            _ => unreachable!("{shape:?} varies"),
        }
    }

    pub(super) fn vector(&mut self, shape: Shape) -> Value {
        let affine = match shape {
            Shape::Vector(vector) => return vector,
            Shape::Affine(affine) => affine,
        };
        let (ty, lanes) = (self.out.ty(affine.base), self.tile.lanes);
        if affine.pattern == Pattern::FLAT {
            let scalar = self.first(affine);
            return self.out.splat(scalar, lanes);
        }
        // Half the registers, and what uses it can often stay narrow too.
        let is_narrow = ty == Type::I64 && self.range(affine).is_some_and(|range| range.fits(Type::I32));
        let base = if is_narrow { self.out.cast(Cast::Truncate, affine.base, Type::I32) } else { affine.base };
        let (spread, offsets) = (self.out.splat(base, lanes), self.offsets_of(affine));
        let offsets = offsets[..lanes.into()].iter().map(|&offset| offset as u64);
        let offsets = self.out.lane_constants(self.out.ty(spread).as_int(), offsets);
        if ty == Type::PTR {
            return self.out.ptr_add(spread, offsets);
        }
        let sum = self.out.binary(Binary::Add, spread, offsets);
        self.out.resize(Cast::SignExtend, sum, ty.scalar)
    }

    /// The range of all lanes, if the base's facts show that none wraps.
    pub(super) fn range(&self, affine: Affine) -> Option<Facts> {
        let (base, (least, greatest)) = (self.out.facts(affine.base), span(&self.patterns[affine.pattern]));
        let min = base.min.checked_add(affine.offset)?.checked_add(least)?;
        let max = base.max.checked_add(affine.offset)?.checked_add(greatest)?;
        Some(Facts::between(min, max)).filter(|range| range.fits(self.out.ty(affine.base)))
    }

    /// The same value in a form whose sums don't wrap in any active lane. `facts` hold for the active lanes.
    pub(super) fn unwrapped(&mut self, affine: Affine, facts: Facts) -> Option<Affine> {
        let ty = self.out.ty(affine.base);
        let fits_without = |(least, greatest): (i64, i64)| {
            let (min, max) = (facts.min.checked_sub(greatest), facts.max.checked_sub(least));
            min.zip(max).is_some_and(|(min, max)| Facts::between(min, max).fits(ty))
        };
        let is_first_right = fits_without(span(&self.patterns[affine.pattern]));
        if self.range(affine).is_some() || is_first_right && fits_without(span(&self.offsets_of(affine))) {
            return Some(affine);
        }
        is_first_right.then(|| Affine { base: self.first(affine), offset: 0, ..affine })
    }

    /// A vector that can be stored or permuted, as a mask can't.
    pub(super) fn storable(&mut self, shape: Shape) -> Value {
        let vector = self.vector(shape);
        self.out.cast(Cast::SignExtend, vector, crate::scratch::saved_type(self.out.ty(vector)))
    }

    /// Undoes [`Emitter::storable`], for a vector or one of its lanes.
    pub(super) fn restored(&mut self, stored: Value, ty: Type) -> Shape {
        let value = if ty.is_bool() { self.out.compare_with(Compare::SLt, stored, 0) } else { stored };
        self.shape_of(value)
    }
}
