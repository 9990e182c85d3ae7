//! Command queues: they turn the order of enqueueing into edges of the dependency graph.
//!
//! A small command that nothing holds back skips the graph and runs at once, which is cheaper than any hand-over.

use std::sync::Arc;

use crate::scheduler::{self, Scope};
use crate::{Command, Context, Device, Event, Failure, Lock, Stage, clock};

pub struct Queue {
    origin: Arc<Origin>,
    order: Lock<Order>,
}

/// Which of the commands that are ready starts first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Low,
    #[default]
    Medium,
    High,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct QueueOptions {
    pub is_out_of_order: bool,
    pub profiles: bool,
    pub priority: Priority,
}

/// What a command knows of its queue, which it may outlive.
pub(crate) struct Origin {
    pub device: Arc<Device>,
    pub is_out_of_order: bool,
    pub profiles: bool,
    pub priority: Priority,
    _context: Arc<Context>,
}

impl Origin {
    pub fn new(context: Arc<Context>, device: Arc<Device>, options: QueueOptions) -> Arc<Origin> {
        let QueueOptions { is_out_of_order, profiles, priority } = options;
        Arc::new(Origin { device, is_out_of_order, profiles, priority, _context: context })
    }
}

#[derive(Default)]
struct Order {
    enqueued: u64,
    /// What every new command waits for: the last command, or out of order the last barrier.
    gate: Option<Arc<Event>>,
    /// Out of order, the commands since the gate that may not have ended.
    open: Vec<Arc<Event>>,
}

/// Where a command goes among the others, and what the caller wants of it.
#[derive(Clone, Copy, Default)]
pub struct Placement<'a> {
    pub after: &'a [&'a Arc<Event>],
    /// Even out of order, it waits for all earlier commands.
    pub after_all: bool,
    /// Even out of order, all later commands wait for it.
    pub before_all: bool,
    pub blocks: bool,
    pub wants_event: bool,
}

impl Queue {
    pub fn new(context: Arc<Context>, device: Arc<Device>, options: QueueOptions) -> Queue {
        Queue { origin: Origin::new(context, device, options), order: Lock::default() }
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.origin.device
    }

    /// Returns an event if one is wanted. It fails only if the command has run, or was to run, within the call.
    pub fn enqueue(&self, command: Command, placement: Placement<'_>) -> Result<Option<Arc<Event>>, Failure> {
        let cost = command.cost();
        let may_run_here = self.device().borrows_callers() || matches!(command, Command::Nothing);
        let mut order = self.order.lock();
        order.gate.take_if(|gate| gate.has_ended());
        let is_free = order.gate.is_none()
            && (!placement.after_all || order.open.iter().all(|event| event.has_ended()))
            && placement.after.iter().all(|event| event.status() == Ok(Stage::Ended));
        if is_free && may_run_here && cost.is_small() {
            let started = if placement.wants_event && self.origin.profiles { clock::now() } else { 0 };
            // The lock stays held, to keep other threads' commands behind this one.
            let outcome = command.execute(&scheduler::run_alone);
            drop(order);
            return outcome.map(|()| placement.wants_event.then(|| Event::past(self.origin.clone(), started)));
        }

        let event = self.append(&mut order, command, placement);
        drop(order);
        let has_failed = placement.after.iter().fold(false, |failed, earlier| event.depend_on(earlier) | failed);
        let ready = event.unblock(has_failed).then(|| event.clone());
        self.device().scheduler().accept(ready, cost, placement.blocks);
        if placement.blocks {
            event.wait()?;
        }
        Ok(placement.wants_event.then_some(event))
    }

    /// Adds a node with the edges that the queue implies. A failure that is already past does not spread along these,
    /// so that the queue stays usable.
    fn append(&self, order: &mut Order, command: Command, placement: Placement<'_>) -> Arc<Event> {
        order.enqueued += 1;
        let event = Event::pending(self.origin.clone(), order.enqueued, command);
        let implied = order.gate.iter().chain(if placement.after_all { &order.open[..] } else { &[] });
        implied.for_each(|earlier| _ = event.depend_on(earlier));
        if placement.after_all {
            order.open.clear();
        }
        if placement.before_all || !self.origin.is_out_of_order {
            order.gate = Some(event.clone());
        } else {
            if order.open.len() == order.open.capacity() {
                order.open.retain(|event| !event.has_ended());
                let kept = order.open.len();
                order.open.reserve(kept);
            }
            order.open.push(event.clone());
        }
        event
    }

    /// Starts what is ready without delay.
    pub fn flush(&self) {
        self.device().scheduler().flush();
    }

    pub fn is_idle(&self) -> bool {
        let order = self.order.lock();
        order.gate.iter().chain(&order.open).all(|event| event.has_ended())
    }

    /// Blocks until all commands enqueued so far have ended.
    pub fn finish(&self) {
        let order = self.order.lock();
        if order.gate.is_none() && order.open.is_empty() {
            return;
        }
        let scope = Scope::up_to(&self.origin, order.enqueued);
        let pending = order.gate.iter().chain(&order.open).filter(|event| !event.has_ended());
        let pending: crate::event::Events = pending.cloned().collect();
        drop(order);
        pending.iter().for_each(|event| event.wait_within(scope));
    }
}
