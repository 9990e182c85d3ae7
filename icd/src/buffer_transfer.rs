//! The commands that read, write, copy, fill and map buffers.

use runtime::{Command, Region, Shape, Transfer};

use crate::prelude::*;

/// Three sizes, or null.
pub type Triple<'a> = Option<&'a [usize; 3]>;

/// # Safety
/// Unless `host` is null, the box is valid until the command that gets it has ended.
#[inline]
pub unsafe fn host_region(host: *mut u8, (offset, shape): (usize, Shape)) -> Result<Region> {
    ensure(!host.is_null(), CL_INVALID_VALUE, "the host pointer is null")?;
    // SAFETY: the caller vouches for it.
    let region =
        host.addr().checked_add(offset).and_then(|_| unsafe { Region::borrow(host.wrapping_add(offset), shape) });
    region.or_fail(CL_INVALID_VALUE, "the host's region overflows")
}

/// A copy between regions that must not overlap.
pub fn copy(from: Region, to: Region) -> Result<Command> {
    ensure(!from.overlaps(&to), CL_MEM_COPY_OVERLAP, "the source and the destination overlap")?;
    Ok(Command::Transfer(Transfer::copy(from, to)))
}

pub fn fill(to: Region, Pattern(pattern): Pattern, offset: usize) -> Result<Command> {
    let fits = (offset | to.shape().bytes()).is_multiple_of(pattern.len());
    ensure(fits, CL_INVALID_VALUE, "the start or the size is not a multiple of the pattern's size")?;
    Ok(Command::Transfer(Transfer::fill(to, pattern)))
}

/// The offset and the shape of a rectangular operation's one side. A pitch of zero means no gaps.
pub fn rectangle(origin: Triple, extent: Triple, row_pitch: usize, slice_pitch: usize) -> Result<(usize, Shape)> {
    let (&origin, &extent) = origin.zip(extent).or_fail(CL_INVALID_VALUE, "an origin or the region is null")?;
    ensure(!extent.contains(&0), CL_INVALID_VALUE, "the region is empty")?;
    let shape = Shape::pitched(extent, row_pitch, slice_pitch);
    let shape = shape.or_fail(CL_INVALID_VALUE, "a pitch is too small for the region, or the region overflows")?;
    let is_regular = shape.slice_pitch.is_multiple_of(shape.row_pitch);
    ensure(is_regular, CL_INVALID_VALUE, "the slice pitch is not a multiple of the row pitch")?;
    Ok((shape.offset_of(origin).or_fail(CL_INVALID_VALUE, "the origin overflows")?, shape))
}

#[entry_point(clEnqueueReadBuffer)]
fn enqueue_read_buffer(
    queue: &Object<Queue>,
    buffer: &Object<Mem>,
    blocks: bool,
    offset: usize,
    size: usize,
    host: *mut u8,
    order: Order,
) -> Result<()> {
    let from = buffer.buffer_region(queue, (offset, Shape::linear(size)))?;
    // SAFETY: the application keeps the bytes until the command has ended.
    let to = unsafe { host_region(host, (0, from.shape())) }?;
    buffer.flags.check_host_reads()?;
    order.blocking(blocks).enqueue(queue, CL_COMMAND_READ_BUFFER, Command::Transfer(Transfer::copy(from, to)))
}

#[entry_point(clEnqueueWriteBuffer)]
fn enqueue_write_buffer(
    queue: &Object<Queue>,
    buffer: &Object<Mem>,
    blocks: bool,
    offset: usize,
    size: usize,
    host: *mut u8,
    order: Order,
) -> Result<()> {
    let to = buffer.buffer_region(queue, (offset, Shape::linear(size)))?;
    // SAFETY: the application keeps the bytes until the command has ended.
    let from = unsafe { host_region(host, (0, to.shape())) }?;
    buffer.flags.check_host_writes()?;
    order.blocking(blocks).enqueue(queue, CL_COMMAND_WRITE_BUFFER, Command::Transfer(Transfer::copy(from, to)))
}

#[entry_point(clEnqueueReadBufferRect)]
fn enqueue_read_buffer_rect(
    queue: &Object<Queue>,
    buffer: &Object<Mem>,
    blocks: bool,
    origin: Triple,
    host_origin: Triple,
    extent: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: *mut u8,
    order: Order,
) -> Result<()> {
    let from = buffer.buffer_region(queue, rectangle(origin, extent, row_pitch, slice_pitch)?)?;
    // SAFETY: the application keeps the bytes until the command has ended.
    let to = unsafe { host_region(host, rectangle(host_origin, extent, host_row_pitch, host_slice_pitch)?) }?;
    buffer.flags.check_host_reads()?;
    order.blocking(blocks).enqueue(queue, CL_COMMAND_READ_BUFFER_RECT, Command::Transfer(Transfer::copy(from, to)))
}

#[entry_point(clEnqueueWriteBufferRect)]
fn enqueue_write_buffer_rect(
    queue: &Object<Queue>,
    buffer: &Object<Mem>,
    blocks: bool,
    origin: Triple,
    host_origin: Triple,
    extent: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: *mut u8,
    order: Order,
) -> Result<()> {
    let to = buffer.buffer_region(queue, rectangle(origin, extent, row_pitch, slice_pitch)?)?;
    // SAFETY: the application keeps the bytes until the command has ended.
    let from = unsafe { host_region(host, rectangle(host_origin, extent, host_row_pitch, host_slice_pitch)?) }?;
    buffer.flags.check_host_writes()?;
    order.blocking(blocks).enqueue(queue, CL_COMMAND_WRITE_BUFFER_RECT, Command::Transfer(Transfer::copy(from, to)))
}

#[entry_point(clEnqueueCopyBuffer)]
fn enqueue_copy_buffer(
    queue: &Object<Queue>,
    from: &Object<Mem>,
    to: &Object<Mem>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    order: Order,
) -> Result<()> {
    order.enqueue(queue, CL_COMMAND_COPY_BUFFER, copy_buffer(queue, from, to, from_offset, to_offset, size)?)
}

pub fn copy_buffer(
    queue: &Queue,
    from: &Mem,
    to: &Mem,
    from_offset: usize,
    to_offset: usize,
    size: usize,
) -> Result<Command> {
    let shape = Shape::linear(size);
    copy(from.buffer_region(queue, (from_offset, shape))?, to.buffer_region(queue, (to_offset, shape))?)
}

#[entry_point(clEnqueueCopyBufferRect)]
fn enqueue_copy_buffer_rect(
    queue: &Object<Queue>,
    from: &Object<Mem>,
    to: &Object<Mem>,
    from_origin: Triple,
    to_origin: Triple,
    extent: Triple,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    order: Order,
) -> Result<()> {
    let source = rectangle(from_origin, extent, from_row_pitch, from_slice_pitch)?;
    let target = rectangle(to_origin, extent, to_row_pitch, to_slice_pitch)?;
    order.enqueue(queue, CL_COMMAND_COPY_BUFFER_RECT, copy_rectangle(queue, from, to, source, target)?)
}

pub fn copy_rectangle(
    queue: &Queue,
    from: &Mem,
    to: &Mem,
    source: (usize, Shape),
    target: (usize, Shape),
) -> Result<Command> {
    let shares_a_pitch = source.1.row_pitch == target.1.row_pitch || source.1.slice_pitch == target.1.slice_pitch;
    ensure(shares_a_pitch || !std::ptr::eq(from, to), CL_INVALID_VALUE, "a copy within a buffer changes both pitches")?;
    copy(from.buffer_region(queue, source)?, to.buffer_region(queue, target)?)
}

#[entry_point(clEnqueueFillBuffer)]
fn enqueue_fill_buffer(
    queue: &Object<Queue>,
    buffer: &Object<Mem>,
    pattern: Pattern,
    offset: usize,
    size: usize,
    order: Order,
) -> Result<()> {
    let to = buffer.buffer_region(queue, (offset, Shape::linear(size)))?;
    order.enqueue(queue, CL_COMMAND_FILL_BUFFER, fill(to, pattern, offset)?)
}

#[entry_point(clEnqueueMapBuffer)]
fn enqueue_map_buffer(
    queue: &Object<Queue>,
    buffer: &Object<Mem>,
    blocks: bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    order: Order,
) -> Result<*mut u8> {
    let region = buffer.buffer_region(queue, (offset, Shape::linear(size)))?;
    ensure(size > 0, CL_INVALID_VALUE, "the region is empty")?;
    buffer.map(queue, CL_COMMAND_MAP_BUFFER, flags, region.start(), order.blocking(blocks))
}
