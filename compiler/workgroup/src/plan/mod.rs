//! Chooses the tile: how its lanes lie in the group, and how many vectors of them run together.

mod alternatives;
mod cost;
mod layout;
mod parts;
mod pressure;
mod rounds;
mod strides;
mod weights;

use cranecl_ir::{Isa, Statement, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Interior, Kernel, Rounds};
use crate::stages::Stages;
use crate::{LaneChoice, Tuning, block};

use cost::Costs;
use layout::{Layout, layouts};
use parts::parts;
use rounds::spread_loops;
pub(crate) use weights::size_up_to;
use weights::{footprint, size, trips, visit_weighted};

pub(crate) const MAX_PARTS: usize = 16;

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
    /// The tests of the loops that run one lane after another.
    pub serial_loops: FxHashSet<Value>,
    /// The loops whose rounds go into the lanes, by their tests.
    pub spread_loops: FxHashMap<Value, Rounds>,
    pub choice: LaneChoice,
    pub streams: bool,
    pub prefetches: bool,
    pub interior: Interior,
    pub item_cycles: f32,
    pub is_bounded: bool,
    /// A tuning to start again with, since loops were unrolled for the sake of another plan.
    pub better: Option<Tuning>,
    /// Tunings that give this same plan.
    pub synonyms: [Tuning; 2],
    pub alternatives: Vec<Tuning>,
}

impl Plan {
    /// About the least that a last-level cache holds, in bytes.
    const SHARED_CACHE: f32 = 16e6;
    /// A kernel that computes this much for each byte of its buffers only loses by prefetching them.
    const BUSY_CYCLES_PER_BYTE: f32 = 4.0;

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
    let costs = Costs::new(kernel, &interior, packing);
    let layouts = layouts(&costs);
    let allows = |layout: &&Layout| match tuning.lanes {
        LaneChoice::Cheapest => true,
        LaneChoice::Vector => layout.lanes != [1; 3],
        choice => layout.choice == choice,
    };
    let layout = *layouts.iter().find(allows).unwrap_or(&layouts[0]);
    let ((touched, written), is_vector) = (footprint(kernel), layout.lanes != [1; 3]);
    let spreads = may_pack && layout.choice != LaneChoice::Scalar;
    let spread_loops = if spreads { spread_loops(kernel, is_vector) } else { FxHashMap::default() };
    let uneven = costs.serial_loops(layout.lanes, layout.order[0]);
    let is_serial = |saving: f32| tuning.serialises.unwrap_or(saving > 0.0);
    let cycles = layout.item_cycles * block::range_items(request.sample) as f32;
    let may_wait_for_memory = cycles < Plan::BUSY_CYCLES_PER_BYTE * touched;
    let mut plan = Plan {
        lanes: layout.lanes,
        order: layout.order,
        parts: Vec::new(),
        unrolls_tiles: false,
        serial_loops: uneven.iter().filter(|it| is_serial(*it.1)).map(|it| *it.0).collect(),
        spread_loops: spread_loops.into_iter().map(|(test, (rounds, _))| (test, rounds)).collect(),
        choice: layout.choice,
        packs: may_pack && layout.choice == LaneChoice::Scalar,
        streams: tuning
            .streams
            .unwrap_or(is_vector && touched > 2.0 * Plan::SHARED_CACHE && written > Plan::SHARED_CACHE),
        prefetches: tuning.prefetches.unwrap_or(touched > Plan::SHARED_CACHE / 2.0 && may_wait_for_memory),
        interior: Interior::default(),
        item_cycles: layout.item_cycles,
        is_bounded: is_bounded(kernel),
        better: None,
        synonyms: [tuning; 2],
        alternatives: Vec::new(),
    };
    plan.parts = stages.segments.iter().map(|segment| parts(&costs, &plan, segment)).collect();
    let written_out = plan.vectors(kernel).into_iter().fold(size(kernel, &kernel.function.body), u64::saturating_mul);
    // Narrower vectors make the same group longer, and gain no less.
    let budget = u64::from(tuning.group_budget) * u64::from(64 / request.target.vector_bytes()).min(2);
    let is_asked_for = tuning.group_budget > Tuning::FULL.group_budget;
    plan.unrolls_tiles =
        request.survey.has_barrier && written_out <= budget && (is_asked_for || !runs_in_loops(kernel, stages));
    plan.add_alternatives(&costs, &layouts, layout, (touched, written));
    if request.survey.has_barrier && written_out <= 4 * budget && tuning.group_budget == Tuning::FULL.group_budget {
        plan.try_first(|own, plan| Tuning {
            group_budget: if plan.unrolls_tiles { 0 } else { 4 * own.group_budget },
            ..own
        });
    }
    if !uneven.is_empty() && tuning.serialises.is_none() {
        plan.try_first(|own, plan| Tuning { serialises: Some(plan.serial_loops.is_empty()), ..own });
    }
    if may_pack && tuning.unrolling == Tuning::FULL.unrolling {
        plan.reconsider_unrolling(&costs, &layouts, layout);
    }
    drop(costs);
    Plan { interior, ..plan }
}

/// Whether nearly all the work lies in loops between the barriers, beside which the loops over tiles cost nothing.
fn runs_in_loops(kernel: &Kernel, stages: &Stages) -> bool {
    let (mut written, mut run) = (0.0, 0.0);
    for segment in &stages.segments {
        visit_weighted(kernel, segment.statements, 1.0, &mut |_, weight| {
            (written, run) = (written + 1.0, run + weight)
        });
    }
    run > 8.0 * written
}

fn is_bounded(kernel: &Kernel) -> bool {
    !crate::analysis::contains(&kernel.function.body, &|statement| match statement {
        Statement::Loop(cycle) => trips(kernel, cycle).is_none(),
        _ => matches!(statement, Statement::Call(_)),
    })
}
