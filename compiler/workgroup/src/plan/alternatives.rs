//! What else might be worth timing.

use super::cost::Costs;
use super::parts::{MAX_PRIVATE_BYTES_IN_PARTS, MAX_TILE_SIZE, fitted, mostly_spills};
use super::strides::Strides;
use super::weights::size;
use super::{Layout, Plan};
use crate::{LaneChoice, Tuning, block};

impl Plan {
    pub(super) fn add_alternatives(
        &mut self,
        costs: &Costs,
        layouts: &[Layout],
        chosen: Layout,
        footprint: (f32, f32),
    ) {
        (self.synonyms, self.alternatives) = alternatives(costs, self, layouts, chosen, footprint);
    }

    /// `change` is given the plan's own tuning.
    pub(super) fn try_first(&mut self, change: impl FnOnce(Tuning, &Plan) -> Tuning) {
        self.alternatives.insert(0, change(self.synonyms[0], self));
    }

    /// Loops were unrolled before anything was known of the lanes.
    pub(super) fn reconsider_unrolling(&mut self, costs: &Costs, layouts: &[Layout], chosen: Layout) {
        let tuning = costs.kernel.request.tuning;
        let in_lanes = [chosen].into_iter().chain(layouts.iter().copied()).find(|it| it.lanes != [1; 3]);
        let for_rows = Tuning { unrolling: Tuning::FOR_ROWS, ..tuning };
        match in_lanes.and_then(|it| Some((it.choice, Strides::new(costs, it.order[0]).walks_rows()?))) {
            _ if chosen.choice == LaneChoice::Rounds && tuning.lanes != LaneChoice::Rounds => {
                self.better = Some(Tuning { lanes: LaneChoice::Rounds, ..tuning });
            }
            Some((_, true)) if tuning.lanes == LaneChoice::Cheapest => self.better = Some(for_rows),
            Some((lanes, _)) => {
                self.try_first(|_, _| Tuning { lanes, parts: None, serialises: Some(false), ..for_rows })
            }
            None => {}
        }
    }
}

/// This tuning with its choices spelt out, and those that differ from it in one choice, for where the cost model is
/// wrong. The bytes are the launch's [footprint](super::weights::footprint).
fn alternatives(
    costs: &Costs,
    plan: &Plan,
    layouts: &[Layout],
    chosen: Layout,
    (touched, written): (f32, f32),
) -> ([Tuning; 2], Vec<Tuning>) {
    let (kernel, has_vectors) = (costs.kernel, plan.lane_count() > 1 || plan.packs && costs.pack_width > 1);
    let has_vectors = has_vectors && kernel.request.survey.private_bytes <= MAX_PRIVATE_BYTES_IN_PARTS;
    let widest = plan.parts.iter().copied().max_by_key(|parts| parts.iter().product::<u8>()).unwrap_or([1; 3]);
    let own = Tuning {
        lanes: chosen.choice,
        streams: Some(plan.streams),
        prefetches: Some(plan.prefetches),
        ..kernel.request.tuning
    };
    let (mut found, mut for_memory) = (Vec::new(), Vec::new());
    if touched > Plan::SHARED_CACHE / 4.0 {
        let may_stream = written > Plan::SHARED_CACHE / 4.0 && plan.lane_count() > 1;
        for_memory.extend(may_stream.then_some(Tuning { streams: Some(!plan.streams), ..own }));
        for_memory.push(Tuning { prefetches: Some(!plan.prefetches), ..own });
    }
    // Neighbours' packs of bytes join up into longer vectors than lanes make, and gain more than it seems.
    let has_narrow_packs =
        |it: &Layout| it.choice == LaneChoice::Scalar && costs.pack_width > 1 && costs.lane_bytes == 2;
    let is_rival = |it: &&Layout| {
        let margin = match chosen.choice {
            // Short loops gain less than it seems.
            LaneChoice::Rounds => 8.0,
            LaneChoice::Scalar => 3.0,
            _ if has_narrow_packs(it) => 5.0,
            _ => 1.7,
        };
        it.choice != chosen.choice && it.item_cycles < margin * chosen.item_cycles
    };
    let mut rivals: Vec<&Layout> = layouts.iter().filter(is_rival).collect();
    rivals.sort_by_key(|it| !has_narrow_packs(it));
    let mut rivals = rivals.into_iter().map(|layout| Tuning { lanes: layout.choice, parts: None, ..own });
    found.extend(rivals.next());
    let items = block::range_items(kernel.request.sample) as f32;
    if plan.item_cycles * items < 0.6 * touched {
        found.append(&mut for_memory);
    }
    for scale in [|count: u8| count * 2, |count: u8| count / 2] {
        for axis in plan.order.into_iter().filter(|_| has_vectors) {
            let mut wanted = widest;
            wanted[axis] = scale(widest[axis]).max(1);
            let parts = fitted(kernel, plan, wanted, MAX_TILE_SIZE / size(kernel, &kernel.function.body).max(1));
            let is_hopeless = || parts[axis] > widest[axis] && mostly_spills(kernel, plan, axis, parts[axis]);
            found.extend(
                (parts == wanted && parts != widest && !is_hopeless()).then_some(Tuning { parts: Some(parts), ..own }),
            );
        }
    }
    found.extend(for_memory.into_iter().chain(rivals));
    ([own, Tuning { parts: Some(widest), ..own }], found)
}
