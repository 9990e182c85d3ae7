//! Chooses the loops whose rounds go into the lanes.

use cranecl_ir::{Loop, Statement, Value};
use rustc_hash::FxHashMap;

use super::cost::instruction_cycles;
use super::weights::{USUAL_TRIPS, size_up_to, trips, visit_weighted};
use crate::analysis::{Carry, Kernel, Rounds, data_access};

/// For counting the rounds, and for combining the lanes' totals.
const SETTING_UP: f32 = 12.0;
/// In instructions. The body is emitted three times.
const MAX_SIZE: u64 = 3000;
/// Looking at a loop takes time and memory for each of the kernel's values. So a huge kernel has only some looked at.
const MAX_WORK: usize = 1 << 24;
/// For a loop whose length is not known. A short one is still run round by round.
const ASSUMED_TRIPS: f32 = 32.0;

/// Those that gain, each named by its test, with the cycles that this saves a work-item. Where work-items are in
/// lanes already, only loops on which they all agree can gain.
pub(super) fn spread_loops(kernel: &Kernel, has_lanes: bool) -> FxHashMap<Value, (Rounds, f32)> {
    let (mut found, mut work) = (FxHashMap::default(), 0);
    // A loop comes after those within it.
    visit_weighted(kernel, &kernel.function.body, 1.0, &mut |statement, weight| {
        let Statement::Loop(cycle) = statement else { return };
        let is_uniform = |value: &Value| kernel.variation.is_uniform(*value);
        let agree =
            || is_uniform(&cycle.repeat) && kernel.free_values(std::slice::from_ref(statement)).iter().all(is_uniform);
        work += kernel.function.value_count();
        if work > MAX_WORK || size_up_to(kernel, &cycle.body, MAX_SIZE) >= MAX_SIZE || has_lanes && !agree() {
            return;
        }
        let Some(rounds) = Rounds::of(kernel, cycle) else { return };
        let (saving, mut nested) = (saving(kernel, cycle, &rounds) * weight, Vec::new());
        Statement::walk(&cycle.body, &mut |it| {
            nested.extend(if let Statement::Loop(it) = it { Some(it.repeat) } else { None })
        });
        if saving > nested.iter().filter_map(|test| found.get(test)).map(|it: &(Rounds, f32)| it.1).sum() {
            nested.iter().for_each(|test| _ = found.remove(test));
            found.insert(cycle.repeat, (rounds, saving));
        }
    });
    found
}

/// Out of the cycles that the cost model counts for the loop as it is.
fn saving(kernel: &Kernel, cycle: &Loop, rounds: &Rounds) -> f32 {
    let (function, lanes) = (&kernel.function, f32::from(rounds.lanes));
    let (mut round, mut vector) = (1.0, 1.0);
    visit_weighted(kernel, &cycle.body, 1.0, &mut |statement, weight| {
        let &Statement::Instruction(value) = statement else {
            return (round, vector) = (round + weight, vector + 2.0 * weight);
        };
        let (alone, together) = instruction_cycles(function.op(value));
        let together =
            match data_access(function, statement).map(|(pointer, data)| (rounds.strides.get(&pointer), data)) {
                Some((Some(&stride), data)) => {
                    let elements = stride.abs() as f32 / function.ty(data).bytes() as f32;
                    if elements <= 1.0 {
                        together
                    } else {
                        1.0 + 1.5 * elements.min(lanes) / kernel.siblings.of(&value).len() as f32
                    }
                }
                Some((None, _)) => 1.2 * lanes,
                None => together,
            };
        (round, vector) = (round + alone * weight, vector + together * weight);
    });
    if rounds.carried.iter().any(|it| it.1 == Carry::Chain) {
        // A chain's latency hides some of the other work either way.
        vector += lanes * (2.5 + rounds.chain.len() as f32);
    }
    let known = trips(kernel, cycle);
    let count = known.unwrap_or(ASSUMED_TRIPS);
    let setting_up = SETTING_UP + 2.0 * rounds.hazards.len() as f32;
    let remains = ((count / lanes).ceil() * vector + setting_up) / (count * round);
    (1.0 - remains) * round * known.unwrap_or(USUAL_TRIPS)
}
