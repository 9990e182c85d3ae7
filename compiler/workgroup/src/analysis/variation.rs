//! Along which dimensions each value differs between the work-items of a group that compute it at the same time.
//!
//! A load from an address that doesn't vary doesn't vary either: anything else would be a race.

use cranecl_ir::{Function, Loop, Op, Query, Statement, Value, table_for};
use cranelift_entity::SecondaryMap;

use super::Sources;

/// A set of dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Axes(u8);

impl Axes {
    pub const NONE: Axes = Axes(0);
    pub const ALL: Axes = Axes(7);

    pub fn only(axis: usize) -> Axes {
        Axes(1 << axis)
    }

    /// Those along which a box has more than one element.
    pub fn of(shape: [u8; 3]) -> Axes {
        Axes((0..3).map(|axis| u8::from(shape[axis] > 1) << axis).sum())
    }

    pub fn meets(self, other: Axes) -> bool {
        self.0 & other.0 != 0
    }
}

pub(crate) struct Variation(SecondaryMap<Value, Axes>);

impl Variation {
    pub fn new(function: &Function) -> Variation {
        Variation::from_seeds(function, &function.body, |value, is_called| match function.op(value) {
            Op::Query(Query::LocalId(axis)) => Axes::only(axis.into()),
            Op::Load { access, .. } if access.volatile => Axes::ALL,
            Op::Slot(_) | Op::Atomic { .. } | Op::CompareExchange { .. } => Axes::ALL,
            Op::Clock | Op::Ballot(_) | Op::Exchange(..) => Axes::ALL,
            _ if is_called => Axes::ALL,
            _ => Axes::NONE,
        })
    }

    /// How the values in a loop's body differ between its rounds, as if those were work-items.
    pub fn between_rounds(function: &Function, cycle: &Loop) -> Variation {
        let own = |value, _| if cycle.carried.contains(&value) { Axes::ALL } else { Axes::NONE };
        Variation::from_seeds(function, &cycle.body, own)
    }

    /// `own` says how a value varies by itself, given whether it is a call's result.
    fn from_seeds(function: &Function, statements: &[Statement], own: impl Fn(Value, bool) -> Axes) -> Variation {
        let sources = Sources::within(statements);
        // Each value's users, as linked lists.
        let (mut heads, mut links) = (table_for::<Value, Option<u32>>(function.value_count()), Vec::new());
        let (mut axes, mut pending) = (table_for::<Value, Axes>(function.value_count()), Vec::new());
        let mut seed = |value: Value, is_called: bool| {
            let own = own(value, is_called);
            if own != Axes::NONE && std::mem::replace(&mut axes[value], own) != own {
                pending.push(value);
            }
        };
        Statement::walk(statements, &mut |statement| {
            let carried: &[Value] = if let Statement::Loop(cycle) = statement { &cycle.carried } else { &[] };
            statement.visit_uses(function, |value| seed(value, false));
            for &value in statement.results().iter().chain(carried) {
                seed(value, matches!(statement, Statement::Call(_)));
                if !matches!(function.op(value), Op::Vote(_)) {
                    for source in sources.of(function, value) {
                        links.push((value, heads[source].replace(links.len() as u32)));
                    }
                }
            }
        });
        while let Some(source) = pending.pop() {
            let mut link = heads[source];
            while let Some((user, next)) = link.map(|number| links[number as usize]) {
                let both = Axes(axes[user].0 | axes[source].0);
                if std::mem::replace(&mut axes[user], both) != both {
                    pending.push(user);
                }
                link = next;
            }
        }
        Variation(axes)
    }

    #[inline]
    pub fn along(&self, value: Value, axes: Axes) -> bool {
        self.0[value].meets(axes)
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        !self.along(value, Axes::ALL)
    }
}
