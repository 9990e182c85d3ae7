//! Decides how far a loop is worth unrolling.

use super::trips::{Forecast, Trips};
use super::{Frame, Rewriter};
use crate::root_of;
use cranecl_ir::{Binary, Function, Loop, Op, Statement, Unroll, Value};

/// How many instructions a loop may become, by what unrolling it gains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Unrolling {
    /// Nothing but the loop's overhead.
    pub plain: u32,
    /// Constants from tables or from a counter that is shifted, or the source asks for it.
    pub folding: u32,
    /// A private array can live in registers.
    pub private_array: u32,
    /// For the body of an innermost loop that stays a loop.
    pub partial: u32,
    /// Whether that goes for loops of unknown length too.
    pub is_for_any_length: bool,
}

impl Unrolling {
    pub const NONE: Unrolling =
        Unrolling { plain: 0, folding: 0, private_array: 0, partial: 0, is_for_any_length: false };
    const MAX_PARTIAL_COPIES: u64 = 16;
    /// For a loop that may end earlier.
    const MAX_GUARDED_COPIES: u64 = 7;
}

/// What a loop's body comes to, once the loops in it are unrolled.
#[derive(Clone, Copy, Default)]
pub(super) struct Contents {
    pub size: u64,
    indexes_private_array: bool,
    indexes_table: bool,
    pub keeps_loop: bool,
    synchronises: bool,
    pub has_barrier: bool,
    /// It matters which work-items of a sub-group run it together.
    pub is_collective: bool,
}

impl Rewriter<'_> {
    pub(super) fn partial_copies(&self, cycle: &Loop, contents: Contents, most: u64) -> u64 {
        let is_simple = !contents.keeps_loop && !contents.synchronises && cycle.unroll != Unroll::Unwanted;
        let room = if is_simple { u64::from(self.environment.unrolling().partial) / contents.size.max(1) } else { 1 };
        1 << room.min(Unrolling::MAX_PARTIAL_COPIES).min(most).max(1).ilog2()
    }

    pub(super) fn unrolls(&self, source: &Function, cycle: &Loop, trips: &Trips, contents: Contents) -> bool {
        let limits = self.environment.unrolling();
        let is_scaled = |index: usize| {
            let is_scaling = |op| {
                matches!(op, Binary::Mul | Binary::Shl | Binary::UShr | Binary::SShr | Binary::UDiv | Binary::SDiv)
            };
            matches!(source.op(cycle.next[index]), Op::Binary(op, it, _) if is_scaling(op) && it == cycle.carried[index])
        };
        let limit = match cycle.unroll {
            _ if trips.most != Some(trips.least) && (contents.keeps_loop || contents.synchronises) => 0,
            _ if trips.most != Some(trips.least) && trips.most > Some(Unrolling::MAX_GUARDED_COPIES) => 0,
            _ if contents.indexes_private_array => limits.private_array,
            Unroll::Unwanted => 0,
            Unroll::Wanted => limits.folding,
            _ if contents.indexes_table && !contents.keeps_loop || (0..cycle.carried.len()).any(is_scaled) => {
                limits.folding
            }
            _ if contents.keeps_loop || contents.synchronises => limits.plain / 8,
            Unroll::Unspecified => limits.plain,
        };
        trips.most.is_some_and(|count| count == 1 || count.saturating_mul(contents.size.max(1)) <= limit.into())
    }

    pub(super) fn contents(
        &mut self,
        frame: &mut Frame,
        forecast: &mut Forecast,
        statements: &[Statement],
    ) -> Contents {
        let (source, mut all) = (frame.source, Contents::default());
        let mut add = |part: Contents| {
            all.size = all.size.saturating_add(part.size);
            all.indexes_private_array |= part.indexes_private_array;
            all.indexes_table |= part.indexes_table;
            all.keeps_loop |= part.keeps_loop;
            all.synchronises |= part.synchronises;
            all.has_barrier |= part.has_barrier;
            all.is_collective |= part.is_collective;
        };
        for statement in statements {
            match statement {
                Statement::Instruction(value) => add(instruction_contents(source, forecast, *value)),
                Statement::Call(_) => add(Contents { size: 20, synchronises: true, ..Contents::default() }),
                Statement::If(branch) => {
                    add(self.contents(frame, forecast, &branch.then.body));
                    add(self.contents(frame, forecast, &branch.otherwise.body));
                }
                Statement::Loop(cycle) => {
                    let (trips, inner) =
                        (self.trips(frame, forecast, cycle), self.contents(frame, forecast, &cycle.body));
                    add(match trips.most.filter(|_| self.unrolls(source, cycle, &trips, inner)) {
                        Some(count) => Contents { size: inner.size.saturating_mul(count), ..inner },
                        // Its bounds may be the outer counter, and then it is unrolled after all.
                        None => Contents { size: inner.size.saturating_mul(4), keeps_loop: true, ..inner },
                    });
                }
            }
        }
        all
    }
}

fn instruction_contents(function: &Function, forecast: &Forecast, value: Value) -> Contents {
    let op = function.op(value);
    let root = match op {
        Op::Load { address, .. } | Op::Store { address, .. } if follows_counters(function, forecast, address, 8) => {
            Some(function.op(root_of(function, address))).filter(|_| forecast.is_inner(address))
        }
        _ => None,
    };
    Contents {
        size: 1,
        indexes_private_array: matches!(root, Some(Op::Slot(_))),
        indexes_table: matches!(root, Some(Op::Address(_)))
            && matches!(op, Op::Load { access, .. } if access.space == cranecl_ir::Space::Constant),
        keeps_loop: false,
        has_barrier: matches!(op, Op::Barrier | Op::Vote(_)),
        is_collective: matches!(op, Op::Ballot(_) | Op::Exchange(..) | Op::SubGroupBarrier),
        synchronises: matches!(op, Op::Barrier | Op::Atomic { .. } | Op::CompareExchange { .. }),
    }
}

/// Whether what changes of a value from round to round comes from carried values alone, and not from memory.
fn follows_counters(function: &Function, forecast: &Forecast, value: Value, depth: u32) -> bool {
    let op = function.op(value);
    !forecast.is_inner(value)
        || op == Op::Bound
        || matches!(op, Op::Load { access, .. } if access.space == cranecl_ir::Space::Constant)
        || op.is_pure()
            && depth > 0
            && op.operands().iter().all(|&it| follows_counters(function, forecast, it, depth - 1))
}
