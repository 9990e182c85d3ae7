//! Pure instructions. Integers stay affine for as long as they can, since that is what makes accesses contiguous.

use cranecl_ir::{Binary, Cast, Compare, Op, Type, Unary, Value};
use cranecl_opt::{Facts, evaluate};
use smallvec::SmallVec;

use super::Emitter;
use super::shape::{Affine, Offsets, Pattern, Shape, span};
use crate::analysis::Outcome;

impl Emitter<'_> {
    pub(super) fn pure(&mut self, value: Value) {
        let (mut op, ty) = (self.source.op(value), self.source.ty(value));
        match self.plan.interior.outcomes.get(&value).filter(|_| self.is_interior) {
            Some(&Outcome::Truth(truth)) => {
                let constant = self.out.constant(ty, truth.into());
                return self.define_common(value, self.lift(constant));
            }
            Some(&Outcome::Operand(operand)) => return self.define_each(value, |this, part| this.shape(operand, part)),
            Some(&Outcome::Difference(a, b)) => op = Op::Binary(Binary::Sub, a, b),
            None => {}
        }
        let operands = op.operands();
        let compute = |this: &mut Self, part| {
            let shapes: SmallVec<[Shape; 3]> = operands.iter().map(|&operand| this.shape(operand, part)).collect();
            let facts = |index: usize| this.kernel.facts(operands[index.min(operands.len() - 1)]);
            this.compute(op, ty, &shapes, [facts(0), facts(1)])
        };
        // Every operand must get its entry, so this doesn't stop at the first that differs.
        if operands.iter().filter(|&&operand| !self.entry(operand).is_common).count() == 0 {
            let shape = compute(self, self.active.parts[0]);
            self.define_common(value, shape);
        } else {
            self.define_each(value, compute);
        }
    }

    /// `op` gives the operation, and `shapes` its operands. `facts` hold for the first two, in the active lanes.
    pub(super) fn compute(&mut self, op: Op, ty: Type, shapes: &[Shape], facts: [Facts; 2]) -> Shape {
        if let Some(shape) = self.keep_affine(op, ty, shapes, facts) {
            return shape;
        }
        let are_scalar = shapes.iter().all(|shape| shape.is_scalar());
        let mut shapes = shapes.iter().copied().enumerate();
        let op = op.map_operands(|_| match shapes.next().expect("each operand has a shape") {
            (index, shape) if are_scalar || index == 0 && shape.is_scalar() && matches!(op, Op::Select(..)) => {
                self.scalar(shape)
            }
            (_, shape) => self.vector(shape),
        });
        let value = self.out.emit(op, ty.with_lanes(if are_scalar { 1 } else { self.tile.lanes }));
        self.shape_of(value)
    }

    pub(super) fn combine(&mut self, op: Binary, a: Shape, b: Shape) -> Shape {
        let ty = self.type_of(a);
        self.compute(Op::Binary(op, self.block, self.block), ty, &[a, b], [Facts::any(ty); 2])
    }

    pub(super) fn choose(&mut self, condition: Shape, a: Shape, b: Shape) -> Shape {
        let ty = self.type_of(a);
        self.compute(Op::Select(self.block, self.block, self.block), ty, &[condition, a, b], [Facts::any(ty); 2])
    }

    /// An integer or a pointer, plus a scalar.
    pub(super) fn advanced(&mut self, start: Shape, advance: Value) -> Shape {
        let (ty, advance) = (self.type_of(start), self.lift(advance));
        let op = if ty == Type::PTR {
            Op::PtrAdd(self.block, self.block)
        } else {
            Op::Binary(Binary::Add, self.block, self.block)
        };
        self.compute(op, ty, &[start, advance], [Facts::any(ty); 2])
    }

    fn keep_affine(&mut self, op: Op, ty: Type, shapes: &[Shape], facts: [Facts; 2]) -> Option<Shape> {
        if let (Op::Select(..), &[condition, a, b]) = (op, shapes) {
            return self.affine_selection(condition, a, b);
        }
        let operand = self.type_of(shapes[0]);
        let (&Shape::Affine(a), &Shape::Affine(b)) = (shapes.first()?, shapes.last()?) else { return None };
        if !operand.is_int() && !matches!(op, Op::PtrAdd(..))
            || self.out.is_constant(a.base) && self.out.is_constant(b.base)
        {
            return None;
        }
        let (a, b) = (self.without_constant_base(a), self.without_constant_base(b));
        let are_scalar = a.pattern == Pattern::FLAT && b.pattern == Pattern::FLAT;
        let (x, y) = (self.offsets_of(a), self.offsets_of(b));
        let zip = |f: fn(i64, i64) -> i64| -> Offsets { std::array::from_fn(|lane| f(x[lane], y[lane])) };
        let constant = (b.pattern == Pattern::FLAT && self.out.is_constant(b.base)).then_some(b.offset);
        let is_hash = |it: &Affine| it.offset != 0 && self.out.ty(it.base).is_int() && !self.out.is_index(it.base);
        let adds_constant = constant.is_some() && matches!(op, Op::Binary(Binary::Add, ..));
        if are_scalar && !adds_constant && [a, b].iter().any(is_hash) {
            return None;
        }
        let (base, offsets) = match op {
            Op::PtrAdd(..) => (self.out.ptr_add(a.base, b.base), zip(i64::wrapping_add)),
            Op::Binary(Binary::Add, ..) => (self.out.binary(Binary::Add, a.base, b.base), zip(i64::wrapping_add)),
            Op::Binary(Binary::Sub, ..) => (self.out.binary(Binary::Sub, a.base, b.base), zip(i64::wrapping_sub)),
            Op::Binary(Binary::Mul, ..) if constant.is_some() => {
                (self.out.binary_with(Binary::Mul, a.base, b.offset), zip(i64::wrapping_mul))
            }
            Op::Binary(Binary::Shl, ..) if constant.is_some() => {
                let count = b.offset & i64::from(ty.lane_bits() - 1);
                (self.out.binary_with(Binary::Shl, a.base, count), x.map(|offset| offset << count))
            }
            Op::Unary(Unary::Neg, _) => (self.out.unary(Unary::Neg, a.base), x.map(i64::wrapping_neg)),
            Op::Unary(Unary::Not, _) => (self.out.not(a.base), x.map(i64::wrapping_neg)),
            Op::Cast(Cast::Truncate, _) => (self.out.cast(Cast::Truncate, a.base, ty), x),
            Op::Cast(op @ (Cast::SignExtend | Cast::ZeroExtend), _) => {
                let is_natural = facts[0].is_natural() || self.range(a).is_some_and(Facts::is_natural);
                let exact = self.unwrapped(a, facts[0]).filter(|_| op == Cast::SignExtend || is_natural)?;
                (self.out.cast(Cast::SignExtend, exact.base, ty), self.offsets_of(exact))
            }
            _ if are_scalar => return None,
            Op::Binary(op, ..) => self.by_halves(op, a, b)?,
            Op::Compare(op, ..) => return self.affine_comparison(op, a, b, facts),
            _ => return None,
        };
        Some(self.affine(base, offsets))
    }

    /// How many low bits differ between the lanes, if adding the offsets to the base never carries out of them.
    fn lane_bits(&self, affines: [Affine; 2]) -> Option<u32> {
        let bits = |affine: Affine| {
            let (least, greatest) = span(&self.offsets_of(affine));
            64 - (least ^ greatest).leading_zeros()
        };
        let count = bits(affines[0]).max(bits(affines[1]));
        let is_clear = |affine: &Affine| u32::from(self.out.facts(affine.base).zeros) >= count;
        (count < self.out.ty(affines[0].base).lane_bits() - 1 && affines.iter().all(is_clear)).then_some(count)
    }

    /// The bits that all lanes share, and each lane's low bits.
    fn halves(&mut self, affine: Affine, bits: u32) -> (Value, Offsets) {
        let low = (1 << bits) - 1;
        (self.first(Affine { offset: affine.offset & !low, ..affine }), self.offsets_of(affine).map(|it| it & low))
    }

    /// An operation that treats the shared high bits and the lanes' low bits apart.
    fn by_halves(&mut self, op: Binary, a: Affine, b: Affine) -> Option<(Value, Offsets)> {
        use Binary::*;
        let ty = self.out.ty(a.base);
        if matches!(op, And | Or | Xor) {
            let bits = self.lane_bits([a, b])?;
            let ((high_a, x), (high_b, y)) = (self.halves(a, bits), self.halves(b, bits));
            let low = |lane: usize| {
                if op == And {
                    x[lane] & y[lane]
                } else if op == Or {
                    x[lane] | y[lane]
                } else {
                    x[lane] ^ y[lane]
                }
            };
            return Some((self.out.binary(op, high_a, high_b), std::array::from_fn(low)));
        }
        let bits = self.lane_bits([a, a]).filter(|_| b.pattern == Pattern::FLAT)?;
        let ((high, low), second) = (self.halves(a, bits), self.first(b));
        let divisor = self.out.facts(second);
        let low = match op {
            UShr | SShr => {
                let count = self.out.as_int(second)? & i64::from(ty.lane_bits() - 1);
                low.map(|offset| offset >> count)
            }
            UDiv | URem if divisor.min > 0 && u32::from(divisor.zeros) >= bits => {
                low.map(|it| if op == UDiv { 0 } else { it })
            }
            _ => return None,
        };
        Some((self.out.binary(op, high, second), low))
    }

    fn affine_comparison(&mut self, op: Compare, a: Affine, b: Affine, facts: [Facts; 2]) -> Option<Shape> {
        use Compare::*;
        let ty = self.out.ty(a.base);
        let is_ordered = matches!(op, SLt | SLe) || facts.iter().all(|facts| facts.is_natural());
        let exact = match op {
            _ if a.base != b.base && a.pattern != b.pattern => None,
            Eq | Ne => Some((a, b)),
            _ => self.unwrapped(a, facts[0]).zip(self.unwrapped(b, facts[1])).filter(|_| is_ordered),
        };
        let signed = if op == ULt {
            SLt
        } else if op == ULe {
            SLe
        } else {
            op
        };
        let result = match exact {
            Some((a, b)) if a.base == b.base => {
                let (x, y, target) = (self.offsets_of(a), self.offsets_of(b), self.kernel.request.target);
                let wide = if matches!(op, Eq | Ne) { ty } else { Type::I64 };
                let test = Op::Compare(signed, self.block, self.scratch);
                let lane = |lane: usize| {
                    let operand = |it| (wide, if it == self.block { x[lane] } else { y[lane] } as u64 & wide.ones());
                    evaluate(test, Type::BOOL, target, operand)
                };
                let lanes: SmallVec<[u64; 16]> = (0..self.tile.lanes.into()).map(lane).collect::<Option<_>>()?;
                self.out.lane_constants(Type::BOOL.with_lanes(self.tile.lanes), lanes)
            }
            Some((a, b)) if a.pattern == b.pattern => {
                let (a, b) = (self.first(a), self.first(b));
                self.out.compare(signed, a, b)
            }
            _ => self.compare_high_halves(op, a, b)?,
        };
        Some(self.shape_of(result))
    }

    /// A vector that lies within one aligned block is wholly on one side of a bound between blocks.
    fn compare_high_halves(&mut self, op: Compare, a: Affine, b: Affine) -> Option<Value> {
        let is_left = b.pattern == Pattern::FLAT;
        let (lanes, bound) = if is_left { (a, b) } else { (b, a) };
        let bits = self.lane_bits([lanes, lanes]).filter(|_| bound.pattern == Pattern::FLAT)?;
        let cuts_before = match op {
            Compare::SLt | Compare::ULt => is_left,
            Compare::SLe | Compare::ULe => !is_left,
            _ => return None,
        };
        let cut = bound.offset.wrapping_add((!cuts_before).into());
        (u32::from(self.out.facts(bound.base).zeros).min(cut.trailing_zeros()) >= bits).then(|| {
            let (high, bound) = (self.halves(lanes, bits).0, self.first(bound));
            if is_left { self.out.compare(op, high, bound) } else { self.out.compare(op, bound, high) }
        })
    }

    fn affine_selection(&mut self, condition: Shape, a: Shape, b: Shape) -> Option<Shape> {
        let is_undefined =
            |shape| matches!(shape, Shape::Affine(Affine { base, .. }) if self.out.op(base) == Op::Undef);
        if a == b || is_undefined(a) || is_undefined(b) {
            return Some(if is_undefined(a) { b } else { a });
        }
        let scalar = condition.is_scalar().then(|| self.scalar(condition));
        if let Some(truth) = scalar.and_then(|scalar| self.out.truth(scalar)) {
            return Some(if truth { a } else { b });
        }
        let (Shape::Affine(a), Shape::Affine(b)) = (a, b) else { return None };
        match (condition, scalar) {
            (_, Some(scalar)) if a.pattern == b.pattern && a.pattern != Pattern::FLAT => {
                let (first, second) = (self.first(a), self.first(b));
                let base = self.out.select(scalar, first, second);
                Some(self.affine(base, self.patterns[a.pattern]))
            }
            (Shape::Vector(mask), _) if a.base == b.base && self.out.is_constant(mask) => {
                let (x, y) = (self.offsets_of(a), self.offsets_of(b));
                let offsets =
                    self.offsets(
                        |this, lane| if this.out.constant_lane(mask, lane) == Some(0) { y[lane] } else { x[lane] },
                    );
                Some(self.affine(a.base, offsets))
            }
            _ => None,
        }
    }
}
