//! Finds the bounds checks, clamps and wrap-arounds that come out the same way for most of a range.
//!
//! Each gives *edges*: linear inequalities in the ids. In a tile where all edges hold, the outcomes are known, so it
//! needs no masks and its neighbours in the range are its neighbours in memory.

use cranecl_ir::{Binary, Compare, Op, Query, Statement, Value};
use cranecl_opt::{Linear, evaluate};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Kernel;
use crate::block;
use crate::specialise::word_of;

#[derive(Default)]
pub(crate) struct Interior {
    pub edges: Vec<Edge>,
    pub outcomes: FxHashMap<Value, Outcome>,
}

/// `constant + Σ factor * term >= 0`. A term is an id or is the same for the whole launch, and fits 32 bits.
#[derive(Clone, Debug)]
pub(crate) struct Edge {
    pub terms: SmallVec<[(Value, i64); 3]>,
    pub constant: i64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Outcome {
    Truth(bool),
    Operand(Value),
    /// The difference of the operands.
    Difference(Value, Value),
}

impl Interior {
    const MAX_EDGES: usize = 24;

    pub fn new(kernel: &Kernel) -> Interior {
        let function = &kernel.function;
        let mut finder = Finder { kernel, invariant: EntitySet::new(), interior: Interior::default() };
        function.parameters.iter().for_each(|&parameter| _ = finder.invariant.insert(parameter));
        Statement::walk(&function.body, &mut |statement| {
            let &Statement::Instruction(value) = statement else { return };
            let op = function.op(value);
            if op.is_pure() && op.operands().iter().all(|&operand| finder.is_invariant(operand)) {
                finder.invariant.insert(value);
            } else if let Some((outcome, edges)) = kernel.is_live(value).then(|| finder.outcome(op)).flatten() {
                finder.interior.add(value, outcome, edges);
            }
        });
        finder.interior
    }

    /// The operand that an instruction comes to.
    pub fn chosen(&self, op: Op, value: Value) -> Option<Value> {
        match (op, self.outcomes.get(if let Op::Select(condition, ..) = &op { condition } else { &value })?) {
            (Op::Select(_, a, b), &Outcome::Truth(truth)) => Some(if truth { a } else { b }),
            (_, &Outcome::Operand(operand)) => Some(operand),
            _ => None,
        }
    }

    fn add(&mut self, value: Value, outcome: Outcome, edges: Vec<Edge>) {
        for edge in edges.into_iter().filter(|edge| !edge.terms.is_empty()) {
            match self.edges.iter().position(|known| known.terms == edge.terms) {
                Some(known) => self.edges[known].constant = self.edges[known].constant.min(edge.constant),
                None if self.edges.len() < Interior::MAX_EDGES => self.edges.push(edge),
                None => return,
            }
        }
        self.outcomes.insert(value, outcome);
    }
}

struct Finder<'a> {
    kernel: &'a Kernel<'a>,
    invariant: EntitySet<Value>,
    interior: Interior,
}

impl Finder<'_> {
    /// Other terms, such as a small loop's counter, count by their worst case.
    const MAX_SLACK: i64 = 256;
    const MAX_SUMS: usize = 12;

    fn is_invariant(&self, value: Value) -> bool {
        match self.kernel.function.op(value) {
            Op::Const(_) => true,
            Op::Query(query) => word_of(query).is_some(),
            _ => self.invariant.contains(value),
        }
    }

    fn outcome(&self, op: Op) -> Option<(Outcome, Vec<Edge>)> {
        use Binary::*;
        let (Op::Compare(_, a, b) | Op::Binary(SMin | SMax | UMin | UMax | SRem | URem | And, a, b)) = op else {
            return None;
        };
        self.kernel.function.ty(a).is_int().then_some(())?;
        // Each is `a - factor * b` being at least, or at most, a constant.
        let above = |factor: i64, least: i64| self.edge(&[(a, 1), (b, -factor)], -least);
        let below = |factor: i64, most: i64| self.edge(&[(a, -1), (b, factor)], most);
        let one = |outcome, edge: Option<Edge>| edge.map(|edge| (outcome, vec![edge]));
        let either = |less, gap, greater| one(less, below(1, gap)).or_else(|| one(greater, above(1, gap + 1)));
        let (mut found, is_unsigned) = match op {
            Op::Compare(op @ (Compare::Eq | Compare::Ne), ..) => {
                let differ = Outcome::Truth(op == Compare::Ne);
                (one(differ, below(1, -1).or_else(|| above(1, 1)))?, false)
            }
            Op::Compare(op, ..) => {
                let gap = if matches!(op, Compare::SLt | Compare::ULt) { -1 } else { 0 };
                (either(Outcome::Truth(true), gap, Outcome::Truth(false))?, matches!(op, Compare::ULt | Compare::ULe))
            }
            Op::Binary(op @ (SMin | UMin), ..) => (either(Outcome::Operand(a), 0, Outcome::Operand(b))?, op == UMin),
            Op::Binary(op @ (SMax | UMax), ..) => (either(Outcome::Operand(b), 0, Outcome::Operand(a))?, op == UMax),
            Op::Binary(And, ..) => {
                self.kernel.function.as_constant(b).filter(|mask| mask.wrapping_add(1).is_power_of_two())?;
                (one(Outcome::Operand(a), below(1, 0))?, true)
            }
            _ => {
                let once = || Some((Outcome::Difference(a, b), vec![above(1, 0)?, below(2, -1)?]));
                (one(Outcome::Operand(a), below(1, -1)).or_else(once)?, true)
            }
        };
        for side in [a, b].into_iter().filter(|&side| is_unsigned && !self.kernel.facts(side).is_natural()) {
            found.1.push(self.edge(&[(side, 1)], 0)?);
        }
        let has_id = |edge: &Edge| edge.terms.iter().any(|term| !self.is_invariant(term.0));
        (found.1[0].terms.is_empty() || has_id(&found.1[0])).then_some(found)
    }

    /// The inequality `constant + Σ factor * value >= 0`, if most of the sample's range satisfies it.
    fn edge(&self, values: &[(Value, i64)], constant: i64) -> Option<Edge> {
        let kernel = self.kernel;
        let mut edge = Edge { terms: SmallVec::new(), constant };
        let is_modest = |number: i64| number.unsigned_abs() < 1 << 28;
        let (mut pending, mut others) = (values.to_vec(), SmallVec::<[(Value, i64); 4]>::new());
        for _ in 0..Finder::MAX_SUMS {
            let Some((value, scale)) = pending.pop() else { break };
            let (sum, _) = Linear::of(&kernel.function, &kernel.facts, value, 64, &|it| !self.is_invariant(it));
            edge.constant += scale.checked_mul(sum.constant).filter(|constant| constant.unsigned_abs() < 1 << 40)?;
            for (term, factor) in sum.terms {
                let factor = scale.checked_mul(factor).filter(|&it| is_modest(it))?;
                match (self.interior.chosen(kernel.function.op(term), term), others.iter_mut().find(|it| it.0 == term))
                {
                    (Some(operand), _) => pending.push((operand, factor)),
                    (None, Some(known)) => known.1 = Some(known.1 + factor).filter(|&it| is_modest(it))?,
                    (None, None) => others.push((term, factor)),
                }
            }
        }
        (pending.is_empty() && others.len() <= 6).then_some(())?;
        // A long term could make one side wrap, also if it cancels.
        others.iter().all(|it| kernel.facts(it.0).magnitude() <= 1 << 32).then_some(())?;
        for (term, factor) in others.into_iter().filter(|term| term.1 != 0) {
            let facts = kernel.facts(term);
            if self.is_invariant(term) || matches!(kernel.function.op(term), Op::Query(_)) {
                edge.terms.push((term, factor));
            } else {
                (facts.max - facts.min <= Finder::MAX_SLACK).then_some(())?;
                edge.constant += (factor * facts.min).min(factor * facts.max);
            }
        }
        edge.terms.sort_unstable();
        let least = edge.terms.iter().map(|&(term, factor)| Some(factor * self.sample(term, factor > 0, 8)?));
        (least.sum::<Option<i64>>()? + edge.constant >= 0).then_some(edge)
    }

    /// A term's value in the sample launch. For an id, that is near the low or the high end of its range.
    fn sample(&self, term: Value, is_low: bool, depth: u32) -> Option<i64> {
        let (function, request) = (&self.kernel.function, self.kernel.request);
        let near_end = |extent: u64| if is_low { extent / 8 } else { extent - 1 - extent / 8 };
        let bits = match function.op(term) {
            Op::Const(bits) => bits,
            Op::Query(Query::LocalId(axis)) if self.kernel.group.is_merged => {
                near_end(self.kernel.group.typical[usize::from(axis)])
            }
            Op::Query(Query::LocalId(axis)) => u64::from(!is_low) * (self.kernel.group.typical[usize::from(axis)] - 1),
            Op::Query(Query::GroupId(axis)) => near_end(request.sample[block::GROUPS + usize::from(axis)]),
            Op::Query(query) => request.sample[word_of(query)?],
            Op::Bound => request.sample[block::PARAMETERS + function.parameters.iter().position(|&it| it == term)?],
            op => {
                let bits = |it: Value| {
                    Some((it, self.sample(it, is_low, depth.checked_sub(1)?)? as u64 & function.ty(it).ones()))
                };
                let operands: SmallVec<[(Value, u64); 4]> =
                    op.operands().into_iter().map(bits).collect::<Option<_>>()?;
                let operand =
                    |value| (function.ty(value), operands.iter().find(|it| it.0 == value).map_or(0, |it| it.1));
                evaluate(op, function.ty(term), request.target, operand)?
            }
        };
        Some(function.ty(term).signed(bits))
    }
}
