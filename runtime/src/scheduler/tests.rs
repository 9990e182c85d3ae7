//! Runs small programs under thousands of interleavings. Shuttle fails any in which all threads sleep.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use super::{Role, Scheduler, Scope, Work};
use crate::sync::atomic::WRITES;
use crate::sync::thread;
use crate::{Command, Device, Event, Failure, Memory, Placement, Queue, QueueOptions, Shape, Stage, Transfer};

fn explore(program: fn()) {
    let mut config = shuttle::Config::new();
    config.stack_size = 1 << 18;
    shuttle::Runner::new(shuttle::scheduler::RandomScheduler::new_from_seed(1, 1500), config.clone()).run(program);
    shuttle::Runner::new(shuttle::scheduler::PctScheduler::new_from_seed(1, 4, 1500), config).run(program);
}

fn queue(device: &Arc<Device>, is_out_of_order: bool) -> Queue {
    Queue::new(Arc::default(), device.clone(), QueueOptions { is_out_of_order, ..QueueOptions::default() })
}

fn enqueue(queue: &Queue, command: Command, after: &[&Arc<Event>]) -> Arc<Event> {
    queue.enqueue(command, Placement { after, wants_event: true, ..Placement::default() }).unwrap().unwrap()
}

/// Appends a digit to a number.
fn append(number: &Arc<AtomicUsize>, digit: usize) -> Command {
    let number = number.clone();
    Command::Host(Box::new(move || {
        let before = number.load(SeqCst);
        thread::yield_now();
        number.store(before * 10 + digit, SeqCst);
    }))
}

/// A fill that is large enough for all threads, and a test of whether it is whole.
fn fill(value: u8) -> (Command, impl Fn() -> bool) {
    const BYTES: usize = 400 << 10;
    let memory = Memory::allocate(BYTES, 1).unwrap();
    // SAFETY: the test reads the bytes only before and after the command.
    let sample = |memory: &Memory, task: usize| unsafe { memory.start().add(task << 14) };
    // SAFETY: as above.
    (0..25).for_each(|task| unsafe { *sample(&memory, task) = !value });
    let command = Command::Transfer(Transfer::fill(memory.region(0, Shape::linear(BYTES)).unwrap(), &[value]));
    // SAFETY: as above.
    (command, move || (0..25).all(|task| unsafe { *sample(&memory, task) } == value))
}

#[test]
fn shared_jobs_are_whole_when_their_events_end() {
    explore(|| {
        let caller = |value| {
            let queue = queue(Device::root(), false);
            let fills =
                [fill(value), fill(value + 1)].map(|(command, is_whole)| (enqueue(&queue, command, &[]), is_whole));
            assert!(fills.iter().all(|(event, is_whole)| event.wait().is_ok() && is_whole()));
        };
        let other = thread::spawn(move || caller(1));
        caller(3);
        other.join().unwrap();
    });
}

#[test]
fn order_holds_across_queues_devices_and_user_events() {
    explore(|| {
        let part = Device::root().partition_by_counts(&[1]).remove(0);
        let (first, second, gate) = (queue(Device::root(), true), queue(&part, false), Event::user());
        let (number, opener) = (Arc::default(), gate.clone());
        thread::spawn(move || opener.set(Ok(())));
        let one = enqueue(&first, append(&number, 1), &[&gate]);
        enqueue(&second, append(&number, 2), &[&one]);
        let three = enqueue(&second, append(&number, 3), &[]);
        enqueue(&first, append(&number, 4), &[&three]);
        first.finish();
        assert_eq!(number.load(SeqCst), 1234);
    });
}

#[test]
fn work_that_nobody_helps_with_ends_and_calls_back_once() {
    explore(|| {
        let (queue, (command, is_whole)) = (queue(Device::root(), false), fill(1));
        enqueue(&queue, command, &[]);
        let (done, signal) = crate::sync::mpsc::channel();
        enqueue(&queue, Command::Nothing, &[]).on(Stage::Ended, move |status| done.send(status).unwrap());
        assert_eq!(signal.iter().collect::<Vec<_>>(), [Ok(Stage::Ended)]);
        assert!(is_whole());
    });
}

#[test]
fn a_failure_reaches_a_command_that_is_being_enqueued() {
    explore(|| {
        let (queue, gate, number) = (queue(Device::root(), false), Event::user(), Arc::default());
        let failer = gate.clone();
        thread::spawn(move || failer.set(Err(Failure::User(-1))));
        assert_eq!(enqueue(&queue, append(&number, 1), &[&gate]).wait(), Err(Failure::Dependency));
        assert_eq!(enqueue(&queue, append(&number, 2), &[]).wait(), Ok(()));
        assert_eq!(number.load(SeqCst), 2);
    });
}

/// Tasks that only count how many of them have run.
struct Tally(AtomicUsize);

impl Work for Tally {
    fn tasks(&self) -> u64 {
        1024
    }

    fn name(&self) -> String {
        String::new()
    }

    fn expected_time(&self) -> Duration {
        Duration::from_millis(10)
    }

    fn is_bounded(&self) -> bool {
        true
    }

    unsafe fn run(&self, tasks: std::ops::Range<u64>, _: *mut u8) {
        self.0.fetch_add(tasks.count(), SeqCst);
    }
}

#[test]
fn no_place_is_written_by_many_of_128_threads() {
    let launch = || {
        let (scheduler, tally, event) = (Scheduler::new(128, Vec::new(), true), Tally(0.into()), Event::user());
        WRITES.take();
        scheduler.share(&tally, &event, Role::Caller(Scope::leading_to(&event))).unwrap();
        let (writes, mut writers) = (WRITES.take(), HashMap::<usize, HashSet<_>>::new());
        writes.iter().for_each(|(place, thread)| _ = writers.entry(*place).or_default().insert(thread));
        let most = writers.values().map(HashSet::len).max().unwrap();
        println!("{} writes to {} places, with at most {most} threads at one", writes.len(), writers.len());
        assert!(tally.0.load(SeqCst) == 1024 && most <= 16);
    };
    shuttle::Runner::new(shuttle::scheduler::RandomScheduler::new_from_seed(1, 5), shuttle::Config::new()).run(launch);
}
