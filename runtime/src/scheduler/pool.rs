//! A device's private rayon pool. Its threads start when they are first needed, and are never joined.

use std::sync::Arc;

use once_cell::sync::OnceCell;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{host, log};

pub struct Pool {
    size: usize,
    cpus: Arc<[usize]>,
    threads: OnceCell<Option<ThreadPool>>,
}

impl Pool {
    /// Native kernels and callbacks expect as much as a thread of their own would have.
    const STACK_BYTES: usize = 8 << 20;

    pub fn new(size: usize, cpus: Vec<usize>) -> Pool {
        Pool { size, cpus: cpus.into(), threads: OnceCell::new() }
    }

    /// Whether the threads could be started.
    pub fn is_available(&self) -> bool {
        cfg!(test) || self.threads().is_some()
    }

    pub fn has_started(&self) -> bool {
        self.threads.get().is_some_and(Option::is_some)
    }

    /// Returns whether the function will run.
    pub fn spawn(&self, function: impl FnOnce() + Send + 'static) -> bool {
        if cfg!(test) {
            crate::sync::thread::spawn(function);
            return true;
        }
        let Some(threads) = self.threads() else { return false };
        // Linux often wakes a thread on its waker's CPU, above all in a virtual machine, and leaves it there for
        // milliseconds. An application's thread is about to need that CPU for its own share of the work.
        let (taken, cpus) =
            (threads.current_thread_index().is_none().then(host::current_cpu).flatten(), self.cpus.clone());
        threads.spawn(move || {
            if taken.is_some() && host::current_cpu() == taken && cpus.len() > 1 {
                host::confine_thread(&cpus.iter().copied().filter(|&cpu| Some(cpu) != taken).collect::<Vec<_>>());
                host::confine_thread(&cpus);
            }
            function();
        });
        true
    }

    fn threads(&self) -> Option<&ThreadPool> {
        let start = || {
            let cpus = self.cpus.clone();
            let builder = ThreadPoolBuilder::new()
                .num_threads(self.size)
                .stack_size(Pool::STACK_BYTES)
                .thread_name(|index| format!("cranecl-{index}"))
                .start_handler(move |_| host::confine_thread(&cpus))
                // Without a handler, rayon aborts.
                .panic_handler(drop);
            let built = host::with_signals_blocked(|| builder.build());
            built.inspect_err(|error| log(format_args!("commands run on the calling threads: {error}"))).ok()
        };
        self.threads.get_or_init(start).as_ref()
    }
}
