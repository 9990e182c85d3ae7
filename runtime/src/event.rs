//! The dependency graph. An event is a node: a command that waits for other events, or a gate that the user opens.
//!
//! Edges point forwards only, from an event to those that wait for it, and are dropped when it ends. A command that
//! waits for a failed event does not run, but fails only once all its dependencies have ended, so order is kept.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};

use smallvec::SmallVec;

use crate::command::Runner;
use crate::lock::wait_while;
use crate::queue::Origin;
use crate::scheduler::Scope;
use crate::sync::Condvar;
use crate::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};
use crate::{Command, Device, Lock, clock, fork};

/// How far a command has come. It is submitted when nothing holds it back any more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Queued,
    Submitted,
    Running,
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// An event that it waited for has failed.
    Dependency,
    /// Its working memory could not be had.
    Resources,
    /// Checked mode has found a fault in its kernel.
    Check,
    /// The application's own code for a user event.
    User(i32),
}

/// Is told the stage that it asked for, or the failure that came instead.
type Callback = Box<dyn FnOnce(Result<Stage, Failure>) + Send>;
pub(crate) type Events = SmallVec<[Arc<Event>; 2]>;

pub struct Event {
    /// A user event has none.
    origin: Option<Arc<Origin>>,
    /// Its place in its queue.
    pub(crate) sequence: u64,
    /// That of the process that made it.
    generation: u32,
    stage: AtomicU8,
    has_failed: AtomicBool,
    /// The dependencies that have not ended, and one more while they are being added.
    blockers: AtomicUsize,
    is_doomed: AtomicBool,
    has_callbacks: AtomicBool,
    /// When it reached each stage, if its queue profiles.
    times: [AtomicU64; 4],
    state: Lock<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    command: Option<Command>,
    dependents: Events,
    callbacks: Vec<(Stage, Callback)>,
    failure: Option<Failure>,
    has_sleepers: bool,
}

impl Event {
    pub fn user() -> Arc<Event> {
        Arc::new(Event::new(None, 0, Stage::Submitted, None))
    }

    /// A node that can't start before [`Event::unblock`] is called for it.
    pub(crate) fn pending(origin: Arc<Origin>, sequence: u64, command: Command) -> Arc<Event> {
        let event = Event::new(Some(origin), sequence, Stage::Queued, Some(command));
        event.stamp(Stage::Queued);
        Arc::new(event)
    }

    /// The record of a command that ran, from `started` until now, without entering the graph.
    pub(crate) fn past(origin: Arc<Origin>, started: u64) -> Arc<Event> {
        let mut event = Event::new(Some(origin), 0, Stage::Ended, None);
        event.times = [started; 4].map(AtomicU64::new);
        event.stamp(Stage::Ended);
        Arc::new(event)
    }

    #[inline]
    fn new(origin: Option<Arc<Origin>>, sequence: u64, stage: Stage, command: Option<Command>) -> Event {
        Event {
            origin,
            sequence,
            generation: fork::generation(),
            stage: AtomicU8::new(stage as u8),
            has_failed: AtomicBool::new(false),
            blockers: AtomicUsize::new(1),
            is_doomed: AtomicBool::new(false),
            has_callbacks: AtomicBool::new(false),
            times: Default::default(),
            state: Lock::new(State { command, ..State::default() }),
            ended: Condvar::new(),
        }
    }

    pub fn status(&self) -> Result<Stage, Failure> {
        match self.stage() {
            Stage::Ended if self.has_failed.load(Relaxed) && self.generation != fork::generation() => {
                Err(Failure::Resources)
            }
            Stage::Ended if self.has_failed.load(Relaxed) => self.state.lock().failure.map_or(Ok(Stage::Ended), Err),
            stage => Ok(stage),
        }
    }

    #[inline]
    fn stage(&self) -> Stage {
        [Stage::Queued, Stage::Submitted, Stage::Running, Stage::Ended][usize::from(self.stage.load(SeqCst) & 3)]
    }

    #[inline]
    pub(crate) fn has_ended(&self) -> bool {
        self.stage() == Stage::Ended
    }

    /// Whether it is yet to end. A command that was in flight at a `fork` never will in the child, so there it fails.
    fn is_pending(&self) -> bool {
        if self.generation != fork::generation() && self.origin.is_some() && !self.has_ended() {
            // Its lock may have been held at that moment.
            self.has_failed.store(true, Relaxed);
            self.advance(Stage::Ended);
        }
        !self.has_ended()
    }

    /// When it reached a stage, if it is complete and its queue profiles.
    pub fn time(&self, stage: Stage) -> Option<u64> {
        let is_known = self.origin.as_ref()?.profiles && self.status() == Ok(Stage::Ended);
        is_known.then(|| self.times[stage as usize].load(Relaxed))
    }

    /// Has `callback` called once the event reaches `stage`: at once if it has, or else by the thread that moves it.
    pub fn on(&self, stage: Stage, callback: impl FnOnce(Result<Stage, Failure>) + Send + 'static) {
        let mut state = self.state.lock();
        self.has_callbacks.store(true, SeqCst);
        if self.stage() < stage {
            state.callbacks.push((stage, Box::new(callback)));
            drop(state);
            Device::root().scheduler().flush();
        } else {
            drop(state);
            callback(self.status().and(Ok(stage)));
        }
    }

    /// Ends a user event, unless it has ended already.
    pub fn set(&self, outcome: Result<(), Failure>) -> bool {
        let is_first = self.claim_user_event();
        if is_first {
            self.end(outcome).into_iter().for_each(Event::hand_to_workers);
            self.call_back();
        }
        is_first
    }

    /// Whether this is a user event, and the caller the first who wants to end it.
    pub(crate) fn claim_user_event(&self) -> bool {
        self.origin.is_none() && self.blockers.swap(0, AcqRel) == 1
    }

    /// Blocks until the event has ended, and helps with the work that leads there.
    pub fn wait(self: &Arc<Event>) -> Result<(), Failure> {
        self.wait_within(Scope::leading_to(self));
        self.status().map(drop)
    }

    pub(crate) fn wait_within(&self, scope: Scope<'_>) {
        if self.is_pending() {
            Device::root().scheduler().wait(self, scope);
        }
    }

    pub(crate) fn sleep_until_ended(&self) {
        let mut state = self.state.lock();
        state.has_sleepers = true;
        drop(wait_while(&self.ended, state, |_| !self.has_ended()));
    }

    pub(crate) fn origin(&self) -> Option<&Arc<Origin>> {
        self.origin.as_ref()
    }

    /// Makes the event wait for another. Returns whether that one has failed already.
    pub(crate) fn depend_on(self: &Arc<Event>, other: &Event) -> bool {
        if other.is_pending() {
            let mut state = other.state.lock();
            if !other.has_ended() {
                self.blockers.fetch_add(1, Relaxed);
                state.dependents.push(self.clone());
                return false;
            }
        }
        other.has_failed.load(Relaxed)
    }

    /// Takes away one blocker, and returns whether it was the last.
    pub(crate) fn unblock(&self, has_failed: bool) -> bool {
        if has_failed {
            self.is_doomed.store(true, Relaxed);
        }
        let is_ready = self.blockers.fetch_sub(1, AcqRel) == 1;
        if is_ready && self.prospect().is_ok() {
            self.advance(Stage::Submitted);
        }
        is_ready
    }

    /// A failure, if one of its dependencies has failed.
    pub(crate) fn prospect(&self) -> Result<(), Failure> {
        if self.is_doomed.load(Acquire) { Err(Failure::Dependency) } else { Ok(()) }
    }

    /// Passes a command that is ready to its device's threads.
    pub(crate) fn hand_to_workers(self: Arc<Event>) {
        if let Some(origin) = self.origin.clone() {
            origin.device.scheduler().offer(self, 0);
            origin.device.scheduler().flush();
        }
    }

    /// Runs a command that is ready, and returns those that are ready because of it. [`Event::call_back`] must follow.
    pub(crate) fn execute(&self, run: Runner<'_>) -> Events {
        let command = self.state.lock().command.take();
        let outcome = self.prospect().and_then(|()| {
            self.advance(Stage::Running);
            self.call_back();
            command.as_ref().map_or(Ok(()), |command| command.execute(run))
        });
        // Whoever sees the end may count on the command having let go of its objects.
        drop(command);
        self.end(outcome)
    }

    /// Returns the events that are ready because of it. [`Event::call_back`] must follow.
    pub(crate) fn end(&self, outcome: Result<(), Failure>) -> Events {
        let mut state = self.state.lock();
        state.failure = outcome.err();
        self.has_failed.store(outcome.is_err(), Relaxed);
        self.advance(Stage::Ended);
        let (mut dependents, has_sleepers) = (std::mem::take(&mut state.dependents), state.has_sleepers);
        drop(state);
        if has_sleepers {
            self.ended.notify_all();
        }
        dependents.retain(|dependent| dependent.unblock(outcome.is_err()));
        dependents
    }

    pub(crate) fn advance(&self, stage: Stage) {
        self.stamp(stage);
        self.stage.store(stage as u8, SeqCst);
    }

    fn stamp(&self, stage: Stage) {
        if self.origin.as_ref().is_some_and(|origin| origin.profiles) {
            self.times[stage as usize].store(clock::now(), Relaxed);
        }
    }

    pub(crate) fn has_callbacks(&self) -> bool {
        self.has_callbacks.load(SeqCst)
    }

    /// Calls the callbacks whose stage has come. No lock is held meanwhile, so they may use the API.
    pub(crate) fn call_back(&self) {
        if self.has_callbacks() {
            let status = self.status();
            let reached = status.unwrap_or(Stage::Ended);
            let mut due: Vec<_> = self.state.lock().callbacks.extract_if(.., |(stage, _)| *stage <= reached).collect();
            due.sort_by_key(|(stage, _)| *stage);
            due.into_iter().for_each(|(stage, callback)| callback(status.and(Ok(stage))));
        }
    }
}
