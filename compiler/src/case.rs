//! A set of launches that agree on some words of the block, and the search for their best code.
//!
//! Compiling is paid for by the time of the launches so far. That is counted as they are enqueued, since an
//! application may enqueue thousands before the first has run.

use std::sync::Arc;
use std::time::Duration;

use cranecl_workgroup::Tuning;

use crate::variant::Variant;

pub(crate) struct Case {
    pub best: Arc<Variant>,
    pub is_settled: bool,
    /// What its launches were expected to take, on all threads together.
    pub earned: Duration,
    /// The variant that is being timed against the best, and how many launches it has been given.
    challenger: Option<(Arc<Variant>, u32)>,
    tried: Vec<Tuning>,
    /// Tiles that lost by more than streaming or prefetching could make up.
    beaten: Vec<Tuning>,
    trials: u32,
    /// The same as `earned` for some of the launches' signatures, by their hashes.
    heat: Vec<(u64, Duration)>,
}

pub(crate) enum Step {
    Run(Arc<Variant>),
    /// Another variant for the same case.
    Compile(Tuning),
    /// A new case for just this launch's words.
    Specialise,
}

impl Case {
    const MAX_TRIALS: u32 = 12;
    /// How many launches a variant is judged by. The first finds its code and its data cold.
    const TRIAL_RUNS: u32 = 3;
    const SIGNATURES: usize = 128;
    /// With one place each, two launches that take turns could evict each other for ever.
    const WAYS: usize = 4;
    /// A program that launches often can afford some compiling, however short the launches.
    const LAUNCH_CREDIT: Duration = Duration::from_micros(20);

    pub fn new(best: Arc<Variant>, is_settled: bool) -> Case {
        let (tried, beaten, heat) = (Vec::new(), Vec::new(), Vec::new());
        Case { best, is_settled, earned: Duration::ZERO, challenger: None, tried, beaten, trials: 0, heat }
    }

    /// Takes what [`Step::Compile`] asked for.
    pub fn add(&mut self, variant: Arc<Variant>) {
        if self.best.tuning == Tuning::QUICK { self.best = variant } else { self.challenger = Some((variant, 1)) }
    }

    /// For a case that relies on every word that could help.
    #[inline]
    pub fn exact_step(&mut self, items: u64) -> Step {
        self.earn(items);
        if self.best.tuning == Tuning::QUICK { self.upgrade() } else { self.trial() }
    }

    /// For any other. `signature` is a hash of all those words, if the launch may get a case of its own.
    #[inline]
    pub fn general_step(&mut self, items: u64, signature: Option<u64>) -> Step {
        let earned = self.earn(items);
        let Some(signature) = signature else { return self.upgrade() };
        self.heat.resize(Case::SIGNATURES, (0, Duration::ZERO));
        let set = &mut self.heat[(signature >> 32) as usize * Case::WAYS % Case::SIGNATURES..][..Case::WAYS];
        let entry = set.iter_mut().min_by_key(|entry| (entry.0 != signature, entry.1)).expect("a set has entries");
        let earlier = if entry.0 == signature { entry.1 } else { Duration::ZERO };
        let pays = earlier > 4 * self.best.compile_time;
        *entry = (signature, if pays { Duration::ZERO } else { earlier + earned });
        if pays { Step::Specialise } else { self.upgrade() }
    }

    /// For a launch that has been counted, and is about to run.
    pub fn second_step(&mut self, had: &Arc<Variant>, is_exact: bool) -> Step {
        match &self.challenger {
            Some((challenger, _)) if Arc::ptr_eq(challenger, had) => Step::Run(had.clone()),
            _ if is_exact && self.best.tuning != Tuning::QUICK => self.trial(),
            _ => Step::Run(self.best.clone()),
        }
    }

    #[inline]
    fn earn(&mut self, items: u64) -> Duration {
        let earned = Duration::from_nanos((self.best.item_nanoseconds() * items as f32) as u64) + Case::LAUNCH_CREDIT;
        self.earned = self.earned.saturating_add(earned);
        earned
    }

    #[inline]
    fn upgrade(&self) -> Step {
        let pays = self.best.tuning == Tuning::QUICK && self.earned > 2 * self.best.compile_time;
        if pays { Step::Compile(Tuning::FULL) } else { Step::Run(self.best.clone()) }
    }

    fn trial(&mut self) -> Step {
        if let Some((challenger, given)) = &mut self.challenger {
            let (runs, ratio) =
                (challenger.runs(), challenger.least_item_nanoseconds() / self.best.least_item_nanoseconds());
            if runs < *given {
                return Step::Run(self.best.clone());
            } else if *given < Case::TRIAL_RUNS && ratio < if runs > 1 { 1.2 } else { 2.0 } {
                *given += 1;
                return Step::Run(challenger.clone());
            }
            if ratio < 0.96 {
                std::mem::swap(&mut self.best, challenger);
            }
            let losers = || [&challenger.tuning].into_iter().chain(&challenger.synonyms);
            self.tried.extend(losers());
            if ratio > 1.3 {
                self.beaten.extend(losers().map(|it| it.tile()));
            }
            (self.challenger, self.trials) = (None, self.trials + 1);
        }
        let best = &self.best;
        let is_hopeless = |it: &Tuning| self.beaten.contains(&it.tile()) && it.tile() != best.synonyms[0].tile();
        let untried =
            best.alternatives.iter().find(|it| **it != best.tuning && !self.tried.contains(it) && !is_hopeless(it));
        let pays = best.runs() >= 2 && self.earned > 2 * (self.trials + 1) * best.compile_time;
        match untried.filter(|_| self.trials < Case::MAX_TRIALS) {
            Some(&tuning) if pays => return Step::Compile(tuning),
            Some(_) => {}
            None => self.is_settled = true,
        }
        Step::Run(best.clone())
    }
}
