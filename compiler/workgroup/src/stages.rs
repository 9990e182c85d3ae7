//! Cuts a kernel at its barriers, so that each piece can run as a loop over the work-items.
//!
//! Before: `a = x[i]; barrier(); y[i] = a;`
//! After:  `for i { saved[i] = x[i]; }  for i { y[i] = saved[i]; }`
//!
//! Expects all control flow around barriers to be uniform; it runs once for the group. A value that outlives its
//! *segment* is kept once if it is uniform, computed again if that is cheap, and otherwise saved for each work-item.

use cranecl_ir::{If, Loop, Op, Statement, Value};
use cranecl_opt::step_of;
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::analysis::Kernel;
use crate::predicate::has_barrier;

pub(crate) struct Stages<'a> {
    pub all: Vec<Stage>,
    pub segments: Vec<Segment<'a>>,
    pub branches: Vec<&'a If>,
    pub cycles: Vec<&'a Loop>,
    /// In the order in which they were found.
    pub saved: Vec<Value>,
    /// Carried values that vary, but all advance by the same step: their initial value, and that step.
    pub advancing: FxHashMap<Value, (Value, Value)>,
}

/// The numbers are places in the lists of [`Stages`].
pub(crate) enum Stage {
    Segment(usize),
    If(usize, [Vec<Stage>; 2]),
    Loop(usize, Vec<Stage>),
}

/// Code without a barrier.
pub(crate) struct Segment<'a> {
    pub statements: &'a [Statement],
    /// Saved values that take the value of another at the end.
    pub copies: Vec<(Value, Value)>,
    /// Uniform values that are needed later.
    pub exports: Vec<Value>,
    /// The vote that ends it, and its operand.
    pub vote: Option<(Value, Value)>,
    /// Whether running it would change nothing.
    pub is_idle: bool,
}

pub(crate) fn cut<'a>(kernel: &'a Kernel) -> Stages<'a> {
    let stages = Stages {
        all: Vec::new(),
        segments: Vec::new(),
        branches: Vec::new(),
        cycles: Vec::new(),
        saved: Vec::new(),
        advancing: FxHashMap::default(),
    };
    let mut cutter =
        Cutter { kernel, stages, homes: SecondaryMap::new(), costs: SecondaryMap::new(), settled: EntitySet::new() };
    let all = if kernel.request.survey.has_barrier {
        cutter.list(&kernel.function.body, &[])
    } else {
        cutter.segment(&kernel.function.body, &[], None).into_iter().collect()
    };
    Stages { all, ..cutter.stages }
}

struct Cutter<'a> {
    kernel: &'a Kernel<'a>,
    stages: Stages<'a>,
    /// The segment that defines a value.
    homes: SecondaryMap<Value, Option<usize>>,
    /// How many vector instructions compute a value from ids and uniform values.
    costs: SecondaryMap<Value, Option<u32>>,
    /// What is known to be available outside its segment.
    settled: EntitySet<Value>,
}

impl<'a> Cutter<'a> {
    const MAX_RECOMPUTED: u32 = 12;

    /// `outputs` pairs bound values with what they take when the list ends.
    fn list(&mut self, statements: &'a [Statement], outputs: &[(&[Value], &[Value])]) -> Vec<Stage> {
        let (mut stages, mut start) = (Vec::new(), 0);
        for (index, statement) in statements.iter().enumerate() {
            if !has_barrier(&self.kernel.function, statement) {
                continue;
            }
            let before = &statements[std::mem::replace(&mut start, index + 1)..index];
            match statement {
                Statement::If(branch) => {
                    stages.extend(self.segment(before, &[], None));
                    self.keep(branch.condition);
                    self.save_varying(&branch.results);
                    let arms = [&branch.then, &branch.otherwise]
                        .map(|it| self.list(&it.body, &[(&branch.results, &it.yields)]));
                    stages.push(Stage::If(self.stages.branches.len(), arms));
                    self.stages.branches.push(branch);
                }
                Statement::Loop(cycle) => {
                    self.find_advancing(cycle);
                    stages.extend(self.segment(before, &[(&cycle.carried, &cycle.initial)], None));
                    self.save_varying(&cycle.carried);
                    self.save_varying(&cycle.results);
                    let body = self.list(&cycle.body, &[(&cycle.carried, &cycle.next), (&cycle.results, &cycle.exits)]);
                    self.keep(cycle.repeat);
                    stages.push(Stage::Loop(self.stages.cycles.len(), body));
                    self.stages.cycles.push(cycle);
                }
                Statement::Instruction(value) => {
                    let vote = if let Op::Vote(operand) = self.kernel.function.op(*value) {
                        Some((*value, operand))
                    } else {
                        None
                    };
                    stages.extend(self.segment(before, &[], vote));
                }
                Statement::Call(_) => {}
            }
        }
        stages.extend(self.segment(&statements[start..], outputs, None));
        stages
    }

    fn find_advancing(&mut self, cycle: &Loop) {
        let kernel = self.kernel;
        for (index, &carried) in cycle.carried.iter().enumerate() {
            let step = step_of(&kernel.function, cycle, index).filter(|&step| kernel.variation.is_uniform(step));
            if let Some(step) = step.filter(|_| kernel.is_live(carried) && !kernel.variation.is_uniform(carried)) {
                self.stages.advancing.insert(carried, (cycle.initial[index], step));
            }
        }
    }

    fn save_varying(&mut self, bound: &[Value]) {
        for &value in bound.iter().filter(|&&it| self.kernel.is_live(it) && !self.kernel.variation.is_uniform(it)) {
            match self.stages.advancing.get(&value) {
                Some(&(initial, _)) => self.costs[value] = Some(self.cost(initial).min(1) + 1),
                None => self.stages.saved.push(value),
            }
        }
    }

    fn segment(
        &mut self,
        statements: &'a [Statement],
        outputs: &[(&[Value], &[Value])],
        vote: Option<(Value, Value)>,
    ) -> Option<Stage> {
        let (kernel, number) = (self.kernel, self.stages.segments.len());
        let is_pure =
            |it: &Statement| matches!(it, Statement::Instruction(value) if kernel.function.op(*value).is_pure());
        let is_idle = vote.is_none() && statements.iter().all(is_pure);
        self.stages.segments.push(Segment { statements, copies: Vec::new(), exports: Vec::new(), vote, is_idle });
        if !kernel.request.survey.has_barrier {
            return Some(Stage::Segment(number));
        }
        for statement in statements {
            for &value in statement.results() {
                self.homes[value] = Some(number);
                let operands = || kernel.function.op(value).operands().into_iter().map(|it| self.cost(it));
                self.costs[value] = is_pure(statement).then(|| operands().fold(1, u32::saturating_add));
            }
        }
        let mut used = kernel.free_values(statements);
        used.extend(vote.map(|vote| vote.1));
        let pairs = outputs.iter().flat_map(|(bound, sources)| bound.iter().copied().zip(sources.iter().copied()));
        for (bound, source) in pairs.filter(|pair| kernel.is_live(pair.0)) {
            match self.stages.advancing.get(&bound) {
                Some(&(initial, step)) => self.keep(if source == initial { initial } else { step }),
                None if kernel.variation.is_uniform(bound) => self.keep(source),
                None if kernel.function.op(source) == Op::Undef => {}
                None => {
                    let segment = &mut self.stages.segments[number];
                    segment.copies.push((bound, source));
                    segment.is_idle = false;
                    used.push(source);
                }
            }
        }
        used.retain(|&value| self.homes[value] != Some(number));
        used.into_iter().for_each(|value| self.keep(value));
        Some(Stage::Segment(number))
    }

    fn cost(&self, value: Value) -> u32 {
        let is_free = self.kernel.variation.is_uniform(value) || self.kernel.function.op(value).is_floating();
        if is_free { 0 } else { self.costs[value].unwrap_or(u32::MAX) }
    }

    /// Makes a value available outside its segment.
    fn keep(&mut self, value: Value) {
        let (Some(home), op) = (self.homes[value], self.kernel.function.op(value)) else { return };
        if !self.settled.insert(value) {
            return;
        }
        if op.is_pure() && self.cost(value) <= Cutter::MAX_RECOMPUTED {
            return op.operands().into_iter().for_each(|operand| self.keep(operand));
        }
        let segment = &mut self.stages.segments[home];
        segment.is_idle = false;
        if self.kernel.variation.is_uniform(value) { &mut segment.exports } else { &mut self.stages.saved }.push(value);
    }
}
