//! The ways to fill a vector's lanes, and what each would cost.

use cranecl_ir::Isa;

use super::cost::Costs;
use super::pressure;
use super::rounds::spread_loops;
use crate::analysis::Axes;
use crate::{LaneChoice, Tuning};

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub lanes: [u8; 3],
    pub order: [usize; 3],
    pub choice: LaneChoice,
    pub item_cycles: f32,
}

/// Those that are legal, cheapest first.
pub(super) fn layouts(costs: &Costs) -> Vec<Layout> {
    /// Lanes multiply private memory, and past this it no longer fits any cache.
    const MAX_PRIVATE_BYTES: u64 = 1 << 20;
    let (request, extent) = (costs.kernel.request, costs.kernel.group.typical);
    // Lanes keep each component of a wide type in a register of its own, and so spill where packs would not.
    let has_packs = costs.pack_width > 1;
    let crowding = |lanes: [u8; 3]| {
        let count = lanes.iter().product();
        let demand = (has_packs && count > 1)
            .then(|| pressure::of(costs.kernel, &costs.kernel.function.body, Axes::of(lanes), Axes::ALL, count));
        (demand.map_or(0, |it| it.each) as f32 / request.target.vector_registers() as f32).clamp(1.0, 2.0)
    };
    let layout = |lanes: [u8; 3], order: [usize; 3]| {
        let filled = |axis: usize| extent[axis] as f32 / extent[axis].next_multiple_of(lanes[axis].into()) as f32;
        let items: f32 = (0..3).map(|axis| f32::from(lanes[axis]) * filled(axis)).product();
        let choice = if lanes == [1; 3] { LaneChoice::Scalar } else { LaneChoice::Along(order[0] as u8) };
        Layout { lanes, order, choice, item_cycles: costs.cycles(lanes, order[0]) * crowding(lanes) / items }
    };
    let survey = request.survey;
    if survey.uses_sub_groups {
        return vec![layout([survey.sub_group_size as u8, 1, 1], [0, 1, 2])];
    }
    let mut layouts = vec![layout([1; 3], [0, 1, 2])];
    if request.target.isa == Isa::Scalar || request.tuning == Tuning::PLAIN {
        return layouts;
    }
    let saving: f32 = spread_loops(costs.kernel, false).values().map(|it| it.1).sum();
    if saving > 0.0 {
        let unpacked = costs.unpacked_cycles();
        let item_cycles = (unpacked - saving).max(unpacked / 16.0);
        layouts.push(Layout { choice: LaneChoice::Rounds, item_cycles, ..layouts[0] });
    }
    let width = u64::from(costs.vector_lanes());
    let may_have_lanes = !survey.may_spin && survey.private_bytes <= MAX_PRIVATE_BYTES;
    for order in [[0, 1, 2], [1, 0, 2], [2, 0, 1]].into_iter().filter(|_| may_have_lanes) {
        // A size that is not known may be larger next time.
        let room = |axis: usize| {
            if costs.kernel.group.extent[axis].is_none() && axis == order[0] { width } else { extent[axis] }
        };
        let (mut lanes, mut left) = ([1; 3], width);
        for axis in order {
            lanes[axis] = room(axis).min(left).next_power_of_two() as u8;
            left /= u64::from(lanes[axis]);
        }
        if lanes[order[0]] > 1 && (extent[order[0]] > 1 || order[0] == 0) {
            layouts.push(layout(lanes, order));
        }
    }
    // Memory is usually laid out along the first dimension, whatever the addresses let on.
    let rank = |it: &Layout| it.item_cycles * if it.order[0] == 0 { 1.0 } else { 1.2 };
    layouts.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
    layouts
}
