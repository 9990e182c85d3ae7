//! Chooses the tile: how its lanes lie in the group, and how many vectors of them run together.

mod cost;
mod pressure;

use cranecl_ir::{Isa, Statement};

use crate::analysis::{Axes, Interior, Kernel};
use crate::stages::{Segment, Stages};
use crate::{LaneChoice, Tuning};

pub(crate) use cost::size;
use cost::{Costs, trips};

pub(crate) const MAX_PARTS: usize = 16;
/// For a tile whose parts are asked for, in instructions.
const MAX_TILE_SIZE: u64 = 14_000;

pub(crate) struct Plan {
    /// The box of work-items in one vector.
    pub lanes: [u8; 3],
    /// The dimensions, from the innermost loop out. Lanes are numbered in the same order.
    pub order: [usize; 3],
    /// For each segment, the box of vectors in one tile.
    pub parts: Vec<[u8; 3]>,
    /// Whether the loops over a group's tiles are written out, so that every local id is a constant.
    pub unrolls_tiles: bool,
    /// Whether scalar code is packed into vectors afterwards.
    pub packs: bool,
    pub streams: bool,
    pub prefetches: bool,
    pub interior: Interior,
    pub item_cycles: f32,
    pub is_bounded: bool,
    pub alternatives: Vec<Tuning>,
}

impl Plan {
    /// About the least that a last-level cache holds, in bytes.
    const SHARED_CACHE: f32 = 16e6;

    pub fn lane_count(&self) -> u8 {
        self.lanes.iter().product()
    }

    /// How many vectors cover the group along each dimension.
    pub fn vectors(&self, kernel: &Kernel) -> [u64; 3] {
        [0, 1, 2].map(|axis| kernel.group.typical[axis].div_ceil(self.lanes[axis].into()))
    }

    /// How many vectors of work-items have private memory at one time.
    pub fn live_vectors(&self, kernel: &Kernel) -> u64 {
        match kernel.request.survey.has_barrier {
            true => self.vectors(kernel).iter().product(),
            false => self.parts[0].iter().map(|&count| u64::from(count)).product(),
        }
    }
}

pub(crate) fn choose(kernel: &Kernel, stages: &Stages) -> Plan {
    let (request, tuning) = (kernel.request, kernel.request.tuning);
    let interior = if tuning.has_interior { Interior::new(kernel) } else { Interior::default() };
    let may_pack = request.target.isa != Isa::Scalar && tuning != Tuning::PLAIN;
    let packing = (may_pack && kernel.siblings.are_found()).then(|| kernel.packing());
    let costs = Costs { kernel, interior: &interior, packing };
    let layouts = layouts(&costs);
    let allows = |layout: &&Layout| match tuning.lanes {
        LaneChoice::Cheapest => true,
        LaneChoice::Vector => layout.lanes != [1; 3],
        choice => layout.choice() == choice,
    };
    let layout = *layouts.iter().find(allows).unwrap_or(&layouts[0]);
    let ((touched, written), is_vector) = (cost::footprint(kernel), layout.lanes != [1; 3]);
    let mut plan = Plan {
        lanes: layout.lanes,
        order: layout.order,
        parts: Vec::new(),
        unrolls_tiles: false,
        packs: may_pack && !is_vector,
        streams: tuning
            .streams
            .unwrap_or(is_vector && touched > 2.0 * Plan::SHARED_CACHE && written > Plan::SHARED_CACHE),
        prefetches: tuning.prefetches.unwrap_or(is_vector && touched > Plan::SHARED_CACHE / 2.0),
        interior: Interior::default(),
        item_cycles: layout.item_cycles,
        is_bounded: is_bounded(kernel),
        alternatives: Vec::new(),
    };
    plan.parts = stages.segments.iter().map(|segment| parts(&costs, &plan, segment)).collect();
    let written_out = plan.vectors(kernel).into_iter().fold(size(kernel, &kernel.function.body), u64::saturating_mul);
    // Narrower vectors make the same group longer, and gain no less.
    let budget = u64::from(tuning.group_budget) * u64::from(64 / request.target.vector_bytes()).min(2);
    plan.unrolls_tiles = request.survey.has_barrier && written_out <= budget;
    plan.alternatives = alternatives(&costs, &plan, &layouts, layout);
    if request.survey.has_barrier && written_out <= 4 * budget && tuning.group_budget == Tuning::FULL.group_budget {
        let group_budget = if plan.unrolls_tiles { 0 } else { 4 * tuning.group_budget };
        plan.alternatives.insert(2, Tuning { group_budget, ..plan.alternatives[0] });
    }
    drop(costs);
    Plan { interior, ..plan }
}

#[derive(Clone, Copy)]
struct Layout {
    lanes: [u8; 3],
    order: [usize; 3],
    item_cycles: f32,
}

impl Layout {
    fn choice(&self) -> LaneChoice {
        if self.lanes == [1; 3] { LaneChoice::Scalar } else { LaneChoice::Along(self.order[0] as u8) }
    }
}

/// Those that are legal, cheapest first.
fn layouts(costs: &Costs) -> Vec<Layout> {
    /// Lanes multiply private memory, and past this it no longer fits any cache.
    const MAX_PRIVATE_BYTES: u64 = 1 << 20;
    let (request, extent) = (costs.kernel.request, costs.kernel.group.typical);
    // Lanes keep each component of a wide type in a register of its own, and so spill where packs would not.
    let has_packs = costs.usual_width() > 1;
    let crowding = |lanes: [u8; 3]| {
        let count = lanes.iter().product();
        let demand = (has_packs && count > 1)
            .then(|| pressure::of(costs.kernel, &costs.kernel.function.body, Axes::of(lanes), Axes::ALL, count));
        (demand.map_or(0, |it| it.each) as f32 / request.target.vector_registers() as f32).clamp(1.0, 2.0)
    };
    let layout = |lanes: [u8; 3], order| {
        let filled = |axis: usize| extent[axis] as f32 / extent[axis].next_multiple_of(lanes[axis].into()) as f32;
        let items: f32 = (0..3).map(|axis| f32::from(lanes[axis]) * filled(axis)).product();
        Layout { lanes, order, item_cycles: costs.cycles(lanes, order[0]) * crowding(lanes) / items }
    };
    let survey = request.survey;
    if survey.uses_sub_groups {
        return vec![layout([survey.sub_group_size as u8, 1, 1], [0, 1, 2])];
    }
    let mut layouts = vec![layout([1; 3], [0, 1, 2])];
    if request.target.isa == Isa::Scalar || survey.may_spin || survey.private_bytes > MAX_PRIVATE_BYTES {
        return layouts;
    }
    let width = u64::from(request.target.vector_bytes() / costs.usual_lane_bytes());
    for order in [[0, 1, 2], [1, 0, 2], [2, 0, 1]] {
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

/// As many parts as the registers hold, along the dimension where they share most.
fn parts(costs: &Costs, plan: &Plan, segment: &Segment) -> [u8; 3] {
    let (kernel, tuning) = (costs.kernel, costs.kernel.request.tuning);
    if segment.is_idle || tuning.tile_budget == 0 || kernel.request.survey.may_spin {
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

/// Scalar work-items run together only to fill their packs' vectors, and to share a loop's loads between rows.
fn packed_parts(costs: &Costs, plan: &Plan, segment: &Segment, budget: u64) -> [u8; 3] {
    let (kernel, width) = (costs.kernel, costs.usual_width());
    let lanes = (kernel.request.target.vector_bytes() / costs.usual_lane_bytes()) as u8;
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
fn fitted(kernel: &Kernel, plan: &Plan, wanted: [u8; 3], most: u64) -> [u8; 3] {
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

fn is_bounded(kernel: &Kernel) -> bool {
    !crate::analysis::contains(&kernel.function.body, &|statement| match statement {
        Statement::Loop(cycle) => trips(kernel, cycle).is_none(),
        _ => matches!(statement, Statement::Call(_)),
    })
}

/// Tunings that differ from this one in one choice, for where the cost model is wrong. The first two are this one,
/// with its choices spelt out.
fn alternatives(costs: &Costs, plan: &Plan, layouts: &[Layout], chosen: Layout) -> Vec<Tuning> {
    let (kernel, has_vectors) = (costs.kernel, plan.lane_count() > 1 || costs.usual_width() > 1);
    let widest = plan.parts.iter().copied().max_by_key(|parts| parts.iter().product::<u8>()).unwrap_or([1; 3]);
    let own = Tuning {
        lanes: chosen.choice(),
        streams: Some(plan.streams),
        prefetches: Some(plan.prefetches),
        ..kernel.request.tuning
    };
    let mut found = vec![own, Tuning { parts: Some(widest), ..own }];
    let (touched, written) = cost::footprint(kernel);
    if touched > Plan::SHARED_CACHE / 4.0 && plan.lane_count() > 1 {
        found.extend((written > Plan::SHARED_CACHE / 4.0).then_some(Tuning { streams: Some(!plan.streams), ..own }));
        found.push(Tuning { prefetches: Some(!plan.prefetches), ..own });
    }
    let is_rival = |it: &&Layout| {
        it.choice() != chosen.choice() && it.item_cycles < (if plan.packs { 4.0 } else { 2.0 }) * chosen.item_cycles
    };
    let mut rivals =
        layouts.iter().filter(is_rival).map(|layout| Tuning { lanes: layout.choice(), parts: None, ..own });
    found.extend(rivals.next());
    for scale in [|count: u8| count * 2, |count: u8| count / 2] {
        for axis in plan.order.into_iter().filter(|_| has_vectors) {
            let mut wanted = widest;
            wanted[axis] = scale(widest[axis]).max(1);
            let parts = fitted(kernel, plan, wanted, MAX_TILE_SIZE / size(kernel, &kernel.function.body).max(1));
            found.extend((parts == wanted && parts != widest).then_some(Tuning { parts: Some(parts), ..own }));
        }
    }
    found.extend(rivals);
    found
}
