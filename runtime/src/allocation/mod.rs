//! Host memory laid out for kernels: aligned, padded, staggered, and on huge pages when large.

mod spare;

use std::alloc::{GlobalAlloc, Layout, System};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What every allocation is aligned to: the size of a `long16`.
pub const ALIGN: usize = 128;
/// Vector code may read a little past the end, and so do real applications' kernels write.
const PADDING: usize = 128;
const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

/// Uninitialised memory.
pub(crate) struct Allocation {
    block: ManuallyDrop<Block>,
    start: *mut u8,
}

// SAFETY: it owns its block, and only hands out the address.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

/// It comes from the C allocator, which reuses small ones without new page faults. It may fail, so it never
/// draws on the reserve that stands behind the global allocator.
struct Block(NonNull<u8>, Layout);

// SAFETY: it owns its bytes.
unsafe impl Send for Block {}

impl Block {
    /// `size` is not zero. Aligning by hand keeps to `malloc`, which is several times as fast as `memalign`.
    fn new(size: usize) -> Option<Block> {
        let layout = Layout::from_size_align(size, 8).ok()?;
        // SAFETY: the size is not zero.
        Some(Block(NonNull::new(unsafe { System.alloc(layout) })?, layout))
    }

    fn size(&self) -> usize {
        self.1.size()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { System.dealloc(self.0.as_ptr(), self.1) };
    }
}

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
        let needed = used.checked_add(boundary)?;
        let block = if huge {
            // With room for any stagger, a block suits the next buffer of the same size.
            let roomy = size.checked_add(boundary + HUGE_PAGE / 2)?.checked_next_multiple_of(HUGE_PAGE)?.max(needed);
            spare::take(roomy).or_else(|| Block::new(roomy))?
        } else {
            Block::new(needed)?
        };
        let base = block.0.as_ptr().map_addr(|address| address.next_multiple_of(boundary));
        if huge {
            // SAFETY: the range lies within the block, and the advice changes no contents.
            unsafe { libc::madvise(base.cast(), used - used % HUGE_PAGE, libc::MADV_HUGEPAGE) };
        }
        Some(Allocation { block: ManuallyDrop::new(block), start: base.wrapping_add(stagger) })
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let block = unsafe { ManuallyDrop::take(&mut self.block) };
        if block.size() > 2 * HUGE_PAGE {
            spare::keep(block);
        }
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
                assert!(start + size + PADDING <= allocation.block.0.addr().get() + allocation.block.size());
            }
        }
    }

    #[test]
    fn an_absurd_size_is_refused() {
        assert!(Allocation::new(usize::MAX - 64, 1).is_none());
        assert!(Allocation::new(1 << 60, 1).is_none());
    }
}
