//! Guesses how many vector registers the busiest loop needs.

use cranecl_ir::{Statement, Value};
use rustc_hash::FxHashMap;

use super::weights::{USUAL_TRIPS, trips, visit_weighted};
use crate::analysis::{Axes, Kernel};

pub(super) struct Demand {
    /// For each part.
    pub each: u32,
    /// For all parts together.
    pub shared: u32,
    pub is_in_loop: bool,
    /// Whether lanes leave the loop at different times.
    pub diverges: bool,
}

/// Values from outside the loop don't count: they can be memory operands.
pub(super) fn of(kernel: &Kernel, statements: &[Statement], lanes: Axes, parts: Axes, lane_count: u8) -> Demand {
    let own_size = |body: &[Statement]| body.len() as f32;
    let (mut busiest, mut most) = (None, own_size(statements));
    visit_weighted(kernel, statements, 1.0, &mut |statement, weight| {
        if let Statement::Loop(cycle) = statement {
            let work = weight * trips(kernel, cycle).unwrap_or(USUAL_TRIPS) * own_size(&cycle.body);
            if work > most {
                (busiest, most) = (Some(cycle), work);
            }
        }
    });
    let body = busiest.map_or(statements, |cycle| &cycle.body);
    let (mut spans, mut now) = (FxHashMap::<Value, (usize, usize)>::default(), 0);
    spans.extend(busiest.iter().flat_map(|cycle| &cycle.carried).map(|&value| (value, (0, 0))));
    let use_at =
        |spans: &mut FxHashMap<Value, (usize, usize)>, value, now| _ = spans.get_mut(&value).map(|it| it.1 = now);
    visit_weighted(kernel, body, 1.0, &mut |statement, _| {
        now += 1;
        kernel.visit_uses(statement, |value| use_at(&mut spans, value, now));
        spans.extend(statement.results().iter().map(|&value| (value, (now, now))));
    });
    busiest.iter().flat_map(|cycle| &cycle.next).for_each(|&value| use_at(&mut spans, value, now + 1));

    let mut changes = vec![[0i32; 2]; now + 2];
    for (value, (first, last)) in spans {
        let ty = kernel.function.ty(value);
        if kernel.variation.along(value, lanes) || ty.is_float() {
            let registers = (ty.bytes() * u32::from(lane_count)).div_ceil(kernel.request.target.vector_bytes());
            let registers = registers.max((kernel.request.target.vector_registers() < 32).into()) as i32;
            let kind = usize::from(kernel.variation.along(value, parts));
            changes[first][kind] += registers;
            changes[last][kind] -= registers;
        }
    }
    let (mut live, mut peak) = ([0; 2], [0; 2]);
    for change in changes {
        live = [live[0] + change[0], live[1] + change[1]];
        peak = [peak[0].max(live[0]), peak[1].max(live[1])];
    }
    let diverges = busiest.is_some_and(|cycle| kernel.variation.along(cycle.repeat, lanes));
    Demand { each: peak[1] as u32, shared: peak[0] as u32, is_in_loop: busiest.is_some(), diverges }
}
