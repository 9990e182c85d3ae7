//! One run of a kernel: its sizes, its arguments and the code that suits them.

use std::ops::Range;
use std::time::Duration;

/// The work-items of a launch. Unused dimensions have offset 0 and size 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u8,
    pub offset: [u64; 3],
    /// No size is zero.
    pub global: [u64; 3],
    /// Need not divide the global size.
    pub local: [u32; 3],
}

/// The value of one of a kernel's parameters.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// A scalar, a vector, a struct or a sampler's flags.
    Bytes(&'a [u8]),
    /// A pointer to global or constant memory. `size` counts the bytes from there to the end of its object, if the
    /// pointer is known to be that object's start.
    Memory { address: u64, size: Option<u64> },
    /// So many bytes of local memory.
    Local(u64),
    /// An image's descriptor, which must stay in place and unchanged until the launch ends.
    Image(&'a [u8]),
}

/// Why no code could be made for a launch.
#[derive(Clone, Debug)]
pub struct LaunchError(pub String);

/// Independent tasks that together are the launch. They may run in any order, on any threads.
pub struct Launch {}

impl Launch {
    /// Memory given to [`Launch::run`] starts at a multiple of this.
    pub const SCRATCH_ALIGN: usize = 4096;

    pub fn tasks(&self) -> u64 {
        todo!()
    }

    /// The working memory that each thread needs. It need not be cleared.
    pub fn scratch_bytes(&self) -> usize {
        todo!()
    }

    /// How long all tasks should take on one thread, judging by the code and by earlier launches.
    pub fn expected_time(&self) -> Duration {
        todo!()
    }

    /// Whether the kernel has no loop whose length depends on data.
    pub fn is_bounded(&self) -> bool {
        todo!()
    }

    /// Runs some of the tasks. Long runs of them are cheapest.
    ///
    /// # Safety
    /// The arguments' memory is alive, `scratch` is this thread's alone, the floating-point state is the default one,
    /// and the kernel's own behaviour is defined.
    pub unsafe fn run(&self, _tasks: Range<u64>, _scratch: *mut u8) {
        todo!()
    }

    /// Reports, once, the time that all threads together spent in [`Launch::run`]. It decides when better code pays.
    pub fn record(&self, _spent: Duration) {
        todo!()
    }
}
