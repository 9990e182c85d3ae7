//! Host memory laid out for kernels: aligned, padded, staggered, and on huge pages when large.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What every allocation is aligned to: the size of a `long16`.
pub const ALIGN: usize = 128;
/// Vector code may read a little past the end, and so do real applications' kernels write.
const PADDING: usize = 128;
const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

/// Uninitialised memory. It comes from the C allocator, which reuses what was freed without new page faults.
pub(crate) struct Allocation {
    block: NonNull<u8>,
    layout: Layout,
    start: *mut u8,
}

// SAFETY: it owns its block, and only hands out the address.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// `align` is a power of two.
    pub fn new(size: usize, align: usize) -> Option<Allocation> {
        let align = align.max(ALIGN);
        let huge = size >= HUGE_PAGE;
        // Buffers that start at equal offsets fight over the same cache sets when a kernel walks them in step.
        let (boundary, stagger) = match size {
            _ if huge => (HUGE_PAGE, next_stagger()),
            _ if size >= 8 * PAGE => (PAGE, next_stagger() % PAGE),
            _ => (ALIGN, 0),
        };
        let (boundary, stagger) = (boundary.max(align), stagger & !(align - 1));
        let mut used = size.checked_add(stagger + PADDING)?;
        if huge && used % HUGE_PAGE > HUGE_PAGE / 2 {
            used = used.checked_next_multiple_of(HUGE_PAGE)?;
        }
        // Aligning by hand keeps to `malloc`, which is several times as fast as `memalign`.
        let layout = Layout::from_size_align(used.checked_add(boundary)?, 8).ok()?;
        // SAFETY: the size is not zero.
        let block = NonNull::new(unsafe { alloc::alloc(layout) })?;
        let base = block.as_ptr().map_addr(|address| address.next_multiple_of(boundary));
        if huge {
            // SAFETY: the range lies within the block, and the advice changes no contents.
            unsafe { libc::madvise(base.cast(), used - used % HUGE_PAGE, libc::MADV_HUGEPAGE) };
        }
        Some(Allocation { block, layout, start: base.wrapping_add(stagger) })
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the block was allocated with this layout.
        unsafe { alloc::dealloc(self.block.as_ptr(), self.layout) };
    }
}

/// Goes through all 32 aligned offsets in a page, and through different pages.
fn next_stagger() -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    COUNT.fetch_add(1, Relaxed) % 32 * (3 * PAGE - 5 * ALIGN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allocations_are_aligned_and_padded() {
        for size in [1, 127, 4096, 40_000, HUGE_PAGE, 2 * HUGE_PAGE - 1] {
            for align in [1, 256, 8192] {
                let allocation = Allocation::new(size, align).unwrap();
                let start = allocation.start().addr();
                assert_eq!(start % align.max(ALIGN), 0);
                assert!(start + size + PADDING <= allocation.block.addr().get() + allocation.layout.size());
            }
        }
    }

    #[test]
    fn an_absurd_size_is_refused() {
        assert!(Allocation::new(usize::MAX - 64, 1).is_none());
        assert!(Allocation::new(1 << 60, 1).is_none());
    }
}
