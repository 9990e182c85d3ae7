//! Recording commands. Each is checked and made as when it is enqueued.

use std::ptr::NonNull;

use runtime::{Command, Shape};

use super::{CommandBuffer, Step};
use crate::buffer_transfer::{Triple, copy, copy_buffer, copy_rectangle, fill, rectangle};
use crate::image_transfer::{Colour, Origin, copy_image, fill_image, pixels_and_bytes};
use crate::prelude::*;
use crate::svm::{copy_pointed, fill_pointed};

/// `command_buffer`, `command_queue` and `properties`.
pub struct Recorder<'a> {
    pub buffer: &'a Object<CommandBuffer>,
    pub queue: &'a Ref<Queue>,
    pub properties: Properties<'a>,
}

impl FromC for Recorder<'_> {
    type Raw = (*mut c_void, *mut c_void, *mut c_void);

    unsafe fn from_c((buffer, queue, properties): Self::Raw) -> Result<Self> {
        // SAFETY: the application passes two handles and a list of properties.
        let (buffer, wanted, properties) =
            unsafe { (<&Object<CommandBuffer>>::from_c(buffer)?, Handle::new(queue), Properties::from_c(properties)?) };
        let is_meant = |queue: &&Ref<Queue>| queue.handle() == wanted || (wanted.is_null() && buffer.queues.len() == 1);
        let queue = buffer.queues.iter().find(is_meant);
        let queue = queue.or_fail(CL_INVALID_COMMAND_QUEUE, "the queue is not one of the command buffer's")?;
        Ok(Recorder { buffer, queue, properties })
    }
}

/// `num_sync_points_in_wait_list`, `sync_point_wait_list`, `sync_point` and `mutable_handle`.
pub struct SyncPoints<'a> {
    waits: &'a [cl_sync_point_khr],
    /// It may lie in the list, so it is no reference.
    own: Option<NonNull<cl_sync_point_khr>>,
    pub handle: Option<&'a mut Handle>,
}

impl FromC for SyncPoints<'_> {
    type Raw = (cl_uint, *mut c_void, *mut c_void, *mut c_void);

    unsafe fn from_c((count, waits, own, handle): Self::Raw) -> Result<Self> {
        // SAFETY: the application passes a list, and a place for a handle or null.
        let (waits, handle) = unsafe { (List::from_c((count, waits))?, handle.cast::<Handle>().as_mut()) };
        let waits = waits.optional(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR)?;
        Ok(SyncPoints { waits, own: NonNull::new(own.cast()), handle })
    }
}

impl Recorder<'_> {
    pub(super) fn add(&self, points: &SyncPoints, step: Step) -> Result<()> {
        let mut state = self.buffer.state.lock();
        ensure(!state.is_finalised, CL_INVALID_OPERATION, "the command buffer is finalised")?;
        let are_known = points.waits.iter().all(|&point| (1..=state.steps.len()).contains(&(point as usize)));
        ensure(are_known, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "a sync-point is not one of the command buffer's")?;
        state.steps.try_reserve(1).map_err(|_| Error::out_of_memory())?;
        state.steps.push(step);
        if let Some(place) = points.own {
            // SAFETY: the application passes a place for a sync-point, and we are done with the list.
            unsafe { place.write(state.steps.len() as cl_sync_point_khr) };
        }
        Ok(())
    }

    fn record(&self, points: SyncPoints, command: Command) -> Result<()> {
        self.properties.values([], CL_INVALID_VALUE)?;
        ensure(points.handle.is_none(), CL_INVALID_VALUE, "only a kernel's command has a handle")?;
        self.add(&points, Step::Fixed(Arc::new(command)))
    }
}

#[entry_point(clCommandBarrierWithWaitListKHR)]
fn command_barrier(recorder: Recorder, points: SyncPoints) -> Result<()> {
    recorder.record(points, Command::Nothing)
}

#[entry_point(clCommandCopyBufferKHR)]
fn command_copy_buffer(
    recorder: Recorder,
    from: &Object<Mem>,
    to: &Object<Mem>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    points: SyncPoints,
) -> Result<()> {
    recorder.record(points, copy_buffer(recorder.queue, from, to, from_offset, to_offset, size)?)
}

#[entry_point(clCommandCopyBufferRectKHR)]
fn command_copy_buffer_rect(
    recorder: Recorder,
    from: &Object<Mem>,
    to: &Object<Mem>,
    from_origin: Triple,
    to_origin: Triple,
    extent: Triple,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    points: SyncPoints,
) -> Result<()> {
    let source = rectangle(from_origin, extent, from_row_pitch, from_slice_pitch)?;
    let target = rectangle(to_origin, extent, to_row_pitch, to_slice_pitch)?;
    recorder.record(points, copy_rectangle(recorder.queue, from, to, source, target)?)
}

#[entry_point(clCommandCopyBufferToImageKHR)]
fn command_copy_buffer_to_image(
    recorder: Recorder,
    buffer: &Object<Mem>,
    image: &Object<Mem>,
    offset: usize,
    origin: Origin,
    size: Triple,
    points: SyncPoints,
) -> Result<()> {
    let (pixels, bytes) = pixels_and_bytes(recorder.queue, image, buffer, origin, size, offset)?;
    recorder.record(points, copy(bytes, pixels)?)
}

#[entry_point(clCommandCopyImageKHR)]
fn command_copy_image(
    recorder: Recorder,
    from: &Object<Mem>,
    to: &Object<Mem>,
    from_origin: Origin,
    to_origin: Origin,
    size: Triple,
    points: SyncPoints,
) -> Result<()> {
    recorder.record(points, copy_image(recorder.queue, from, to, from_origin, to_origin, size)?)
}

#[entry_point(clCommandCopyImageToBufferKHR)]
fn command_copy_image_to_buffer(
    recorder: Recorder,
    image: &Object<Mem>,
    buffer: &Object<Mem>,
    origin: Origin,
    size: Triple,
    offset: usize,
    points: SyncPoints,
) -> Result<()> {
    let (pixels, bytes) = pixels_and_bytes(recorder.queue, image, buffer, origin, size, offset)?;
    recorder.record(points, copy(pixels, bytes)?)
}

#[entry_point(clCommandFillBufferKHR)]
fn command_fill_buffer(
    recorder: Recorder,
    buffer: &Object<Mem>,
    pattern: Pattern,
    offset: usize,
    size: usize,
    points: SyncPoints,
) -> Result<()> {
    let to = buffer.buffer_region(recorder.queue, (offset, Shape::linear(size)))?;
    recorder.record(points, fill(to, pattern, offset)?)
}

#[entry_point(clCommandFillImageKHR)]
fn command_fill_image(
    recorder: Recorder,
    image: &Object<Mem>,
    colour: Colour,
    origin: Origin,
    size: Triple,
    points: SyncPoints,
) -> Result<()> {
    recorder.record(points, fill_image(recorder.queue, image, colour, origin, size)?)
}

#[entry_point(clCommandSVMMemcpyKHR)]
fn command_svm_memcpy(recorder: Recorder, to: *mut u8, from: *mut u8, size: usize, points: SyncPoints) -> Result<()> {
    recorder.record(points, copy_pointed(recorder.queue, to, from, size)?)
}

#[entry_point(clCommandSVMMemFillKHR)]
fn command_svm_fill(recorder: Recorder, to: *mut u8, pattern: Pattern, size: usize, points: SyncPoints) -> Result<()> {
    recorder.record(points, fill_pointed(recorder.queue, to, pattern, size)?)
}
