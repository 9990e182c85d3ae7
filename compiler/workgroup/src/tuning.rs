//! The choices that decide a variant's speed and its cost to compile. None of them changes a result.

use cranecl_opt::Unrolling;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Tuning {
    pub unrolling: Unrolling,
    pub lanes: LaneChoice,
    /// How many vectors run together along each dimension. `None` leaves it to the cost model.
    pub parts: Option<[u8; 3]>,
    /// How many instructions a tile may have in all its parts.
    pub tile_budget: u32,
    /// How many instructions a work-group may have if its loops over tiles are written out.
    pub group_budget: u32,
    /// Whether tiles away from the range's edges get code of their own, without bounds checks.
    pub has_interior: bool,
    /// Whether loops that gather, and whose lengths differ, run for one lane after another.
    pub serialises: Option<bool>,
    /// Whether stores to buffers that the kernel doesn't read bypass the caches.
    pub streams: Option<bool>,
    /// Whether buffers that are accessed in order are prefetched. `None` leaves it, and streaming, to their sizes.
    pub prefetches: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum LaneChoice {
    Cheapest,
    /// The cheapest that is not scalar.
    Vector,
    /// One work-item at a time, whose own neighbouring operations are packed.
    Scalar,
    /// One work-item at a time, with its loops' rounds in the lanes.
    Rounds,
    Along(u8),
}

impl Tuning {
    /// For `-cl-opt-disable` and `-g`.
    pub const PLAIN: Tuning =
        Tuning { unrolling: Unrolling::NONE, lanes: LaneChoice::Scalar, parts: Some([1; 3]), ..Tuning::QUICK };

    /// For code that may not run long enough to repay much compiling.
    pub const QUICK: Tuning = Tuning {
        unrolling: Unrolling { plain: 24, folding: 48, private_array: 400, ..Unrolling::NONE },
        lanes: LaneChoice::Cheapest,
        parts: None,
        tile_budget: 0,
        group_budget: 0,
        has_interior: false,
        serialises: None,
        streams: Some(false),
        prefetches: Some(false),
    };

    pub const FULL: Tuning = Tuning {
        unrolling: Unrolling { plain: 500, folding: 3000, private_array: 6000, partial: 100, is_for_any_length: false },
        tile_budget: 2400,
        group_budget: 9000,
        has_interior: true,
        streams: None,
        prefetches: None,
        ..Tuning::QUICK
    };

    /// Lets lanes that each walk along a row fetch many of its elements at a time.
    pub(crate) const FOR_ROWS: Unrolling =
        Unrolling { partial: 700, is_for_any_length: true, ..Tuning::FULL.unrolling };

    /// Without the choices about caches.
    pub fn tile(self) -> Tuning {
        Tuning { streams: None, prefetches: None, ..self }
    }

    /// Any combination of choices, for tests. `roll` answers each question with a random number.
    pub fn arbitrary(roll: impl Fn(usize) -> u64) -> Tuning {
        use LaneChoice::*;
        let pick = |question: usize, count: u64| (roll(question) % count) as usize;
        let efforts = [Tuning::QUICK, Tuning::FULL, Tuning::FULL];
        let lanes = [Cheapest, Vector, Along(0), Along(1), Scalar, Rounds];
        Tuning {
            unrolling: [Tuning::QUICK.unrolling, Tuning::FULL.unrolling, Tuning::FOR_ROWS][pick(0, 3)],
            lanes: lanes[pick(1, 6)],
            parts: (pick(2, 3) != 0).then(|| [3, 4, 5].map(|question| [1, 1, 2, 3, 4][pick(question, 5)])),
            group_budget: efforts[pick(6, 3)].group_budget,
            has_interior: pick(7, 3) != 0,
            serialises: Some(pick(10, 3) == 0),
            streams: Some(pick(8, 4) == 0),
            prefetches: Some(pick(9, 3) == 0),
            ..Tuning::FULL
        }
    }
}
