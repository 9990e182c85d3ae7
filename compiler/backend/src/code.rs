//! Machine code in executable memory.

use std::io;

use cranelift_codegen::ir::SourceLoc;
use memmap2::{Mmap, MmapOptions};

use crate::tools::{self, Registration, Sites};

/// What an emitter makes.
pub struct Emitted {
    pub bytes: Vec<u8>,
    /// How many of the bytes are instructions. Constants follow them.
    pub instruction_bytes: usize,
    /// The offsets at which the source location changes.
    pub locations: Vec<(u32, SourceLoc)>,
    /// The first cell with a variable's address.
    pub cells: Option<FramePlace>,
    pub spills: Option<usize>,
    pub frame_bytes: u32,
    /// Whether the back end has put in the address of one of its own functions.
    pub calls_us: bool,
}

#[derive(Clone, Copy)]
pub struct FramePlace {
    /// If not, it is from the stack pointer.
    pub is_from_frame_pointer: bool,
    pub offset: i64,
}

/// A compiled function. Its pages are never writable and executable at once, and are freed on drop.
#[derive(Debug)]
pub struct Code {
    /// Comes first, so that a debugger forgets the code before its pages can be used again.
    _registration: Option<Registration>,
    pages: Mmap,
    calls_us: bool,
    spills: Option<usize>,
    frame_bytes: u32,
}

impl Code {
    pub(crate) fn new(name: &str, emitted: &Emitted, sites: &Sites) -> Result<Code, String> {
        let Code { pages, .. } = Code::from_bytes(&emitted.bytes)?;
        let Emitted { calls_us, spills, frame_bytes, .. } = *emitted;
        let registration = tools::announce(name, &pages, emitted, sites);
        Ok(Code { _registration: registration, pages, calls_us, spills, frame_bytes })
    }

    /// Takes what [`Code::movable_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Code, String> {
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
        Ok(Code { _registration: None, pages, calls_us: false, spills: None, frame_bytes: 0 })
    }

    /// The code, if it has no addresses but those that its function had.
    pub fn movable_bytes(&self) -> Option<&[u8]> {
        (!self.calls_us).then_some(&self.pages)
    }

    /// The address to call, which is valid for as long as `self` lives.
    pub fn entry(&self) -> *const u8 {
        self.pages.as_ptr()
    }

    /// About how much stack the function takes. Code that came [from bytes](Code::from_bytes) does not know.
    pub fn frame_bytes(&self) -> u32 {
        self.frame_bytes
    }

    /// How many values the wide emitter keeps on the stack for lack of registers. Cranelift's emitter does not say.
    pub fn spills(&self) -> Option<usize> {
        self.spills
    }

    /// The size of the instructions and their constants, in bytes.
    pub fn size(&self) -> usize {
        self.pages.len()
    }
}
