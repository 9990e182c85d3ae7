//! Machine code in executable memory.

use std::io;

use memmap2::{Mmap, MmapOptions};

/// A compiled function. Its pages are never writable and executable at once, and are freed on drop.
#[derive(Debug)]
pub struct Code {
    pages: Mmap,
}

impl Code {
    pub(crate) fn new(bytes: &[u8]) -> Result<Code, String> {
        let map = || -> io::Result<Mmap> {
            let mut pages = MmapOptions::new().len(bytes.len()).populate().map_anon()?;
            pages.copy_from_slice(bytes);
            pages.make_exec()
        };
        let pages = map().map_err(|error| format!("no executable memory: {error}"))?;
        #[cfg(target_arch = "aarch64")]
        {
            unsafe extern "C" {
                fn __clear_cache(start: *const u8, end: *const u8);
            }
            let range = pages.as_ptr_range();
            // SAFETY: the range is mapped, and the call only brings the instruction cache up to date.
            unsafe { __clear_cache(range.start, range.end) };
        }
        Ok(Code { pages })
    }

    /// The address to call, which is valid for as long as `self` lives.
    pub fn entry(&self) -> *const u8 {
        self.pages.as_ptr()
    }

    /// The size of the instructions and their constants, in bytes.
    pub fn size(&self) -> usize {
        self.pages.len()
    }
}
