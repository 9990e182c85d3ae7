//! Decides which variant of a kernel serves a launch, and when a better one is worth compiling.
//!
//! A *case* is a set of launches that agree on some words of the block. The first launch makes a case that relies on
//! every word that could help. When a launch differs, the words that changed are given up for good, so a kernel soon
//! settles on a general case. From there on, compiling is paid for by the time already spent running:
//!
//! - quick code is replaced by fully optimised code;
//! - launches that recur with the same words get a case of their own again;
//! - such a case tries other tunings on real launches, and keeps the fastest. All give the same bits.

use std::hash::{BuildHasher, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cranecl_workgroup::{Dependence, Survey, Tuning};
use rustc_hash::FxBuildHasher;

use crate::Tier;
use crate::block::Block;
use crate::launch::Piece;
use crate::variant::{Order, Toolchain, Variant};

pub(crate) struct Variants {
    pub survey: Survey,
    /// The words that a variant may rely on, parameters first since they differ most often.
    words: Vec<usize>,
    state: Mutex<State>,
}

struct State {
    /// Those that rely on most come first.
    cases: Vec<Case>,
    /// For each word: whether it has been seen to change.
    changes: Vec<bool>,
    compiled: u32,
}

struct Case {
    words: Vec<(usize, u64)>,
    best: Arc<Variant>,
    /// The variant that is being timed against the best.
    challenger: Option<Arc<Variant>>,
    tried: Vec<Tuning>,
    trials: u32,
    /// Time spent running the variants that are gone.
    savings: Duration,
    is_settled: bool,
}

impl Variants {
    const MAX_CASES: usize = 64;
    const MAX_TRIALS: u32 = 12;
    /// Quick code would lose more than optimising costs on a launch this long.
    const LONG_LAUNCH: Duration = Duration::from_micros(700);

    pub fn new(survey: Survey) -> Variants {
        let words =
            (0..survey.dependence.len()).rev().filter(|&word| survey.dependence[word] != Dependence::None).collect();
        let state = State { cases: Vec::new(), changes: vec![false; survey.dependence.len()], compiled: 0 };
        Variants { survey, words, state: Mutex::new(state) }
    }

    /// The error is a line for the build log. No lock is held while compiling.
    #[inline]
    pub fn piece(&self, tools: &Toolchain, block: Block, threads: u64) -> Result<Piece, String> {
        let (mut state, mut signature) = (self.lock(), 0);
        let words = block.words();
        let case = state.cases.iter_mut().find(|case| case.words.iter().all(|&(word, value)| words[word] == value));
        let order = match case {
            Some(case) if case.is_settled => return Ok(Piece::new(case.best.clone(), block, signature)),
            Some(case) => {
                let is_exact = case.words.len() == self.words.len();
                signature = if is_exact { 0 } else { self.signature(words) };
                match case.next_step(is_exact, signature) {
                    Step::Run(variant) => return Ok(Piece::new(variant, block, signature)),
                    Step::Compile(tuning) => self.order(tuning, |word| case.words.iter().any(|it| it.0 == word)),
                    Step::Specialise => self.order(Tuning::FULL, |_| true),
                }
            }
            None => self.first_order(&mut state, tools, words),
        };
        state.compiled += 1;
        let order = Order { number: state.compiled, ..order };
        drop(state);
        let variant = Arc::new(Variant::compile(tools, &self.survey, &block, threads, &order)?);
        if tools.policy.tier != Tier::Random {
            let relied_on = self.words.iter().filter(|&&word| order.known[word]).map(|&word| (word, words[word]));
            let is_settled = tools.policy.tier != Tier::Adaptive || !tools.optimises;
            self.lock().add(relied_on.collect(), variant.clone(), is_settled);
        }
        Ok(Piece::new(variant, block, signature))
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
    fn first_order(&self, state: &mut State, tools: &Toolchain, words: &[u64]) -> Order {
        for &(word, value) in state.cases.iter().flat_map(|case| &case.words) {
            state.changes[word] |= words[word] != value;
        }
        let is_stable = |word: usize| !state.changes[word];
        match tools.policy.tier {
            _ if !tools.optimises => self.order(Tuning::PLAIN, |_| false),
            Tier::Quick => self.order(Tuning::QUICK, is_stable),
            Tier::Full => self.order(Tuning::FULL, is_stable),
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
                Order { unless_longer: Some((limit, Tuning::FULL)), ..self.order(Tuning::QUICK, is_stable) }
            }
        }
    }
}

impl State {
    fn add(&mut self, words: Vec<(usize, u64)>, variant: Arc<Variant>, is_settled: bool) {
        if let Some(case) = self.cases.iter_mut().find(|case| case.words == words) {
            if case.best.tuning == Tuning::QUICK {
                case.savings = case.best.spent();
                case.best = variant;
            } else {
                case.challenger = Some(variant);
            }
            return;
        }
        if self.cases.len() == Variants::MAX_CASES {
            let coldest = (0..self.cases.len()).min_by_key(|&index| self.cases[index].best.spent());
            self.cases.remove(coldest.unwrap_or(0));
        }
        let place = self.cases.partition_point(|case| case.words.len() > words.len());
        let case = Case {
            words,
            best: variant,
            challenger: None,
            tried: Vec::new(),
            trials: 0,
            savings: Duration::ZERO,
            is_settled,
        };
        self.cases.insert(place, case);
    }
}

enum Step {
    Run(Arc<Variant>),
    /// Another variant for the same case.
    Compile(Tuning),
    /// A new case for just this launch's words.
    Specialise,
}

impl Case {
    /// How many launches a variant is judged by. The first finds its code and its data cold.
    const TRIAL_RUNS: u32 = 3;

    #[inline]
    fn next_step(&mut self, is_exact: bool, signature: u64) -> Step {
        let (best, price) = (&self.best, 2 * self.best.compile_time);
        if !is_exact && best.spent_on(signature) > 2 * price {
            Step::Specialise
        } else if best.tuning == Tuning::QUICK && best.spent() > price {
            Step::Compile(Tuning::FULL)
        } else if is_exact && best.tuning != Tuning::QUICK {
            self.next_trial()
        } else {
            Step::Run(best.clone())
        }
    }

    fn next_trial(&mut self) -> Step {
        if let Some(challenger) = self.challenger.take() {
            let ratio = challenger.least_item_nanoseconds() / self.best.least_item_nanoseconds();
            let is_hopeless = challenger.runs() > 1 && ratio > 1.3 || challenger.runs() > 0 && ratio > 3.0;
            if challenger.runs() < Case::TRIAL_RUNS && !is_hopeless {
                return Step::Run(self.challenger.insert(challenger).clone());
            }
            let loser = if ratio < 0.96 { std::mem::replace(&mut self.best, challenger) } else { challenger };
            self.tried.extend([loser.tuning].iter().chain(&loser.synonyms));
            self.trials += 1;
            self.savings += loser.spent();
        }
        let best = &self.best;
        let untried = best.alternatives.iter().find(|it| **it != best.tuning && !self.tried.contains(it));
        let price = best.compile_time * 2 * (self.trials + 1);
        match untried.filter(|_| self.trials < Variants::MAX_TRIALS) {
            Some(&tuning) if best.runs() >= Case::TRIAL_RUNS && best.spent() + self.savings > price => {
                return Step::Compile(tuning);
            }
            Some(_) => {}
            None => self.is_settled = true,
        }
        Step::Run(best.clone())
    }
}
