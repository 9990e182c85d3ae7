//! Memory for data whose address is compiled into kernels. It lies at the same address in every process if it can, so
//! that code from the disk cache finds it.

use std::hash::{BuildHasher, Hash};
use std::{io, ptr, slice};

use rustc_hash::FxBuildHasher;

/// Zeroed, and with room for vector code to read past the end.
pub(crate) struct Pages {
    start: usize,
    size: usize,
    /// Whether the address follows from the name alone.
    pub is_predictable: bool,
}

impl Pages {
    const PADDING: usize = 128;
    /// Linux puts nothing in this terabyte unasked.
    const ZONE: usize = 0x2a00_0000_0000;

    pub fn new(name: impl Hash, size: usize) -> io::Result<Pages> {
        let hash = FxBuildHasher.hash_one(name).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (wanted, size) = (Pages::ZONE + ((hash >> 40) << 16) as usize, size.saturating_add(Pages::PADDING));
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the address is only a hint, so no other mapping is touched.
        let start = unsafe { libc::mmap(ptr::without_provenance_mut(wanted), size, access, kind, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Pages { start: start.expose_provenance(), size, is_predictable: start.addr() == wanted })
    }

    pub fn address(&self) -> u64 {
        self.start as u64
    }

    /// For filling them in, before any kernel knows of them.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is ours, and readable and writable.
        unsafe { slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(self.start), self.size) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and whatever has its address keeps us alive.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut(self.start), self.size) };
    }
}
