//! Removes what no effect depends on: instructions, results, carried values, and whole branches and loops.
//!
//! A loop with no effect and no needed result is taken to end, as C allows.

use cranecl_ir::{Function, Statement, Value, table_for};
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

pub fn prune(function: &mut Function) {
    let live = live_values(function, |value| function.op(value).operands());
    sweep(&mut function.body, &live);
}

/// The values that effects depend on, effects included. `operands` says what an instruction needs.
pub fn live_values(function: &Function, operands: impl Fn(Value) -> SmallVec<[Value; 4]>) -> EntitySet<Value> {
    let mut graph =
        Graph { function, sources: table_for(function.value_count()), constructs: Vec::new(), pending: Vec::new() };
    graph.visit(&function.body, None);
    graph.pending.extend(&function.returns);
    let mut live = EntitySet::with_capacity(function.value_count());
    while let Some(value) = graph.pending.pop() {
        if live.insert(value) {
            let Source { construct, bound_to } = graph.sources[value];
            graph.pending.extend(bound_to.into_iter().flatten().chain(operands(value)));
            graph.keep(construct);
        }
    }
    live
}

struct Graph<'a> {
    function: &'a Function,
    sources: SecondaryMap<Value, Source>,
    constructs: Vec<Option<Construct>>,
    pending: Vec<Value>,
}

#[derive(Clone, Copy, Default)]
struct Source {
    /// The innermost `If` or `Loop` that must stay for the value to exist.
    construct: Option<u32>,
    bound_to: Option<[Value; 2]>,
}

struct Construct {
    condition: Value,
    parent: Option<u32>,
}

impl Graph<'_> {
    fn visit(&mut self, statements: &[Statement], parent: Option<u32>) {
        for statement in statements {
            match statement {
                Statement::Instruction(value) => {
                    self.sources[*value].construct = parent;
                    if self.function.op(*value).has_effect() {
                        self.pending.push(*value);
                    }
                }
                Statement::Call(_) => {
                    statement.visit_uses(self.function, |value| self.pending.push(value));
                    self.keep(parent);
                }
                Statement::If(branch) => {
                    let construct = self.add(branch.condition, parent);
                    self.bind(construct, &branch.results, &branch.then.yields, &branch.otherwise.yields);
                    self.visit(&branch.then.body, construct);
                    self.visit(&branch.otherwise.body, construct);
                }
                Statement::Loop(cycle) => {
                    let construct = self.add(cycle.repeat, parent);
                    self.bind(construct, &cycle.carried, &cycle.initial, &cycle.next);
                    self.bind(construct, &cycle.results, &cycle.exits, &cycle.exits);
                    self.visit(&cycle.body, construct);
                }
            }
        }
    }

    fn add(&mut self, condition: Value, parent: Option<u32>) -> Option<u32> {
        self.constructs.push(Some(Construct { condition, parent }));
        Some(self.constructs.len() as u32 - 1)
    }

    fn bind(&mut self, construct: Option<u32>, bound: &[Value], first: &[Value], second: &[Value]) {
        for (index, &value) in bound.iter().enumerate() {
            self.sources[value] = Source { construct, bound_to: Some([first[index], second[index]]) };
        }
    }

    fn keep(&mut self, mut construct: Option<u32>) {
        while let Some(kept) = construct.and_then(|number| self.constructs[number as usize].take()) {
            self.pending.push(kept.condition);
            construct = kept.parent;
        }
    }
}

fn sweep(statements: &mut Vec<Statement>, live: &EntitySet<Value>) {
    statements.retain_mut(|statement| match statement {
        Statement::Instruction(value) => live.contains(*value),
        Statement::Call(_) => true,
        Statement::If(branch) => {
            keep_live(&mut branch.results, [&mut branch.then.yields, &mut branch.otherwise.yields], live);
            sweep(&mut branch.then.body, live);
            sweep(&mut branch.otherwise.body, live);
            !(branch.results.is_empty() && branch.then.body.is_empty() && branch.otherwise.body.is_empty())
        }
        Statement::Loop(cycle) => {
            keep_live(&mut cycle.carried, [&mut cycle.initial, &mut cycle.next], live);
            keep_live(&mut cycle.results, [&mut cycle.exits], live);
            sweep(&mut cycle.body, live);
            !(cycle.results.is_empty() && cycle.body.is_empty())
        }
    });
}

fn keep_live<const N: usize>(bound: &mut Vec<Value>, sources: [&mut Vec<Value>; N], live: &EntitySet<Value>) {
    for source in sources {
        let mut are_live = bound.iter().map(|&value| live.contains(value));
        source.retain(|_| are_live.next() == Some(true));
    }
    bound.retain(|&value| live.contains(value));
}
