//! Keeps the process alive when its memory runs out.
//!
//! Rust aborts if an allocation fails, and an allocator may not unwind. So the driver has to stop a little earlier:
//!
//! - The [`Allocator`] meets a failure by giving part of a `reserve` of address space back to the system. While the
//!   reserve is [short](is_short), calls that would take more memory fail, and those that free some go on.
//! - What may be too large for the reserve asks first whether it [`fits`].
//! - The compiler calls [`require`] as its data grows, which unwinds out of the stage while there is still room.

mod reserve;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

pub use reserve::is_short;

/// The build log of a stage that was stopped for want of memory.
pub const OUT_OF_MEMORY: &str = "error: the process has too little memory left for a program of this size\n";

/// So many tokens or instructions may be made between two calls of [`require`].
pub const STEPS: usize = 1024;

thread_local! {
    /// The largest allocation of the stage that is running, unless all are small.
    static LARGEST: Cell<usize> = const { Cell::new(0) };
}

/// Whether the reserve covers several allocations of this size.
#[inline]
pub fn is_small(bytes: usize) -> bool {
    bytes <= reserve::BYTES / 16
}

/// Whether so many more bytes can be allocated now.
#[inline]
pub fn fits(bytes: usize) -> bool {
    !is_short() && (is_small(bytes) || reserve::could_map(bytes))
}

/// What a compiler stage unwinds with if it can't go on: a line for the build log.
pub struct Refusal(pub String);

/// Ends the compiler stage that is running, from code that has no other way to fail.
#[cold]
pub fn refuse(log: String) -> ! {
    std::panic::resume_unwind(Box::new(Refusal(log)))
}

/// Forgets the allocations of earlier stages.
pub fn begin_stage() {
    LARGEST.set(0);
    require(0);
}

/// Whether so many bytes fit, and also the next growth of the stage's largest tables.
pub fn can_go_on(bytes: usize) -> bool {
    fits(bytes.max(LARGEST.get().saturating_mul(3)))
}

/// [Refuses](refuse) the stage unless it [can go on](can_go_on).
pub fn require(bytes: usize) {
    if !can_go_on(bytes) {
        refuse(OUT_OF_MEMORY.to_owned());
    }
}

/// A cheaper [`require`], for analyses that make no instructions.
#[inline]
pub fn stop_if_short() {
    if is_short() {
        refuse(OUT_OF_MEMORY.to_owned());
    }
}

/// The C library's allocator, backed by the reserve.
pub struct Allocator;

// SAFETY: every block comes from `System` and goes back to it, and a failed `realloc` leaves its block as it was.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        persist(layout.size(), move || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        persist(layout.size(), move || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        persist(size, move || unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn persist(size: usize, attempt: impl Fn() -> *mut u8) -> *mut u8 {
    #[cold]
    fn look_closer(mut block: *mut u8, size: usize, attempt: impl Fn() -> *mut u8) -> *mut u8 {
        while block.is_null() && reserve::spend(size) {
            block = attempt();
        }
        if !is_small(size) {
            LARGEST.set(LARGEST.get().max(size));
        }
        block
    }
    let block = attempt();
    if block.is_null() || !is_small(size) { look_closer(block, size, attempt) } else { block }
}
