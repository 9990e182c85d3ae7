//! The workers. Each watches a seat, which is a cache line of its own, so that starting and ending a job writes to no
//! place that all threads share. A worker spins for a moment after its last work, then leaves its rayon thread to sleep.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::job::Job;
use super::{NEVER, Role, Scheduler};
use crate::lock::wait_while;
use crate::sync::Condvar;
use crate::sync::atomic::AtomicUsize;
use crate::{Lock, clock};

/// No thread serves the seat.
const EMPTY: usize = 0;
/// Its worker is looking for work, or is on its way.
const IDLE: usize = 1;
/// Its worker has found work by itself.
const BUSY: usize = 2;
/// Any other state is the address of a job that the worker is invited to, plus this once it has accepted.
const ACCEPTED: usize = 1;

#[derive(Default)]
#[repr(align(128))]
pub struct Seat(AtomicUsize);

impl Seat {
    fn change(&self, from: usize, to: usize) -> bool {
        self.0.compare_exchange(from, to, SeqCst, SeqCst).is_ok()
    }

    pub fn is_idle(&self) -> bool {
        self.0.load(SeqCst) == IDLE
    }

    pub fn is_empty(&self) -> bool {
        self.0.load(SeqCst) == EMPTY
    }

    /// Takes back an invitation, if it was not accepted. Returns whether the worker has nothing to do with the job.
    pub fn dismiss(&self, job: &Job<'_>) -> bool {
        let invitation = ptr::from_ref(job).addr();
        match self.0.load(SeqCst) {
            state if state == invitation => self.change(invitation, IDLE),
            state => state != invitation + ACCEPTED,
        }
    }
}

impl Scheduler {
    /// Invites the workers at these seats, and returns how many were still free. The job must outlive
    /// [dismissing](Seat::dismiss) each of them.
    pub(super) fn invite(self: &Arc<Self>, job: &Job<'_>, seats: &[usize]) -> usize {
        let invitation = ptr::from_ref(job).expose_provenance();
        let (mut invited, mut empty) = (0, Vec::new());
        for &seat in seats {
            if self.seats[seat].change(IDLE, invitation) {
                invited += 1;
            } else if self.seats[seat].change(EMPTY, invitation) {
                empty.push(seat);
            }
        }
        invited += empty.len();
        self.wake(empty);
        invited
    }

    /// Makes sure that some worker is idle, unless all are busy. Returns false if there can be no workers.
    pub(super) fn rouse_one(self: &Arc<Self>) -> bool {
        self.pool.is_available() && {
            self.rouse(1);
            true
        }
    }

    /// Wakes workers until `count` are idle or none is asleep. The pool is available.
    pub(super) fn rouse(self: &Arc<Self>, count: usize) {
        let missing = count - self.seats.iter().filter(|seat| seat.is_idle()).take(count).count();
        let claimed =
            (0..self.seats.len()).filter(|&seat| self.seats[seat].is_empty() && self.seats[seat].change(EMPTY, IDLE));
        self.wake(claimed.take(missing).collect());
    }

    /// Finds a thread for each of these seats. Waking takes microseconds, so the woken ones wake the rest.
    fn wake(self: &Arc<Self>, mut seats: Vec<usize>) {
        let Some(own) = seats.pop() else { return };
        let scheduler = self.clone();
        self.pool.spawn(move || {
            while !seats.is_empty() {
                scheduler.wake(seats.split_off(seats.len() / 2));
            }
            scheduler.serve(own);
        });
    }

    fn serve(self: &Arc<Self>, number: usize) {
        let (seat, role) = (&self.seats[number], Role::Worker(number));
        let mut spin = Spin::default();
        let mut jobs_seen = 0;
        loop {
            let state = seat.0.load(SeqCst);
            let due = self.due.load(SeqCst);
            if state != IDLE {
                if seat.change(state, state + ACCEPTED) {
                    // Someone may have counted on this worker for the ready commands.
                    self.flush();
                    // SAFETY: the leader keeps the job alive until the seat no longer names it.
                    unsafe { &*ptr::with_exposed_provenance::<Job<'_>>(state) }.take_part(role, &|| ());
                    seat.0.store(IDLE, SeqCst);
                    self.bell.ring();
                    spin = Spin::default();
                }
            } else if (due != NEVER && due <= clock::now()) || self.board.has_news(role, jobs_seen) {
                if seat.change(IDLE, BUSY) {
                    let taken = if due == NEVER { None } else { self.take_ready(|_| true) };
                    self.flush();
                    match taken {
                        Some(event) => self.lead(event, role),
                        None => _ = self.join_posted(role, &mut jobs_seen),
                    }
                    seat.0.store(IDLE, SeqCst);
                    spin = Spin::default();
                }
            } else if !spin.once() && seat.change(IDLE, EMPTY) {
                // Whoever brought work just now may have seen this seat idle, and woken nobody.
                let is_needed = self.has_ready() || self.board.has_news(role, jobs_seen);
                if !is_needed || !seat.change(EMPTY, IDLE) {
                    return;
                }
                spin = Spin::default();
            }
        }
    }
}

/// Waiting without sleep, for a limited time.
#[derive(Default)]
pub struct Spin {
    rounds: u32,
    deadline: Option<u64>,
}

impl Spin {
    /// In nanoseconds: a few times what it costs to sleep and be woken.
    const PATIENCE: u64 = 150_000;

    /// Pauses briefly, and returns whether spinning on is worthwhile.
    #[inline]
    pub fn once(&mut self) -> bool {
        self.rounds += 1;
        std::hint::spin_loop();
        if !self.rounds.is_multiple_of(if cfg!(test) { 1 } else { 128 }) {
            return true;
        }
        // The thread that we wait for may need this very CPU.
        crate::sync::thread::yield_now();
        let now = clock::now();
        now < *self.deadline.get_or_insert(now + Spin::PATIENCE)
    }
}

/// Wakes leaders that sleep until their helpers have left.
#[derive(Default)]
pub struct Bell {
    sleepers: AtomicUsize,
    lock: Lock<()>,
    signal: Condvar,
}

impl Bell {
    /// `is_done` reads atomics whose writers then ring.
    pub fn wait_until(&self, mut is_done: impl FnMut() -> bool) {
        let mut spin = Spin::default();
        while !is_done() {
            if !spin.once() {
                self.sleepers.fetch_add(1, SeqCst);
                drop(wait_while(&self.signal, self.lock.lock(), |()| !is_done()));
                self.sleepers.fetch_sub(1, Relaxed);
            }
        }
    }

    pub fn ring(&self) {
        if self.sleepers.load(SeqCst) > 0 {
            drop(self.lock.lock());
            self.signal.notify_all();
        }
    }
}
