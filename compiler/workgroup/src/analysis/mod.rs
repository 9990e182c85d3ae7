//! A specialised kernel, and what later steps need to know about it.

mod interior;
mod objects;
mod rounds;
mod siblings;
mod sources;
mod table;
mod tally;
mod variation;

use std::hash::BuildHasher;

use cranecl_ir::{Function, Op, Statement, Value};
use cranecl_opt::{Facts, FactsTable, Linear, Packing, Touch, live_values};
use cranelift_entity::EntitySet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

pub(crate) use interior::{Interior, Outcome};
pub(crate) use objects::Objects;
pub(crate) use rounds::{Carry, Hazard, Limit, Rounds};
pub(crate) use siblings::Siblings;
pub use sources::Sources;
pub(crate) use sources::{contains, is_retry, may_spin};
pub(crate) use table::Table;
pub(crate) use tally::Tally;
pub(crate) use variation::{Axes, Variation};

use crate::specialise::{Group, simplify, specialise};
use crate::{Request, predicate};

pub(crate) struct Kernel<'a> {
    pub request: &'a Request<'a>,
    pub group: Group,
    pub function: Function,
    pub variation: Variation,
    pub objects: Objects,
    pub siblings: Siblings,
    pub tallies: Vec<Tally>,
    facts: FactsTable,
    /// For each pointer that memory is accessed through.
    addresses: FxHashMap<Value, Address>,
    /// Leaves out what only served to compute those pointers.
    live: EntitySet<Value>,
    pub used: EntitySet<Value>,
}

/// A pointer as `root + sum`.
pub(crate) struct Address {
    pub root: Value,
    pub sum: Linear,
    /// Whether the object is small. Then the sum may be right in its low 32 bits only, and these suffice.
    pub is_small: bool,
}

impl<'a> Kernel<'a> {
    pub fn new(request: &'a Request<'a>) -> Result<Kernel<'a>, String> {
        let (mut function, mut facts, group) = specialise(request, Group::of(request))?;
        let mut variation = Variation::new(&function);
        while request.survey.has_barrier && predicate::make_barriers_uniform(&mut function, &variation) {
            (function, facts) = simplify(request, group, &function)?;
            variation = Variation::new(&function);
        }
        let objects = Objects::new(request, &function);
        let mut addresses = FxHashMap::default();
        Statement::walk(&function.body, &mut |statement| {
            let Some(pointer) = pointer_of_statement(&function, statement) else { return };
            addresses.entry(pointer).or_insert_with(|| {
                let is_small = objects.is_small(pointer);
                let (sum, root) = Linear::of(&function, &facts, pointer, if is_small { 32 } else { 64 }, &|_| true);
                Address { root, sum, is_small }
            });
        });
        let mut kernel = Kernel {
            request,
            group,
            function,
            variation,
            objects,
            facts,
            addresses,
            siblings: Siblings::default(),
            tallies: Vec::new(),
            live: EntitySet::new(),
            used: EntitySet::new(),
        };
        kernel.live = live_values(&kernel.function, |value| kernel.operands(value));
        let mut used = EntitySet::new();
        Statement::walk(&kernel.function.body, &mut |it| {
            it.visit_uses(&kernel.function, |value| _ = used.insert(value))
        });
        kernel.used = used;
        if request.survey.sized != 0 {
            kernel.tallies = tally::find(request, &kernel.function, &kernel.objects, &kernel.used);
            kernel.tallies.iter().for_each(|tally| kernel.objects.move_to_scratch(tally.parameter));
        }
        kernel.siblings = Siblings::new(&kernel);
        Ok(kernel)
    }

    /// Holds for every work-item that computes the value.
    pub fn facts(&self, value: Value) -> Facts {
        self.facts.of(&self.function, value)
    }

    pub fn address(&self, pointer: Value) -> &Address {
        &self.addresses[&pointer]
    }

    pub fn is_live(&self, value: Value) -> bool {
        self.live.contains(value)
    }

    /// An effect is live even if nothing uses its value.
    pub fn is_used(&self, value: Value) -> bool {
        self.used.contains(value)
    }

    /// Which of one work-item's own instructions could be done together.
    pub fn packing(&self) -> Packing {
        let touch = |instruction: Value| {
            let pointer = pointer_of(self.function.op(instruction)).expect("only accesses touch memory");
            let Address { root, sum, .. } = self.address(pointer);
            let objects = cranecl_opt::Objects::of(self.objects.access(pointer, false));
            Touch { base: FxBuildHasher.hash_one((root, &sum.terms)), offset: sum.constant, objects }
        };
        Packing::find(&self.function, self.request.target.vector_bytes(), &touch)
    }

    /// An instruction's operands, with the root and the terms of its address in place of the pointer.
    pub fn operands(&self, value: Value) -> SmallVec<[Value; 4]> {
        let op = self.function.op(value);
        let mut operands = op.operands();
        if let Some(pointer) = pointer_of(op) {
            let address = self.address(pointer);
            operands[0] = address.root;
            operands.extend(address.sum.terms.iter().map(|term| term.0));
        }
        operands
    }

    /// Visits the values that a statement itself needs.
    pub fn visit_uses(&self, statement: &Statement, mut visit: impl FnMut(Value)) {
        let mut for_live = |bound: &[Value], sources: &[Value]| {
            bound.iter().zip(sources).filter(|it| self.is_live(*it.0)).for_each(|it| visit(*it.1));
        };
        match statement {
            Statement::Instruction(value) if self.is_live(*value) => self.operands(*value).into_iter().for_each(visit),
            Statement::Instruction(_) => {}
            Statement::If(branch) => {
                for_live(&branch.results, &branch.then.yields);
                for_live(&branch.results, &branch.otherwise.yields);
                if self.is_needed(statement) {
                    visit(branch.condition);
                }
            }
            Statement::Loop(cycle) => {
                for_live(&cycle.carried, &cycle.initial);
                for_live(&cycle.carried, &cycle.next);
                for_live(&cycle.results, &cycle.exits);
                if self.is_needed(statement) {
                    visit(cycle.repeat);
                }
            }
            Statement::Call(_) => statement.visit_uses(&self.function, visit),
        }
    }

    /// Whether anything in a statement is live.
    pub fn is_needed(&self, statement: &Statement) -> bool {
        contains(std::slice::from_ref(statement), &|inner| {
            matches!(inner, Statement::Call(_)) || inner.results().iter().any(|&result| self.is_live(result))
        })
    }

    /// The values that statements need and don't define, in the order of their first use.
    pub fn free_values(&self, statements: &[Statement]) -> Vec<Value> {
        let (mut seen, mut free) = (rustc_hash::FxHashSet::default(), Vec::new());
        Statement::walk(statements, &mut |statement| {
            seen.extend(statement.results());
            if let Statement::Loop(cycle) = statement {
                seen.extend(&cycle.carried);
            }
        });
        Statement::walk(statements, &mut |statement| {
            self.visit_uses(statement, |value| free.extend(seen.insert(value).then_some(value)));
        });
        free
    }
}

/// The pointer that an instruction accesses memory through. It is always the first operand.
pub(crate) fn pointer_of(op: Op) -> Option<Value> {
    match op {
        Op::Load { address, .. } | Op::Store { address, .. } => Some(address),
        Op::Atomic { address, .. } | Op::CompareExchange { address, .. } => Some(address),
        _ => None,
    }
}

/// The pointer of a load or a store, and the value that it moves.
pub(crate) fn data_access(function: &Function, statement: &Statement) -> Option<(Value, Value)> {
    let &Statement::Instruction(instruction) = statement else { return None };
    match function.op(instruction) {
        Op::Load { address, .. } => Some((address, instruction)),
        Op::Store { address, value, .. } => Some((address, value)),
        _ => None,
    }
}

fn pointer_of_statement(function: &Function, statement: &Statement) -> Option<Value> {
    if let Statement::Instruction(value) = statement { pointer_of(function.op(*value)) } else { None }
}
