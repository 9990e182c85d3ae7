//! `CRANECL_TRACE`: what each thread builds and runs, as trace events in the JSON format that Perfetto opens.
//!
//! The file is whole after every event, so it survives a crash. Processes that run at the same time share it.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::fork::PerProcess;
use crate::settings::SETTINGS;
use crate::{Lazy, Lock, clock, log};

const END: &str = "\n]\n";

struct Trace {
    file: File,
    /// The threads that have been named. The lock also makes a process's threads take turns at the file.
    threads: PerProcess<Lock<Vec<libc::pid_t>>>,
}

static TRACE: Lazy<Option<Trace>> = Lazy::new(|| {
    let file = open(SETTINGS.trace.as_ref()?).inspect_err(|error| log(format_args!("there is no trace: {error}")));
    Some(Trace { file: file.ok()?, threads: PerProcess::new() })
});

/// A stretch of a thread's time, which lasts until it is dropped.
pub struct Span {
    category: &'static str,
    name: String,
    started: u64,
}

#[inline]
pub fn is_on() -> bool {
    TRACE.is_some()
}

#[inline]
pub fn span(category: &'static str, name: impl FnOnce() -> String) -> Option<Span> {
    is_on().then(|| Span { category, name: name(), started: clock::now() })
}

impl Drop for Span {
    fn drop(&mut self) {
        let Some(trace) = &*TRACE else { return };
        let [start, length] = [self.started, clock::now() - self.started].map(|nanoseconds| nanoseconds as f64 / 1e3);
        // SAFETY: it only reads the thread's number.
        let (pid, tid) = (std::process::id(), unsafe { libc::gettid() });
        let mut threads = trace.threads.get(Lock::default).lock();
        if !threads.contains(&tid) {
            threads.push(tid);
            let name = std::fs::read_to_string("/proc/thread-self/comm").unwrap_or_default();
            trace
                .add(&json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name.trim()}}));
        }
        let Span { category, name, .. } = self;
        trace.add(
            &json!({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": start, "dur": length}),
        );
    }
}

/// Each process holds a shared lock for life, so the one that gets an exclusive lock is alone, and starts afresh.
fn open(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    if file.try_lock().is_ok() {
        file.set_len(0)?;
    }
    file.lock_shared()?;
    Ok(file)
}

impl Trace {
    fn add(&self, event: &Value) {
        // SAFETY: the descriptor is open. This kind of lock is independent of the one that `open` takes.
        let record_lock = |command| unsafe { libc::lockf(self.file.as_raw_fd(), command, 0) };
        record_lock(libc::F_LOCK);
        let written = self.file.metadata().and_then(|metadata| {
            let (opening, offset) = metadata.len().checked_sub(END.len() as u64).map_or(('[', 0), |end| (',', end));
            self.file.write_all_at(format!("{opening}\n{event}{END}").as_bytes(), offset)
        });
        record_lock(libc::F_ULOCK);
        if let Err(error) = written {
            log(format_args!("the trace misses an event: {error}"));
        }
    }
}
