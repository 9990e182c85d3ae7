//! Pipes: rings of packets between kernels.
//!
//! OpenCL promises a pipe's state only between kernels. So a kernel *opens* an end, which fixes how many packets it may
//! take, and its work-items then need one atomic addition each. Closing the end shows their work to the other one.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cranecl_compiler::builtins::PipeEnd;

use crate::sync::MutexGuard;
use crate::{Lock, Memory};

pub struct Pipe {
    /// The reading end, then the writing one, as in the other arrays.
    ends: [PipeEnd; 2],
    /// Kernels take turns at an end.
    turns: [Lock<()>; 2],
    /// The packets that have gone through each end.
    totals: Lock<[u64; 2]>,
    _memory: Arc<Memory>,
}

/// One end of a pipe, as a kernel's argument.
#[derive(Clone)]
pub(crate) struct End {
    pub pipe: Arc<Pipe>,
    pub is_written: bool,
}

pub(crate) struct OpenEnd<'a> {
    end: &'a End,
    _turn: MutexGuard<'a, ()>,
}

impl Pipe {
    /// It holds as many packets as fit into the memory, which is at least one.
    pub fn new(memory: Arc<Memory>, packet_bytes: usize) -> Arc<Pipe> {
        let end = |is_written: u64| PipeEnd {
            slots: (memory.size() / packet_bytes) as u64,
            packet_bytes: packet_bytes as u64,
            address: memory.start().expose_provenance() as u64,
            is_written,
            ..PipeEnd::default()
        };
        Arc::new(Pipe { ends: [end(0), end(1)], turns: Default::default(), totals: Lock::default(), _memory: memory })
    }

    pub fn packet_bytes(&self) -> u64 {
        self.ends[0].packet_bytes
    }

    pub fn capacity(&self) -> u64 {
        self.ends[0].slots
    }
}

impl End {
    /// What the kernel is given. Ends are opened in the order of these, so that no two kernels wait for each other.
    pub fn address(&self) -> u64 {
        std::ptr::from_ref(self.shared()).expose_provenance() as u64
    }

    pub fn open(&self) -> OpenEnd<'_> {
        let turn = self.pipe.turns[self.side()].lock();
        let (shared, totals) = (self.shared(), *self.pipe.totals.lock());
        let packets = totals[1] - totals[0];
        shared.taken.store(0, Relaxed);
        shared.available.store(if self.is_written { shared.slots - packets } else { packets }, Relaxed);
        shared.first_slot.store(totals[self.side()] % shared.slots, Relaxed);
        OpenEnd { end: self, _turn: turn }
    }

    fn side(&self) -> usize {
        self.is_written.into()
    }

    fn shared(&self) -> &PipeEnd {
        &self.pipe.ends[self.side()]
    }
}

impl Drop for OpenEnd<'_> {
    fn drop(&mut self) {
        let shared = self.end.shared();
        self.end.pipe.totals.lock()[self.end.side()] += shared.taken.load(Relaxed).min(shared.available.load(Relaxed));
    }
}
