//! Address space that is held only to be given up. It is never touched, so it takes no physical memory.
//!
//! It is spent in slices, since the application may take whatever the driver does not use at once. There is no lock,
//! for a forked child to inherit.

use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub const BYTES: usize = SLICES * SLICE;
/// As much as `malloc` maps at a time.
const SLICE: usize = 1 << 20;
const SLICES: usize = 32;
const COUNT: usize = 0xff;

/// The mapping's address, with the number of slices that are left in the bits of [`COUNT`].
static RESERVE: AtomicUsize = AtomicUsize::new(0);

/// Whether some of the reserve is spent, and can't be had again.
#[inline]
pub fn is_short() -> bool {
    RESERVE.load(Relaxed) & COUNT != SLICES && !renew()
}

#[cold]
fn renew() -> bool {
    let Some(start) = map(BYTES) else { return false };
    let old = RESERVE.swap(start | SLICES, Relaxed);
    // SAFETY: the swap has made the old slices ours alone.
    unsafe { unmap(old & !COUNT, (old & COUNT) * SLICE) };
    true
}

/// Makes room for an allocation, if enough is left.
pub fn spend(bytes: usize) -> bool {
    let slices = bytes / SLICE + 1;
    let before = RESERVE.fetch_update(Relaxed, Relaxed, |state| (state & COUNT >= slices).then(|| state - slices));
    // SAFETY: the update has made the last slices ours alone.
    before.map(|state| unsafe { unmap((state & !COUNT) + ((state & COUNT) - slices) * SLICE, slices * SLICE) }).is_ok()
}

pub fn could_map(bytes: usize) -> bool {
    // SAFETY: the mapping is fresh.
    map(bytes).map(|start| unsafe { unmap(start, bytes) }).is_some()
}

/// Being writable, it also counts where the system does not overcommit.
fn map(bytes: usize) -> Option<usize> {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the system picks a free address.
    let start = unsafe { libc::mmap(ptr::null_mut(), bytes, access, kind | libc::MAP_NORESERVE, -1, 0) };
    (start != libc::MAP_FAILED).then(|| start.addr())
}

/// # Safety
/// The range came from [`map`], and no other thread knows of it.
unsafe fn unmap(start: usize, bytes: usize) {
    if bytes > 0 {
        // SAFETY: nothing uses the range.
        unsafe { libc::munmap(ptr::without_provenance_mut(start), bytes) };
    }
}
