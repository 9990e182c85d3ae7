//! Decides which variant of a kernel serves a launch, and when a better one is worth compiling.
//!
//! A *case* is a set of launches that agree on some words of the block. The first launch makes a case that relies on
//! every word that could help. When a launch differs, the words that changed are given up for good, so a kernel soon
//! settles on a general case. From there on, compiling is paid for by the time of the launches so far:
//!
//! - quick code is replaced by fully optimised code;
//! - launches that recur with the same words get a case of their own again;
//! - such a case tries other tunings on real launches, and keeps the fastest. All give the same bits.

use std::hash::{BuildHasher, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cranecl_workgroup::{Dependence, Survey, Tuning, block};
use rustc_hash::FxBuildHasher;

use crate::Tier;
use crate::block::Block;
use crate::case::{Case, Step};
use crate::launch::{Launch, LaunchError, Piece};
use crate::variant::{Order, Toolchain, Variant};

pub(crate) struct Variants {
    pub survey: Survey,
    /// The words that a variant may rely on.
    words: Vec<usize>,
    state: Mutex<State>,
}

struct State {
    /// Those that rely on most come first.
    cases: Vec<Case>,
    /// For each word: whether it has been seen to change.
    changes: Vec<bool>,
    compiled: u32,
    specialised: u32,
}

impl Variants {
    const MAX_CASES: usize = 64;
    /// For one work-item, in seconds.
    const INSTRUCTION_TIME: f32 = 1e-11;
    /// Launches that recur in a longer cycle than there are cases would never stop compiling.
    const MAX_SPECIALISED: u32 = 48;
    /// Quick code would lose more than optimising costs on a launch this long.
    const LONG_LAUNCH: Duration = Duration::from_micros(700);

    pub fn new(survey: Survey) -> Variants {
        let words = (0..survey.dependence.len()).filter(|&word| survey.dependence[word] != Dependence::None).collect();
        let state =
            State { cases: Vec::new(), changes: vec![false; survey.dependence.len()], compiled: 0, specialised: 0 };
        Variants { survey, words, state: Mutex::new(state) }
    }

    #[inline]
    pub fn launch(&self, tools: &Toolchain, block: Block, threads: usize) -> Result<Launch, LaunchError> {
        let piece = |block| self.piece(tools, block, threads as u64, None).map_err(LaunchError);
        if !block.is_partial() {
            return Ok(Launch::new(piece(block)?, Vec::new()));
        }
        Launch::of_pieces(block.pieces().map(piece))
    }

    /// The same launch with the code that is best by now.
    pub fn renew(&self, tools: &Toolchain, launch: &Launch, threads: usize) -> Result<Launch, String> {
        Launch::of_pieces(
            launch.choices().map(|(block, had)| self.piece(tools, block.clone(), threads as u64, Some(had))),
        )
    }

    /// `had` is the variant that the same launch got before, if it asks again. The error is a line for the build log. No
    /// lock is held while compiling.
    #[inline]
    fn piece(
        &self,
        tools: &Toolchain,
        block: Block,
        threads: u64,
        had: Option<&Arc<Variant>>,
    ) -> Result<Piece, String> {
        let (mut guard, words) = (self.lock(), block.words());
        let state = &mut *guard;
        let case = state.cases.iter_mut().find(|case| case.best.serves(&block));
        let (order, fallback) = match case {
            Some(case) if case.is_settled => return Ok(Piece::new(case.best.clone(), block)),
            Some(case) => {
                let signature = || (state.specialised < Variants::MAX_SPECIALISED).then(|| self.signature(words));
                let is_exact = case.best.words.len() == self.words.len();
                let step = match had {
                    Some(had) => case.second_step(had, is_exact),
                    None if is_exact => case.exact_step(block.items()),
                    None => case.general_step(block.items(), signature()),
                };
                let order = match step {
                    Step::Run(variant) => return Ok(Piece::new(variant, block)),
                    Step::Compile(tuning) => self.order(tuning, |word| case.best.words.iter().any(|it| it.0 == word)),
                    Step::Specialise => {
                        state.specialised += 1;
                        self.order(Tuning::FULL, |_| true)
                    }
                };
                (order, Some(case.best.clone()))
            }
            None => (self.first_order(state, tools, words, threads), None),
        };
        state.compiled += 1;
        let order = Order { number: state.compiled, ..order };
        drop(guard);
        let variant = match (Variant::compile(tools, &self.survey, &block, threads, &order), fallback) {
            (Ok(variant), _) => Arc::new(variant),
            // Better code may be past a limit that the code in hand is not.
            (Err(_), Some(fallback)) => {
                let mut state = self.lock();
                state.cases.iter_mut().for_each(|case| case.is_settled |= Arc::ptr_eq(&case.best, &fallback));
                return Ok(Piece::new(fallback, block));
            }
            (Err(reason), None) => return Err(reason),
        };
        if tools.policy.tier != Tier::Random {
            let is_settled = tools.policy.tier != Tier::Adaptive || !tools.optimises;
            self.lock().add(variant.clone(), is_settled);
        }
        Ok(Piece::new(variant, block))
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn signature(&self, words: &[u64]) -> u64 {
        let mut hasher = FxBuildHasher.build_hasher();
        self.words.iter().for_each(|&word| hasher.write_u64(words[word]));
        hasher.finish().wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1
    }

    fn order(&self, tuning: Tuning, relies_on: impl Fn(usize) -> bool) -> Order {
        let is_known = |(word, dependence): (usize, &Dependence)| match dependence {
            Dependence::None => false,
            Dependence::Helpful => relies_on(word),
            Dependence::Required => true,
        };
        let known = self.survey.dependence.iter().enumerate().map(is_known).collect();
        Order { known, tuning, unless_longer: None, number: 0 }
    }

    /// For a launch that no case covers.
    fn first_order(&self, state: &mut State, tools: &Toolchain, words: &[u64], threads: u64) -> Order {
        for &(word, value) in state.cases.iter().flat_map(|case| &case.best.words) {
            state.changes[word] |= words[word] != value;
        }
        let is_stable = |word: usize| !state.changes[word];
        match tools.policy.tier {
            _ if !tools.optimises => self.order(Tuning::PLAIN, |_| false),
            Tier::Quick => self.order(Tuning::QUICK, is_stable),
            Tier::Full => self.order(Tuning::FULL, is_stable),
            Tier::General => self.order(Tuning::FULL, |word| word < block::PARAMETERS && is_stable(word)),
            Tier::Random => {
                let seed = FxBuildHasher.hash_one((self.signature(words), self.survey.instructions, state.compiled));
                let roll = |question: usize| {
                    FxBuildHasher.hash_one((seed, question)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
                };
                self.order(Tuning::arbitrary(roll), |word| roll(100) % 2 == 0 || roll(101 + word) % 2 == 0)
            }
            Tier::Adaptive => {
                // Compiling takes longer for a long kernel, so its launch must be longer too.
                let limit = Variants::LONG_LAUNCH + Duration::from_micros(2) * self.survey.instructions as u32;
                // A low guess saves drafting quick code in vain.
                let items = block::range_items(words) / threads;
                if items as f32 * self.survey.likely_steps * Variants::INSTRUCTION_TIME > limit.as_secs_f32() {
                    return self.order(Tuning::FULL, is_stable);
                }
                Order { unless_longer: Some((limit, Tuning::FULL)), ..self.order(Tuning::QUICK, is_stable) }
            }
        }
    }
}

impl State {
    fn add(&mut self, variant: Arc<Variant>, is_settled: bool) {
        if let Some(case) = self.cases.iter_mut().find(|case| case.best.words == variant.words) {
            return case.add(variant);
        }
        if self.cases.len() == Variants::MAX_CASES {
            let coldest = (0..self.cases.len()).min_by_key(|&index| self.cases[index].earned);
            self.cases.remove(coldest.unwrap_or(0));
        }
        let place = self.cases.partition_point(|case| case.best.words.len() > variant.words.len());
        self.cases.insert(place, Case::new(variant, is_settled));
    }
}
