//! Where values come from, and which loops wait for other work-items.

use cranecl_ir::{Atomic, Compare, Function, Loop, Op, Statement, Value};
use cranecl_opt::{conjuncts, step_of};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// What each carried value and each result is bound to.
pub struct Sources(SecondaryMap<Value, Option<Binding>>);

#[derive(Clone, Copy)]
struct Binding {
    choices: [Value; 2],
    /// Picks the choice, or the round.
    condition: Option<Value>,
}

impl Sources {
    pub fn new(function: &Function) -> Sources {
        Sources::within(&function.body)
    }

    pub(crate) fn within(statements: &[Statement]) -> Sources {
        let mut bindings = SecondaryMap::new();
        let mut bind = |bound: &[Value], first: &[Value], second: &[Value], condition| {
            for (index, &value) in bound.iter().enumerate() {
                bindings[value] = Some(Binding { choices: [first[index], second[index]], condition });
            }
        };
        Statement::walk(statements, &mut |statement| match statement {
            Statement::If(it) => bind(&it.results, &it.then.yields, &it.otherwise.yields, Some(it.condition)),
            Statement::Loop(it) => {
                bind(&it.carried, &it.initial, &it.next, None);
                bind(&it.results, &it.exits, &it.exits, Some(it.repeat));
            }
            Statement::Instruction(_) | Statement::Call(_) => {}
        });
        Sources(bindings)
    }

    /// The values that a bound one may be.
    pub fn choices(&self, value: Value) -> Option<[Value; 2]> {
        self.0[value].map(|binding| binding.choices)
    }

    /// The values that one is computed from.
    pub fn of(&self, function: &Function, value: Value) -> SmallVec<[Value; 4]> {
        match self.0[value] {
            Some(Binding { choices, condition }) => choices.into_iter().chain(condition).collect(),
            None => function.op(value).operands(),
        }
    }
}

/// Whether any statement, however deeply nested, passes a test.
pub(crate) fn contains(statements: &[Statement], test: &impl Fn(&Statement) -> bool) -> bool {
    statements.iter().any(|statement| {
        test(statement)
            || match statement {
                Statement::If(branch) => contains(&branch.then.body, test) || contains(&branch.otherwise.body, test),
                Statement::Loop(cycle) => contains(&cycle.body, test),
                Statement::Instruction(_) | Statement::Call(_) => false,
            }
    })
}

fn instructions(function: &Function, statements: &[Statement], test: impl Fn(Op) -> bool) -> Vec<Value> {
    let mut found = Vec::new();
    Statement::walk(statements, &mut |statement| match *statement {
        Statement::Instruction(value) if test(function.op(value)) => found.push(value),
        _ => {}
    });
    found
}

/// Whether a loop tries one compare-and-exchange until it succeeds, each time expecting what it has just seen. It
/// never waits, but lanes in lockstep would keep spoiling each other's attempts.
pub(crate) fn is_retry(function: &Function, cycle: &Loop) -> bool {
    let is_write = |op: Op| op.has_effect() && !matches!(op, Op::Load { .. } | Op::Fence);
    let [attempt] = instructions(function, &cycle.body, is_write)[..] else { return false };
    let Op::CompareExchange { expected, .. } = function.op(attempt) else { return false };
    let is_fresh = cycle.carried.contains(&expected) || contains(&cycle.body, &|it| it.results().contains(&expected));
    let is_alone = |op| matches!(op, Op::Ballot(_) | Op::Exchange(..));
    is_fresh && instructions(function, &cycle.body, is_alone).is_empty()
}

/// Whether a loop goes on only while a number that it raises is below some bound: its counter, or a ticket that it
/// draws from a queue of work.
fn ends_by_itself(function: &Function, cycle: &Loop) -> bool {
    let is_positive = |value| function.as_constant(value).is_some_and(|bits| function.ty(value).signed(bits) > 0);
    let rises = |value| match function.op(value) {
        Op::Atomic { update: Atomic::Add, value, .. } => is_positive(value),
        _ => (0..cycle.next.len())
            .any(|it| cycle.next[it] == value && step_of(function, cycle, it).is_some_and(is_positive)),
    };
    let is_inner = |value| contains(&cycle.body, &|it| it.results().contains(&value));
    conjuncts(function, cycle.repeat).into_iter().any(|test| {
        use Compare::*;
        let Op::Compare(SLt | SLe | ULt | ULe, low, high) = function.op(test) else { return false };
        let low = if let Op::Cast(_, narrow) = function.op(low) { narrow } else { low };
        rises(low) && is_inner(low) && !is_inner(high) && !cycle.carried.contains(&high)
    })
}

/// Whether some loop ends by what it reads from other work-items, without a barrier.
pub(crate) fn may_spin(function: &Function) -> bool {
    let is_signal = |op: Op| match op {
        Op::Load { access, .. } => access.volatile,
        _ => matches!(op, Op::Atomic { .. } | Op::CompareExchange { .. }),
    };
    if instructions(function, &function.body, is_signal).is_empty() {
        return false;
    }
    let sources = Sources::new(function);
    contains(&function.body, &|statement| {
        let Statement::Loop(cycle) = statement else { return false };
        let signals = instructions(function, &cycle.body, is_signal);
        if signals.is_empty() || is_retry(function, cycle) || ends_by_itself(function, cycle) {
            return false;
        }
        let (mut pending, mut seen) = (vec![cycle.repeat], FxHashSet::default());
        while let Some(value) = pending.pop() {
            pending.extend(sources.of(function, value).into_iter().filter(|&source| seen.insert(source)));
        }
        signals.iter().any(|signal| seen.contains(signal))
    })
}
