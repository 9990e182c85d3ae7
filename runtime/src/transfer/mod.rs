//! Copies and fills. Every read, write, copy and fill of a buffer, an image or shared memory is one of these.

#[cfg(target_arch = "x86_64")]
mod stream;
#[cfg(not(target_arch = "x86_64"))]
mod stream {
    pub(super) use std::ptr::copy;

    pub(super) use super::fill;

    pub fn fence() {}
}

use std::ops::Range;
use std::ptr;
use std::time::Duration;

use crate::scheduler::Work;
use crate::{Region, Shape, host};

/// The bytes in a task. They are counted through the box, without its gaps.
const TASK_BYTES: usize = 16 << 10;
const PATTERN_BYTES: usize = 128;

pub struct Transfer {
    to: Region,
    from: Source,
    /// The regions' extent, with rows joined where neither has gaps between them.
    extent: [usize; 3],
}

enum Source {
    Region(Region),
    Pattern([u8; PATTERN_BYTES]),
}

impl Transfer {
    /// The regions have one extent.
    pub fn copy(from: Region, to: Region) -> Transfer {
        assert_eq!(from.shape().extent, to.shape().extent);
        let in_place = from.start() == to.start() && from.shape() == to.shape();
        let extent = if in_place { [0, 1, 1] } else { joined([from.shape(), to.shape()]) };
        Transfer { to, from: Source::Region(from), extent }
    }

    /// The pattern's size is a power of two up to 128, and divides the size of a row.
    pub fn fill(to: Region, pattern: &[u8]) -> Transfer {
        assert!(pattern.len().is_power_of_two() && pattern.len() <= PATTERN_BYTES);
        let repeated = std::array::from_fn(|at| pattern[at & (pattern.len() - 1)]);
        Transfer { extent: joined([to.shape(); 2]), to, from: Source::Pattern(repeated) }
    }

    fn bytes(&self) -> usize {
        self.extent.iter().product()
    }

    /// Whether the result would leave the caches anyway, so that reading its old contents into them is a waste.
    fn streams(&self) -> bool {
        self.bytes() >= 4 << 20 && self.bytes() as u64 > *host::CACHE_BYTES && self.extent[0] >= 4096
    }
}

fn joined(shapes: [Shape; 2]) -> [usize; 3] {
    let [bytes, rows, slices] = shapes[0].extent;
    if rows > 1 && shapes.iter().any(|shape| shape.row_pitch != bytes) {
        [bytes, rows, slices]
    } else if slices > 1 && shapes.iter().any(|shape| shape.slice_pitch != bytes * rows) {
        [bytes * rows, 1, slices]
    } else {
        [bytes * rows * slices, 1, 1]
    }
}

impl Work for Transfer {
    fn tasks(&self) -> u64 {
        self.bytes().div_ceil(TASK_BYTES) as u64
    }

    fn name(&self) -> String {
        format!("{} {} bytes", if matches!(self.from, Source::Region(_)) { "copy" } else { "fill" }, self.bytes())
    }

    fn expected_time(&self) -> Duration {
        Duration::from_nanos((self.bytes() / 32 + 4 * self.extent[1] * self.extent[2]) as u64)
    }

    fn is_bounded(&self) -> bool {
        true
    }

    unsafe fn run(&self, tasks: Range<u64>, _scratch: *mut u8) {
        let [width, rows, _] = self.extent;
        let first = tasks.start as usize * TASK_BYTES;
        let mut left = (tasks.end as usize * TASK_BYTES).min(self.bytes()) - first;
        let (mut byte, mut row, mut slice) = (first % width, first / width % rows, first / width / rows);
        let streams = self.streams();
        while left > 0 {
            let size = left.min(width - byte);
            let place = |region: &Region| {
                let shape = region.shape();
                region.start().wrapping_add(slice * shape.slice_pitch + row * shape.row_pitch + byte)
            };
            // SAFETY: both are within a row of a valid region.
            unsafe {
                match &self.from {
                    Source::Region(from) if streams => stream::copy(place(from), place(&self.to), size),
                    Source::Region(from) => ptr::copy(place(from), place(&self.to), size),
                    Source::Pattern(pattern) if streams => stream::fill(pattern, place(&self.to), size),
                    Source::Pattern(pattern) => fill(pattern, place(&self.to), size),
                }
            }
            left -= size;
            (byte, row, slice) = if row + 1 < rows { (0, row + 1, slice) } else { (0, 0, slice + 1) };
        }
        if streams {
            stream::fence();
        }
    }
}

/// # Safety
/// `size` bytes at `to` are writable.
unsafe fn fill(pattern: &[u8; PATTERN_BYTES], to: *mut u8, size: usize) {
    /// Past this, the C library's copy from the first bytes, which stay in the cache, has the wider stores.
    const SEED_BYTES: usize = 2048;
    let seed = size.min(SEED_BYTES);
    // SAFETY: all writes are within `size`, and a copy reads only what is written already.
    unsafe {
        let whole = seed - seed % PATTERN_BYTES;
        (0..whole).step_by(PATTERN_BYTES).for_each(|at| to.add(at).cast::<[u8; PATTERN_BYTES]>().write(*pattern));
        ptr::copy_nonoverlapping(pattern.as_ptr(), to.add(whole), seed - whole);
        for at in (seed..size).step_by(SEED_BYTES) {
            ptr::copy_nonoverlapping(to, to.add(at), SEED_BYTES.min(size - at));
        }
    }
}
