//! A kernel's launch as a command.

use std::any::Any;
use std::io::Write;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use cranecl_compiler::Launch;
use smallvec::SmallVec;

use crate::command::{Cost, Runner};
use crate::family::{self, Surroundings};
use crate::scheduler::Work;
use crate::{Failure, Kernel, trace};

pub struct KernelRun {
    pub(crate) launch: Launch,
    expected_time: Duration,
    /// With the threads that it was prepared for. A small launch does without, unless there is a trace.
    kernel: Option<(Kernel, usize)>,
    /// The objects in its arguments.
    pub(crate) keep: SmallVec<[Arc<dyn Any + Send + Sync>; 4]>,
    pub(crate) surroundings: Option<Box<Surroundings>>,
    /// Is told what checked mode reports.
    pub on_fault: Option<Box<Listener>>,
}

type Listener = dyn Fn(&str) + Send + Sync;

impl KernelRun {
    #[inline]
    pub(crate) fn new(kernel: &Kernel, launch: Launch, threads: usize) -> KernelRun {
        let cost = Cost { time: launch.expected_time(), is_bounded: launch.is_bounded() };
        let kernel = (!cost.seems_small() || trace::is_on()).then(|| (kernel.clone(), threads));
        KernelRun {
            launch,
            expected_time: cost.time,
            kernel,
            keep: SmallVec::new(),
            surroundings: None,
            on_fault: None,
        }
    }

    #[inline]
    pub(crate) fn execute(&self, run: Runner<'_>) -> Result<(), Failure> {
        if let Some(surroundings) = &self.surroundings {
            return family::execute(self, surroundings, run);
        }
        // An application may enqueue thousands of launches before the first has shown which code suits them.
        let renewed = self.kernel.as_ref().and_then(|(kernel, threads)| {
            Some(KernelRun::new(kernel, kernel.renew(&self.launch, *threads)?, *threads))
        });
        let current = renewed.as_ref().unwrap_or(self);
        current.finish(run(current)?).map_or(Ok(()), |report| Err(self.fail(&report)))
    }

    /// Gives checked mode's report, if it has found faults.
    #[inline]
    pub(crate) fn finish(&self, spent: Duration) -> Option<String> {
        self.launch.record(spent);
        self.launch.take_report()
    }

    #[cold]
    pub(crate) fn fail(&self, report: &str) -> Failure {
        let _ = std::io::stderr().write_all(report.as_bytes());
        self.on_fault.iter().for_each(|tell| tell(report));
        Failure::Check
    }
}

impl Work for KernelRun {
    fn tasks(&self) -> u64 {
        self.launch.tasks()
    }

    fn name(&self) -> String {
        self.kernel.as_ref().map_or(String::new(), |(kernel, _)| kernel.signature().name.to_string())
    }

    fn expected_time(&self) -> Duration {
        self.expected_time
    }

    fn is_bounded(&self) -> bool {
        self.launch.is_bounded() && self.surroundings.is_none()
    }

    fn is_timed(&self) -> bool {
        true
    }

    fn scratch_bytes(&self) -> usize {
        self.launch.scratch_bytes()
    }

    unsafe fn run(&self, tasks: Range<u64>, scratch: *mut u8) {
        // SAFETY: we hold the arguments' objects, and a bench has its own scratch and the default floating-point state.
        // The application answers for its kernel and its raw pointers.
        unsafe { self.launch.run(tasks, scratch) }
    }
}
