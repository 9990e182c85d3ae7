//! Work that several threads share.
//!
//! The leader deals the tasks out in equal ranges and invites a worker for each. A thread takes chunks from the front of
//! its own range, sized by how long the last one took, and then steals the back half of another's. The same worker gets
//! the same range at every launch, so its data is still in its caches.
//!
//! A job with fewer threads than the device has compute units is posted on the *board*. There a waiting caller can join
//! it, and so can workers once it is *open*, which it becomes when it turns out to be long.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use smallvec::SmallVec;

use super::work::Bench;
use super::{Role, Scheduler, Work, run_alone};
use crate::command::Cost;
use crate::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use crate::{Event, Failure, Lock, clock};

// All times are in nanoseconds.
/// The least work that pays for one more thread.
const TIME_PER_THREAD: u64 = 4_000;
/// What the leader spends on each helper, one after the other.
const TIME_PER_INVITATION: u64 = 200;
/// Longer chunks would keep too much from thieves.
const LONGEST_CHUNK: u64 = 100_000;
/// Shorter chunks would cost too much to take.
const SHORTEST_CHUNK: u64 = 2_000;
/// A job that lasts this long is worth every worker.
const LONG_JOB: u64 = 100_000;

pub struct Job<'a> {
    work: &'a dyn Work,
    event: &'a Event,
    tasks: u64,
    /// Ranges count in units of so many tasks, so that both ends fit into one atomic word.
    unit: u64,
    first_chunk: u32,
    /// The caller's, then one for each seat.
    shares: SmallVec<[Share; 5]>,
    /// Those who joined through the board, and have not left.
    guests: AtomicUsize,
    has_panicked: AtomicBool,
}

#[derive(Default)]
#[repr(align(128))]
struct Share {
    range: AtomicU64,
    spent: AtomicU64,
}

impl Share {
    fn set(&self, range: Range<u32>) {
        self.range.store(pack(range), Relaxed);
    }

    /// `split` divides what is left into what stays and what is taken.
    fn take(&self, split: impl Fn(Range<u32>) -> (Range<u32>, Range<u32>)) -> Option<Range<u32>> {
        let stays = |packed| Some(unpack(packed)).filter(|left| !left.is_empty()).map(|left| pack(split(left).0));
        Some(split(unpack(self.range.fetch_update(Relaxed, Relaxed, stays).ok()?)).1)
    }
}

fn pack(range: Range<u32>) -> u64 {
    u64::from(range.start) << 32 | u64::from(range.end)
}

fn unpack(packed: u64) -> Range<u32> {
    (packed >> 32) as u32..packed as u32
}

impl Role<'_> {
    fn share(self) -> usize {
        match self {
            Role::Caller(_) => 0,
            Role::Worker(seat) => seat + 1,
        }
    }
}

impl Job<'_> {
    /// Runs tasks until none is left to take, and calls `is_long` once if that takes long.
    pub(super) fn take_part(&self, role: Role<'_>, is_long: &dyn Fn()) {
        if let Some(bench) = Bench::new(self.work) {
            self.take_part_at(&bench, role, is_long);
        }
    }

    fn take_part_at(&self, bench: &Bench<'_>, role: Role<'_>, is_long: &dyn Fn()) {
        if catch_unwind(AssertUnwindSafe(|| self.drain(bench, role.share(), is_long))).is_err() {
            self.has_panicked.store(true, Relaxed);
        }
    }

    fn drain(&self, bench: &Bench<'_>, own: usize, is_long: &dyn Fn()) {
        let share = &self.shares[own];
        let (mut shortest, mut longest) = (self.first_chunk, self.first_chunk);
        let (mut spent, mut last) = (0, clock::now());
        loop {
            let front = |left: Range<u32>| {
                let size = left.end - left.start;
                let cut = left.start + (size / 3).clamp(shortest, longest).min(size);
                (cut..left.end, left.start..cut)
            };
            let Some(chunk) = share.take(front) else {
                let Some(loot) = self.steal(own) else { break };
                share.set(loot);
                continue;
            };
            let task = |unit: u32| u64::from(unit).saturating_mul(self.unit).min(self.tasks);
            bench.run(task(chunk.start)..task(chunk.end));

            let now = clock::now();
            let took = (now - std::mem::replace(&mut last, now)).max(1);
            let units_in = |time: u64| (chunk.len() as u64 * time / took).clamp(1, u32::MAX.into()) as u32;
            (shortest, longest) = (units_in(SHORTEST_CHUNK), units_in(LONGEST_CHUNK));
            if spent < LONG_JOB && spent + took >= LONG_JOB {
                is_long();
            }
            spent += took;
        }
        share.spent.fetch_add(spent, Relaxed);
    }

    fn steal(&self, thief: usize) -> Option<Range<u32>> {
        let back_half = |left: Range<u32>| {
            let cut = left.start.midpoint(left.end);
            (left.start..cut, cut..left.end)
        };
        self.shares[thief + 1..].iter().chain(&self.shares[..thief]).find_map(|victim| victim.take(back_half))
    }

    fn has_untaken_tasks(&self) -> bool {
        self.shares.iter().any(|share| !unpack(share.range.load(Relaxed)).is_empty())
    }
}

#[derive(Default)]
pub struct Board {
    notices: Lock<SmallVec<[Notice; 2]>>,
    /// Count what has been posted for callers and opened for workers, so that they lock only when there is news.
    posted: AtomicU64,
    opened: AtomicU64,
}

struct Notice {
    /// The address of a job, which lives at least until the notice is removed and its guests have left.
    job: usize,
    vacancies: usize,
    takes_caller: bool,
    is_open: bool,
}

impl Board {
    fn news(&self, role: Role<'_>) -> u64 {
        match role {
            Role::Caller(_) => self.posted.load(SeqCst),
            Role::Worker(_) => self.opened.load(SeqCst),
        }
    }

    pub(super) fn has_news(&self, role: Role<'_>, seen: u64) -> bool {
        self.news(role) != seen
    }
}

impl Scheduler {
    /// Runs all the tasks with as many threads as pay, and returns the time that they spent.
    pub(super) fn share(self: &Arc<Self>, work: &dyn Work, event: &Event, role: Role<'_>) -> Result<Duration, Failure> {
        let (tasks, cost) = (work.tasks(), Cost::of(work));
        let most = (self.seats.len() as u64).min(tasks) as usize;
        if most <= 1 || cost.is_small() || !self.pool.is_available() {
            return run_alone(work);
        }
        let bench = Bench::new(work).ok_or(Failure::Resources)?;
        let expected = cost.time.as_nanos().clamp(1, 1 << 60) as u64;
        let worthwhile = (expected / TIME_PER_THREAD).min((expected / TIME_PER_INVITATION).isqrt());
        let mut wanted = worthwhile.clamp(1, most as u64) as usize;
        if !self.borrows_callers {
            // There is no watchdog to make up for a wrong guess.
            wanted = most;
        } else if matches!(role, Role::Worker(_)) && self.caller_may_be_running() {
            wanted = wanted.min(self.seats.len() - 1);
        }
        let helpers = self.free_seats(wanted - 1);

        let unit = tasks.div_ceil(1 << 30);
        let units = tasks.div_ceil(unit);
        let by_time = units * (LONGEST_CHUNK / 4) / expected;
        // A guess about unbounded work must not let one thread run off with much of it.
        let by_count = units / (most as u64 * if cost.is_bounded { 3 } else { 8 });
        let job = Job {
            work,
            event,
            tasks,
            unit,
            first_chunk: by_time.min(by_count).max(1) as u32,
            shares: (0..=self.seats.len()).map(|_| Share::default()).collect(),
            guests: AtomicUsize::new(0),
            has_panicked: AtomicBool::new(false),
        };
        let boundary = |part: usize| (units * part as u64 / (helpers.len() as u64 + 1)) as u32;
        for (part, share) in [role.share()].into_iter().chain(helpers.iter().map(|seat| seat + 1)).enumerate() {
            job.shares[share].set(boundary(part)..boundary(part + 1));
        }

        // Nothing from here on returns or unwinds before all other threads have let go of the job.
        let staff = 1 + self.invite(&job, &helpers);
        let address = ptr::from_ref(&job).expose_provenance();
        if staff < most {
            let takes_caller = matches!(role, Role::Worker(_));
            self.post(Notice { job: address, vacancies: most - staff, takes_caller, is_open: staff < wanted });
        }
        job.take_part_at(&bench, role, &|| {
            if staff < most {
                self.open_posted();
            }
        });
        if staff < most {
            self.board.notices.lock().retain(|notice| notice.job != address);
        }
        let mut present = helpers;
        self.bell.wait_until(|| {
            present.retain(|seat| !self.seats[*seat].dismiss(&job));
            present.is_empty() && job.guests.load(SeqCst) == 0
        });

        let spent = job.shares.iter().map(|share| share.spent.load(Relaxed)).sum();
        if job.has_panicked.load(Relaxed) { Err(Failure::Resources) } else { Ok(Duration::from_nanos(spent)) }
    }

    /// Up to `count` seats, those of workers that are awake first.
    fn free_seats(&self, count: usize) -> SmallVec<[usize; 16]> {
        let numbers = || 0..self.seats.len();
        let mut seats: SmallVec<[usize; 16]> =
            numbers().filter(|&seat| self.seats[seat].is_idle()).take(count).collect();
        seats.extend(numbers().filter(|&seat| self.seats[seat].is_empty()).take(count - seats.len()));
        seats.sort_unstable();
        seats.dedup();
        seats
    }

    fn post(self: &Arc<Self>, notice: Notice) {
        let (takes_caller, is_open) = (notice.takes_caller, notice.is_open);
        self.board.notices.lock().push(notice);
        if takes_caller {
            self.board.posted.fetch_add(1, SeqCst);
        }
        if is_open {
            self.board.opened.fetch_add(1, SeqCst);
        }
        if self.borrows_callers {
            self.watch();
        }
    }

    /// Opens all posted jobs, and wakes workers for them.
    pub(super) fn open_posted(self: &Arc<Self>) {
        let mut vacancies = 0;
        for notice in self.board.notices.lock().iter_mut() {
            notice.is_open = true;
            vacancies += notice.vacancies;
        }
        if vacancies > 0 {
            self.board.opened.fetch_add(1, SeqCst);
            self.rouse(vacancies);
        }
    }

    /// Helps with one posted job, if there has been news since `seen`. Returns whether it found one.
    pub(super) fn join_posted(&self, role: Role<'_>, seen: &mut u64) -> bool {
        let news = self.board.news(role);
        if news == *seen {
            return false;
        }
        let found = self.board.notices.lock().iter_mut().find_map(|notice| {
            // SAFETY: the notice is on the board, which is locked. After that, the job outlives its guests.
            let job = unsafe { &*ptr::with_exposed_provenance::<Job<'_>>(notice.job) };
            let is_welcome = match role {
                Role::Caller(scope) => notice.takes_caller && scope.contains(job.event),
                Role::Worker(_) => notice.is_open,
            };
            (is_welcome && notice.vacancies > 0 && job.has_untaken_tasks()).then(|| {
                notice.vacancies -= 1;
                notice.takes_caller &= matches!(role, Role::Worker(_));
                job.guests.fetch_add(1, SeqCst);
                job
            })
        });
        let Some(job) = found else {
            *seen = news;
            return false;
        };
        job.take_part(role, &|| ());
        job.guests.fetch_sub(1, SeqCst);
        self.bell.ring();
        true
    }
}
