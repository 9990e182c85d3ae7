//! Chooses how many vectors of work-items run together.

use super::cost::Costs;
use super::weights::size;
use super::{MAX_PARTS, Plan, pressure};
use crate::LaneChoice;
use crate::analysis::{Axes, Kernel};
use crate::stages::Segment;

/// For a tile whose parts are asked for, in instructions.
pub(super) const MAX_TILE_SIZE: u64 = 14_000;
/// More private memory for each work-item would leave the cache.
pub(super) const MAX_PRIVATE_BYTES_IN_PARTS: u64 = 8 << 10;

/// As many parts as the registers hold, along the dimension where they share most.
pub(super) fn parts(costs: &Costs, plan: &Plan, segment: &Segment) -> [u8; 3] {
    let (kernel, tuning) = (costs.kernel, costs.kernel.request.tuning);
    let survey = kernel.request.survey;
    if segment.is_idle
        || tuning.tile_budget == 0
        || survey.may_spin
        || plan.choice == LaneChoice::Rounds
        || survey.private_bytes > MAX_PRIVATE_BYTES_IN_PARTS
    {
        return [1; 3];
    }
    let budget = u64::from(tuning.tile_budget) / size(kernel, segment.statements).max(1);
    if let Some(wanted) = tuning.parts {
        return fitted(kernel, plan, wanted, MAX_TILE_SIZE / size(kernel, segment.statements).max(1));
    }
    if plan.lane_count() == 1 {
        return packed_parts(costs, plan, segment, budget);
    }
    let candidates = plan.order.into_iter().filter(|&axis| plan.vectors(kernel)[axis] > 1).map(|axis| {
        let demand =
            pressure::of(kernel, segment.statements, Axes::of(plan.lanes), Axes::only(axis), plan.lane_count());
        let shared = costs.shared_fraction(segment.statements, plan.lanes, plan.order[0], axis);
        let useful = if shared > 0.2 {
            8
        } else if demand.is_in_loop {
            4
        } else {
            2
        };
        let registers = kernel.request.target.vector_registers().saturating_sub(demand.shared + 3);
        let mut wanted = [1; 3];
        wanted[axis] = (registers / demand.each.max(1)).clamp(1, useful) as u8;
        let parts = fitted(kernel, plan, wanted, budget);
        let count = f32::from(parts[axis]);
        // Neighbours in the other dimensions are the likeliest to leave a loop together.
        let bias = if axis == plan.order[0] {
            0.0
        } else if demand.diverges {
            -0.01
        } else {
            0.05
        };
        (parts, (1.0 - shared + shared / count) * (1.0 + 0.5 / count) + bias)
    });
    candidates.min_by(|a, b| a.1.total_cmp(&b.1)).map_or([1; 3], |best| best.0)
}

/// Whether so many parts along a dimension would keep half of a loop's values in memory. Trying that costs a long
/// compilation and a slow launch.
pub(super) fn mostly_spills(kernel: &Kernel, plan: &Plan, axis: usize, count: u8) -> bool {
    if plan.lane_count() == 1 || kernel.request.survey.has_barrier {
        return false;
    }
    let demand = pressure::of(kernel, &kernel.function.body, Axes::of(plan.lanes), Axes::only(axis), plan.lane_count());
    demand.is_in_loop && demand.each * u32::from(count) >= 2 * kernel.request.target.vector_registers()
}

/// Scalar work-items run together only to fill their packs' vectors, and to share a loop's loads between rows.
fn packed_parts(costs: &Costs, plan: &Plan, segment: &Segment, budget: u64) -> [u8; 3] {
    let (kernel, width) = (costs.kernel, costs.pack_width);
    let lanes = costs.vector_lanes();
    if width == 1 {
        return [1; 3];
    }
    let demand = pressure::of(kernel, segment.statements, Axes::NONE, Axes::only(1), 1);
    let shares = demand.is_in_loop && costs.shared_fraction(segment.statements, plan.lanes, 0, 1) > 0.02;
    let registers = (kernel.request.target.vector_registers() * u32::from(width)).saturating_sub(demand.shared);
    let rows = if shares { (registers / demand.each.max(1)).clamp(1, 4) as u8 } else { 1 };
    fitted(kernel, plan, [(lanes / width).max(1), rows, 1], budget * u64::from(width))
}

/// At most the parts that are wanted, and at most `most` in all. They divide a group, and leave work for all threads.
pub(super) fn fitted(kernel: &Kernel, plan: &Plan, wanted: [u8; 3], most: u64) -> [u8; 3] {
    let vectors = plan.vectors(kernel);
    let mut left = most.clamp(1, MAX_PARTS as u64);
    if kernel.group.is_merged {
        left = left.min(vectors.into_iter().fold(1, u64::saturating_mul) / kernel.request.threads).max(1);
    }
    [0, 1, 2].map(|axis| {
        let fits = |count: &u64| match kernel.group.is_merged {
            true => vectors[axis] % count <= vectors[axis] / 8,
            false => vectors[axis].is_multiple_of(*count),
        };
        let count = (1..=left.min(wanted[axis].into())).rev().find(fits).unwrap_or(1);
        left /= count;
        count as u8
    })
}
