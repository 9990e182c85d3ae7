//! Decides which threads run a device's commands.
//!
//! A command whose dependencies have ended is *ready*. The thread that takes it is its *leader*: a worker, or an
//! application's thread that waits for it. The leader runs small work alone, and shares the rest as a [`job`] with
//! other workers, each of which has a [`seat`].
//!
//! Most commands are waited for right after they are enqueued, and the waiting thread is the cheapest leader. So
//! workers leave a new command alone for a moment, and none is woken for a small one. Should nobody come to wait or
//! flush, the *watchdog* wakes a worker within a millisecond. It stops when there is nothing to watch.

mod job;
mod pool;
mod seat;
#[cfg(test)]
mod tests;
mod work;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use job::Board;
use pool::Pool;
use seat::{Bell, Seat, Spin};
pub(crate) use work::{Work, run_alone};

use crate::command::Cost;
use crate::queue::Origin;
use crate::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use crate::{Event, Lock, clock};

/// How long workers leave a new command to the thread that enqueued it, in nanoseconds.
const GRACE: u64 = 15_000;
const WATCH_PERIOD: Duration = Duration::from_millis(1);
const NEVER: u64 = u64::MAX;

pub(crate) struct Scheduler {
    /// One for each compute unit.
    seats: Box<[Seat]>,
    pool: Pool,
    borrows_callers: bool,
    /// Higher priorities first.
    ready: Lock<VecDeque<Arc<Event>>>,
    /// From when workers may take a ready command; `NEVER` while there is none.
    due: AtomicU64,
    /// Counts the commands that have become ready, so that a waiting thread looks at them only when there is news.
    offers: AtomicU64,
    board: Board,
    bell: Bell,
    /// The application's threads that sleep until an event ends.
    sleepers: AtomicUsize,
    needs_watching: AtomicBool,
    is_watched: AtomicBool,
    has_errand: AtomicBool,
}

/// The commands that a waiting thread may help with: only those that it waits for in any case.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    origin: Option<&'a Arc<Origin>>,
    first: u64,
    last: u64,
}

impl<'a> Scope<'a> {
    pub fn up_to(origin: &'a Arc<Origin>, last: u64) -> Scope<'a> {
        Scope { origin: Some(origin), first: 0, last }
    }

    pub fn leading_to(event: &'a Event) -> Scope<'a> {
        let stands_alone = event.origin().is_some_and(|origin| origin.is_out_of_order);
        Scope { origin: event.origin(), first: if stands_alone { event.sequence } else { 0 }, last: event.sequence }
    }

    fn contains(&self, event: &Event) -> bool {
        (self.first..=self.last).contains(&event.sequence)
            && self.origin.zip(event.origin()).is_some_and(|(ours, its)| Arc::ptr_eq(ours, its))
    }
}

/// A thread that runs commands.
#[derive(Clone, Copy)]
enum Role<'a> {
    Caller(Scope<'a>),
    /// With the number of its seat.
    Worker(usize),
}

impl Scheduler {
    pub fn new(threads: usize, cpus: Vec<usize>, borrows_callers: bool) -> Arc<Scheduler> {
        Arc::new(Scheduler {
            seats: (0..threads).map(|_| Seat::default()).collect(),
            // The watchdog needs a thread even when all seats are taken.
            pool: Pool::new(threads + usize::from(borrows_callers), cpus),
            borrows_callers,
            ready: Lock::default(),
            due: AtomicU64::new(NEVER),
            offers: AtomicU64::new(0),
            board: Board::default(),
            bell: Bell::default(),
            sleepers: AtomicUsize::new(0),
            needs_watching: AtomicBool::new(false),
            is_watched: AtomicBool::new(false),
            has_errand: AtomicBool::new(false),
        })
    }

    /// Runs an errand that nobody waits for, or drops it: it starts no thread, and takes no CPU from a command.
    pub fn run_if_idle(self: &Arc<Self>, errand: impl FnOnce() + Send + 'static) {
        let is_idle = self.seats.len() > 1 && self.seats.iter().all(|seat| seat.is_empty() || seat.is_idle());
        if is_idle && self.pool.has_started() && !self.has_errand.swap(true, SeqCst) {
            let scheduler = self.clone();
            self.pool.spawn(move || {
                errand();
                scheduler.has_errand.store(false, SeqCst);
            });
        }
    }

    /// Learns of a new command, which is passed only if it is ready.
    pub fn accept(self: &Arc<Self>, ready: Option<Arc<Event>>, cost: Cost, caller_will_wait: bool) {
        let is_ready = ready.is_some();
        if let Some(event) = ready {
            self.offer(event, if self.borrows_callers { clock::now() + GRACE } else { 0 });
        }
        if !self.borrows_callers || !(caller_will_wait || cost.seems_small()) {
            self.flush();
        } else if is_ready && !caller_will_wait {
            self.watch();
        }
    }

    /// Adds a ready command, which workers may take from the time `due`. It wakes nobody.
    pub fn offer(&self, event: Arc<Event>, due: u64) {
        let priority = |event: &Event| event.origin().map(|origin| origin.priority);
        let mut ready = self.ready.lock();
        let place = ready.partition_point(|earlier| priority(earlier) >= priority(&event));
        ready.insert(place, event);
        self.due.fetch_min(due, SeqCst);
        self.offers.fetch_add(1, SeqCst);
    }

    /// Makes sure that a worker will come for the ready commands.
    #[inline]
    pub fn flush(self: &Arc<Self>) {
        if self.has_ready() && !self.rouse_one() {
            // No thread can be started, so this one has to do.
            while let Some(event) = self.take_ready(|_| true) {
                self.lead(event, Role::Worker(0));
            }
        }
    }

    #[inline]
    fn has_ready(&self) -> bool {
        self.due.load(SeqCst) != NEVER
    }

    fn take_ready(&self, suits: impl Fn(&Event) -> bool) -> Option<Arc<Event>> {
        let mut ready = self.ready.lock();
        let place = ready.iter().position(|event| suits(event))?;
        if ready.len() == 1 {
            self.due.store(NEVER, SeqCst);
        }
        ready.remove(place)
    }

    /// Blocks until `event` has ended. Meanwhile it leads or joins those of this scheduler's commands that are in scope.
    pub fn wait(self: &Arc<Self>, event: &Event, scope: Scope<'_>) {
        let role = Role::Caller(scope);
        let (mut offers_seen, mut jobs_seen) = (None, 0);
        let mut spin = Spin::default();
        while !event.has_ended() {
            let offers = Some(self.offers.load(SeqCst));
            if offers != offers_seen {
                offers_seen = offers;
                let taken = self.take_ready(|ready| scope.contains(ready));
                // The event may depend on the others too.
                self.flush();
                if let Some(taken) = taken {
                    self.lead(taken, role);
                    (offers_seen, spin) = (None, Spin::default());
                }
            } else if self.join_posted(role, &mut jobs_seen) {
                spin = Spin::default();
            } else if !spin.once() {
                self.sleepers.fetch_add(1, SeqCst);
                self.open_posted();
                event.sleep_until_ended();
                self.sleepers.fetch_sub(1, SeqCst);
            }
        }
    }

    /// Runs a command, and then those that follow from it for as long as this thread is the best one for them.
    fn lead(self: &Arc<Self>, first: Arc<Event>, role: Role<'_>) {
        let mut next = Some(first);
        while let Some(event) = next.take() {
            for ready in event.execute(&|work| self.share(work, &event, role)) {
                let suits = match role {
                    Role::Caller(scope) => scope.contains(&ready),
                    Role::Worker(_) => {
                        !self.has_ready() && ready.origin().is_some_and(|its| Arc::ptr_eq(its.device.scheduler(), self))
                    }
                };
                // A callback may wait for the next command, so that must not wait for this thread.
                if suits && next.is_none() && !event.has_callbacks() {
                    next = Some(ready);
                } else {
                    ready.hand_to_workers();
                }
            }
            event.call_back();
        }
    }

    /// Has the watchdog look for neglected commands and short-handed jobs soon.
    #[inline]
    fn watch(self: &Arc<Self>) {
        if self.needs_watching.load(SeqCst) {
            return;
        }
        self.needs_watching.store(true, SeqCst);
        if !self.is_watched.swap(true, SeqCst) {
            let scheduler = self.clone();
            if !self.pool.spawn(move || scheduler.keep_watch()) {
                self.is_watched.store(false, SeqCst);
                self.needs_watching.store(false, SeqCst);
                self.flush();
            }
        }
    }

    fn keep_watch(self: &Arc<Self>) {
        loop {
            crate::sync::thread::sleep(WATCH_PERIOD);
            if self.needs_watching.swap(false, SeqCst) {
                self.flush();
                self.open_posted();
                continue;
            }
            self.is_watched.store(false, SeqCst);
            if !self.needs_watching.load(SeqCst) || self.is_watched.swap(true, SeqCst) {
                return;
            }
        }
    }

    /// Whether a thread of the application may be using a CPU.
    fn caller_may_be_running(&self) -> bool {
        self.borrows_callers && self.sleepers.load(Relaxed) == 0
    }
}
