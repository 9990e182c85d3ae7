//! What the objects of one context share: its shared virtual memory, and callbacks for its end.

use std::collections::BTreeMap;
use std::sync::Arc;

use cranecl_compiler::{Watched, checks_kernels};

use crate::{Destructors, Device, Lock, Memory};

/// It lives until the last command that was enqueued in it has ended.
#[derive(Default)]
pub struct Context {
    /// By starting address. Checked mode watches each.
    shared: Lock<BTreeMap<usize, (SharedMemory, Option<Watched>)>>,
    pub destructors: Destructors,
}

/// An allocation that the host and the kernels know by one address.
#[derive(Clone)]
pub struct SharedMemory {
    pub memory: Arc<Memory>,
    pub kind: SharedKind,
    /// The device that it was asked for on.
    pub device: Option<Arc<Device>>,
    /// The application's hints, kept only to be reported back.
    pub hints: u64,
}

/// The call that made an allocation. All behave alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SharedKind {
    Svm,
    UnifiedHost,
    UnifiedDevice,
    UnifiedShared,
}

impl Context {
    pub fn share(&self, shared: SharedMemory) {
        let (start, size) = (shared.memory.start().addr(), shared.memory.size());
        let watched = checks_kernels().then(|| Watched::new(start as u64..(start + size) as u64));
        self.shared.lock().insert(start, (shared, watched));
    }

    /// Forgets the allocation that starts at `address`. Commands that hold it keep it alive.
    pub fn unshare(&self, address: usize) -> Option<SharedMemory> {
        self.shared.lock().remove(&address).map(|(shared, _)| shared)
    }

    /// The allocation that contains `address`.
    pub fn find_shared(&self, address: usize) -> Option<SharedMemory> {
        let shared = self.shared.lock();
        let (start, (found, _)) = shared.range(..=address).next_back()?;
        (address - start < found.memory.size()).then(|| found.clone())
    }
}
