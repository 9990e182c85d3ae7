//! What a queue can be asked to do. Waiting for dependencies and moving an event's status are not a command's business.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use crate::scheduler::Work;
use crate::{Failure, KernelRun, Transfer};

#[expect(clippy::large_enum_variant, reason = "a box would cost every launch an allocation")]
pub enum Command {
    /// Only takes its place in the order: a marker, a barrier, and on a CPU also a map or a migration.
    Nothing,
    Transfer(Transfer),
    Kernel(KernelRun),
    /// The application's own code.
    Host(Box<dyn Fn() + Send + Sync>),
    Replay(Arc<Recording>),
}

/// Commands that are to be run again and again, one after the other.
pub struct Recording {
    commands: Vec<Arc<Command>>,
    cost: Cost,
}

impl Recording {
    pub fn new(commands: Vec<Arc<Command>>) -> Arc<Recording> {
        let cost = commands.iter().map(|command| command.cost()).fold(Cost::NOTHING, |sum, cost| Cost {
            time: sum.time.saturating_add(cost.time),
            is_bounded: sum.is_bounded && cost.is_bounded,
        });
        Arc::new(Recording { commands, cost })
    }

    /// Whether so many replays have taken a hundred times as long as making its commands anew would.
    pub fn has_earned_renewal(&self, replays: u32) -> bool {
        const MAKING_A_COMMAND: Duration = Duration::from_nanos(200);
        self.cost.time.saturating_mul(replays) > MAKING_A_COMMAND * 100 * self.commands.len() as u32
    }
}

/// What is known of a command before it runs.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    /// On one thread.
    pub time: Duration,
    /// Whether it ends by itself, in about that time.
    pub is_bounded: bool,
}

impl Cost {
    const NOTHING: Cost = Cost { time: Duration::ZERO, is_bounded: true };
    /// Below this, telling other threads costs more than they would save.
    const SMALL: Duration = Duration::from_micros(8);

    pub fn of(work: &dyn Work) -> Cost {
        Cost { time: work.expected_time(), is_bounded: work.is_bounded() }
    }

    pub fn seems_small(self) -> bool {
        self.time < Cost::SMALL
    }

    pub fn is_small(self) -> bool {
        self.is_bounded && self.seems_small()
    }
}

/// Runs all tasks of some work, and returns the time that its threads spent on them.
pub(crate) type Runner<'a> = &'a dyn Fn(&dyn Work) -> Result<Duration, Failure>;

impl Command {
    #[inline]
    pub(crate) fn cost(&self) -> Cost {
        match self {
            Command::Nothing => Cost::NOTHING,
            Command::Transfer(transfer) => Cost::of(transfer),
            Command::Kernel(kernel) => Cost::of(kernel),
            Command::Host(_) => Cost { time: Duration::from_millis(1), is_bounded: false },
            Command::Replay(recording) => recording.cost,
        }
    }

    #[inline]
    pub(crate) fn execute(&self, run: Runner<'_>) -> Result<(), Failure> {
        let outcome = catch_unwind(AssertUnwindSafe(|| match self {
            Command::Nothing => Ok(()),
            Command::Transfer(transfer) => run(transfer).map(drop),
            Command::Kernel(kernel) => kernel.execute(run),
            Command::Host(function) => {
                function();
                Ok(())
            }
            Command::Replay(recording) => recording.commands.iter().try_for_each(|command| command.execute(run)),
        }));
        outcome.unwrap_or(Err(Failure::Resources))
    }
}
