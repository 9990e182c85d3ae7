//! The bytes behind buffers, images and shared virtual memory, and boxes of bytes within them.

use std::sync::Arc;

use crate::Destructors;
use crate::allocation::Allocation;

/// Commands hold it, so it lives until the last one that uses it has ended.
pub struct Memory {
    start: *mut u8,
    size: usize,
    /// Declared before `_owner`, so that a sub-buffer's run before its parent's.
    pub destructors: Destructors,
    _owner: Owner,
}

#[expect(dead_code, reason = "the fields only keep the bytes alive")]
enum Owner {
    Driver(Allocation),
    Parent(Arc<Memory>),
    Application,
}

// SAFETY: the bytes are reached only through raw pointers, and OpenCL leaves ordering those accesses to the application.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    /// `align` is a power of two; it is raised to [`ALIGN`](crate::ALIGN).
    pub fn allocate(size: usize, align: usize) -> Option<Arc<Memory>> {
        let allocation = Allocation::new(size, align)?;
        Some(Memory::new(allocation.start(), size, Owner::Driver(allocation)))
    }

    /// Uses the application's memory as it is, at any alignment.
    ///
    /// # Safety
    /// The bytes stay valid until the result is dropped.
    pub unsafe fn borrow(start: *mut u8, size: usize) -> Arc<Memory> {
        Memory::new(start, size, Owner::Application)
    }

    /// Some of the same bytes, if they are in bounds.
    pub fn part(self: &Arc<Memory>, offset: usize, size: usize) -> Option<Arc<Memory>> {
        let fits = offset.checked_add(size)? <= self.size;
        fits.then(|| Memory::new(self.start.wrapping_add(offset), size, Owner::Parent(self.clone())))
    }

    fn new(start: *mut u8, size: usize, owner: Owner) -> Arc<Memory> {
        Arc::new(Memory { start, size, destructors: Destructors::default(), _owner: owner })
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The box that starts at `offset`, if it is in bounds.
    pub fn region(self: &Arc<Memory>, offset: usize, shape: Shape) -> Option<Region> {
        let fits = offset.checked_add(shape.span()?)? <= self.size;
        fits.then(|| Region { start: self.start.wrapping_add(offset), shape, _keep: Some(self.clone()) })
    }
}

/// A box of bytes: slices of rows. Neither its rows nor its slices overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The bytes in a row, the rows in a slice, and the slices.
    pub extent: [usize; 3],
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Shape {
    pub fn linear(size: usize) -> Shape {
        Shape { extent: [size, 1, 1], row_pitch: size, slice_pitch: size }
    }

    /// With no gaps.
    pub fn packed(extent: [usize; 3]) -> Shape {
        Shape { extent, row_pitch: extent[0], slice_pitch: extent[0].saturating_mul(extent[1]) }
    }

    /// As the application describes it, where a pitch of zero means no gaps. None if a pitch is too small.
    pub fn pitched(extent: [usize; 3], row_pitch: usize, slice_pitch: usize) -> Option<Shape> {
        let row_pitch = if row_pitch == 0 { extent[0] } else { row_pitch };
        let slice = row_pitch.checked_mul(extent[1])?;
        let slice_pitch = if slice_pitch == 0 { slice } else { slice_pitch };
        slice_pitch.checked_mul(extent[2])?;
        (row_pitch >= extent[0] && slice_pitch >= slice).then_some(Shape { extent, row_pitch, slice_pitch })
    }

    /// How far a byte, row and slice lie from the start, unless that overflows.
    pub fn offset_of(&self, [byte, row, slice]: [usize; 3]) -> Option<usize> {
        slice.checked_mul(self.slice_pitch)?.checked_add(row.checked_mul(self.row_pitch)?)?.checked_add(byte)
    }

    /// From the first byte to the end of the last, unless that overflows.
    pub fn span(&self) -> Option<usize> {
        let [bytes, rows, slices] = self.extent;
        if self.extent.contains(&0) { Some(0) } else { self.offset_of([bytes, rows - 1, slices - 1]) }
    }

    /// The bytes inside the box, without its gaps.
    pub fn bytes(&self) -> usize {
        self.extent.iter().product()
    }
}

/// A box of bytes that is known to be valid.
pub struct Region {
    start: *mut u8,
    shape: Shape,
    _keep: Option<Arc<Memory>>,
}

// SAFETY: as for `Memory`.
unsafe impl Send for Region {}
// SAFETY: as for `Memory`.
unsafe impl Sync for Region {}

impl Region {
    /// A box in the application's memory, unless it runs past the end of the address space.
    ///
    /// # Safety
    /// The bytes are valid whenever a command that was given the region runs.
    pub unsafe fn borrow(start: *mut u8, shape: Shape) -> Option<Region> {
        start.addr().checked_add(shape.span()?)?;
        Some(Region { start, shape, _keep: None })
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The same bytes as one slice. The region has one row in each slice.
    pub fn slices_as_rows(self) -> Region {
        let Shape { extent: [bytes, rows, slices], slice_pitch, .. } = self.shape;
        assert_eq!(rows, 1);
        Region {
            shape: Shape { extent: [bytes, slices, 1], row_pitch: slice_pitch, slice_pitch: slice_pitch * slices },
            ..self
        }
    }

    /// Whether the two have a byte in common.
    pub fn overlaps(&self, other: &Region) -> bool {
        let end = |region: &Region| region.start.addr() + region.shape.span().unwrap_or(0);
        if end(self) <= other.start.addr() || end(other) <= self.start.addr() {
            return false;
        }
        // Rows come in the order of their addresses, so one pass over both finds a meeting.
        let (mut ours, mut theirs) = (self.rows().peekable(), other.rows().peekable());
        while let (Some(&a), Some(&b)) = (ours.peek(), theirs.peek()) {
            if a + self.shape.extent[0] <= b {
                ours.next();
            } else if b + other.shape.extent[0] <= a {
                theirs.next();
            } else {
                return true;
            }
        }
        false
    }

    fn rows(&self) -> impl Iterator<Item = usize> {
        let (start, Shape { extent, row_pitch, slice_pitch }) = (self.start.addr(), self.shape);
        (0..extent[2])
            .flat_map(move |slice| (0..extent[1]).map(move |row| start + slice * slice_pitch + row * row_pitch))
    }
}
