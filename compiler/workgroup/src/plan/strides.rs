//! Guesses how far apart neighbouring work-items' accesses lie, and what they cost.

use super::cost::Costs;
use super::weights::visit_weighted;
use crate::analysis::{Address, Axes, Outcome, data_access, pointer_of};
use cranecl_ir::{Binary, Op, Query, Value};
use rustc_hash::FxHashMap;

/// How a number changes from one work-item to the next along a dimension.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stride {
    Constant(i64),
    /// In a way that is known when the code is made.
    Pattern,
    Irregular,
}

pub(super) struct Strides<'a> {
    costs: &'a Costs<'a>,
    axis: usize,
    known: FxHashMap<Value, Stride>,
}

impl<'a> Strides<'a> {
    pub fn new(costs: &'a Costs<'a>, axis: usize) -> Strides<'a> {
        Strides { costs, axis, known: FxHashMap::default() }
    }

    /// Whether lanes that lie far apart each walk along a row in some loop, a few elements at a time. If so, whether
    /// their rows are evenly spaced.
    pub fn walks_rows(mut self) -> Option<bool> {
        let Costs { kernel, counters, .. } = self.costs;
        let advance =
            |&(term, factor): &(Value, i64)| kernel.facts(counters.get(&term)?.1).as_constant()?.checked_mul(factor);
        let (function, mut found) = (&kernel.function, None);
        visit_weighted(kernel, &function.body, 1.0, &mut |statement, weight| {
            let Some((pointer, data)) = data_access(function, statement).filter(|_| weight >= 4.0) else { return };
            let (address, row) = (kernel.address(pointer), 1..(16 * i64::from(function.ty(data).bytes())).min(64));
            if !matches!(function.op(address.root), Op::Slot(_))
                && address.sum.terms.iter().filter_map(advance).any(|it| row.contains(&it))
            {
                found = found.max(match self.of_sum(Stride::Constant(0), address) {
                    Stride::Constant(-32..=32) | Stride::Pattern => None,
                    stride => Some(stride != Stride::Irregular),
                });
            }
        });
        found
    }

    pub fn access_cycles(&mut self, instruction: Value, op: Op, lanes: f32) -> f32 {
        let (kernel, function) = (self.costs.kernel, &self.costs.kernel.function);
        let Some(address) = pointer_of(op).map(|pointer| kernel.address(pointer)) else { return 0.0 };
        let data = if let Op::Store { value, .. } = op { value } else { instruction };
        let bytes = i64::from(function.ty(data).bytes());
        let root = match function.op(address.root) {
            Op::Slot(slot) if kernel.objects.element_bytes(slot).is_some() => Stride::Constant(bytes),
            Op::Slot(slot) => Stride::Constant(function.slots[slot].size as i64),
            _ => self.of(address.root),
        };
        let stride = self.of_sum(root, address);
        let family = kernel.siblings.of(&instruction).len() as f32;
        let apart = lanes * if data == instruction { 1.2 } else { 1.6 };
        let is_table = || data == instruction && kernel.table(address.root, function.ty(data), lanes as u8).is_some();
        match stride {
            Stride::Constant(0) => 1.5,
            Stride::Constant(stride) if stride == bytes => 1.0,
            Stride::Constant(stride) => {
                (1.0 + 1.5 * (stride.unsigned_abs() as f32 / bytes as f32).min(lanes) / family).min(apart)
            }
            Stride::Pattern => 3.0,
            Stride::Irregular if is_table() => 4.0,
            Stride::Irregular => apart / family.min(2.0),
        }
    }

    fn of_sum(&mut self, root: Stride, address: &Address) -> Stride {
        address.sum.terms.iter().fold(root, |sum, &(term, factor)| sum.plus(self.of(term).times(factor)))
    }

    fn of(&mut self, value: Value) -> Stride {
        use Binary::*;
        let (kernel, function) = (self.costs.kernel, &self.costs.kernel.function);
        if !kernel.variation.along(value, Axes::only(self.axis)) {
            return Stride::Constant(0);
        } else if let Some(&known) = self.known.get(&value) {
            return known;
        }
        if let Some(operand) = self.costs.interior.chosen(function.op(value), value) {
            return self.of(operand);
        }
        let constant = |value| kernel.facts(value).as_constant();
        let stride = match (function.op(value), self.costs.interior.outcomes.get(&value)) {
            (_, Some(&Outcome::Difference(a, _))) => self.of(a),
            (Op::Query(Query::LocalId(_)), _) => Stride::Constant(1),
            (Op::Bound, _) => match self.costs.counters.get(&value) {
                Some(&(initial, step)) if !kernel.variation.along(step, Axes::only(self.axis)) => self.of(initial),
                _ => Stride::Irregular,
            },
            (Op::Cast(_, a), _) if function.ty(a).is_int() => self.of(a),
            (Op::Binary(Add, a, b) | Op::PtrAdd(a, b), _) => self.of(a).plus(self.of(b)),
            (Op::Binary(Sub, a, b), _) => self.of(a).plus(self.of(b).times(-1)),
            (Op::Binary(op, a, b), _) => match (op, constant(b)) {
                (Mul, Some(factor)) => self.of(a).times(factor),
                (Shl, Some(count)) => self.of(a).times(1 << (count & 63)),
                (And | Or | Xor | UShr | SShr | UDiv | URem, Some(_)) => self.of(a).plus(Stride::Pattern),
                _ => Stride::Irregular,
            },
            (Op::Select(condition, a, b), _)
                if self.of(condition) == Stride::Constant(0) && self.of(a) == self.of(b) =>
            {
                self.of(a)
            }
            _ => Stride::Irregular,
        };
        self.known.insert(value, stride);
        stride
    }
}

impl Stride {
    fn plus(self, other: Stride) -> Stride {
        match (self, other) {
            (Stride::Constant(a), Stride::Constant(b)) => Stride::Constant(a.wrapping_add(b)),
            (Stride::Irregular, _) | (_, Stride::Irregular) => Stride::Irregular,
            _ => Stride::Pattern,
        }
    }

    fn times(self, factor: i64) -> Stride {
        if let Stride::Constant(stride) = self { Stride::Constant(stride.wrapping_mul(factor)) } else { self }
    }
}
