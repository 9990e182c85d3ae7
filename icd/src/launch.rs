//! The commands that run kernels.

use runtime::{Command, Grid, Refusal, Value};

use crate::kernel::Kernel;
use crate::prelude::*;

/// A size for each dimension, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Sizes(*const usize);

impl Sizes {
    /// # Safety
    /// `sizes` is null, or has as many as will be read.
    pub unsafe fn new(sizes: *const usize) -> Sizes {
        Sizes(sizes)
    }

    /// Dimensions past the count get `rest`.
    #[inline]
    pub fn read(self, dimensions: u8, rest: u64) -> Option<[u64; 3]> {
        // SAFETY: the application passes a size for each dimension.
        let size = |axis: u8| if axis < dimensions { unsafe { *self.0.add(axis.into()) as u64 } } else { rest };
        (!self.0.is_null()).then(|| [0, 1, 2].map(size))
    }
}

#[inline]
pub fn grid(dimensions: cl_uint, offset: Sizes, global: Sizes, local: Sizes) -> Result<Grid> {
    ensure((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION, "there are not 1, 2 or 3 dimensions")?;
    let dimensions = dimensions as u8;
    Ok(Grid {
        dimensions,
        offset: offset.read(dimensions, 0).unwrap_or([0; 3]),
        global: global.read(dimensions, 1).unwrap_or([0, 1, 1]),
        local: local.read(dimensions, 1),
    })
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Error {
        match refusal {
            Refusal::Offset(reason) => Error::new(CL_INVALID_GLOBAL_OFFSET, reason),
            Refusal::GlobalSize(reason) => Error::new(CL_INVALID_GLOBAL_WORK_SIZE, reason),
            Refusal::GroupSize(reason) => Error::new(CL_INVALID_WORK_GROUP_SIZE, reason),
            Refusal::ItemSize(reason) => Error::new(CL_INVALID_WORK_ITEM_SIZE, reason),
            Refusal::Arguments(reason) => Error::new(CL_INVALID_KERNEL_ARGS, reason),
            Refusal::Resources(reason) => Error::from_log(CL_OUT_OF_RESOURCES, reason),
        }
    }
}

#[inline]
pub fn command(queue: &Queue, kernel: &Kernel, grid: &Grid, values: &[Value]) -> Result<Command> {
    let default_queue = queue.context.default_queues.of(&queue.device).and_then(|queue| queue.on_device.clone());
    let mut command = kernel.code_in(queue)?.command(&queue.device.inner, default_queue, grid, values)?;
    if runtime::checks_kernels()
        && let Command::Kernel(run) = &mut command
    {
        let context = queue.context.clone();
        run.on_fault = Some(Box::new(move |report| context.notify(report)));
    }
    Ok(command)
}

#[entry_point(clEnqueueNDRangeKernel)]
fn enqueue_nd_range_kernel(
    queue: &Object<Queue>,
    kernel: &Object<Kernel>,
    dimensions: cl_uint,
    offset: Sizes,
    global: Sizes,
    local: Sizes,
    order: Order,
) -> Result<()> {
    let command = command(queue, kernel, &grid(dimensions, offset, global, local)?, &kernel.arguments.lock())?;
    order.enqueue(queue, CL_COMMAND_NDRANGE_KERNEL, command)
}

#[entry_point(clEnqueueTask)]
fn enqueue_task(queue: &Object<Queue>, kernel: &Object<Kernel>, order: Order) -> Result<()> {
    let command = command(queue, kernel, &Grid::SINGLE, &kernel.arguments.lock())?;
    order.enqueue(queue, CL_COMMAND_TASK, command)
}

#[entry_point(clGetKernelSuggestedLocalWorkSize)]
fn get_kernel_suggested_local_work_size(
    queue: &Object<Queue>,
    kernel: &Object<Kernel>,
    dimensions: cl_uint,
    offset: Sizes,
    global: Sizes,
    suggestion: *mut usize,
) -> Result<()> {
    let code = kernel.code_in(queue)?;
    let grid = grid(dimensions, offset, global, Sizes(std::ptr::null()))?;
    let is_set = kernel.arguments.lock().iter().all(|value| !matches!(value, Value::Unset));
    ensure(is_set, CL_INVALID_KERNEL_ARGS, "an argument is not set")?;
    ensure(!grid.global.contains(&0), CL_INVALID_GLOBAL_WORK_SIZE, "the global size is null or zero")?;
    ensure(!suggestion.is_null(), CL_INVALID_VALUE, "the suggestion's place is null")?;
    for (axis, size) in code.local_size(&queue.device.inner, &grid)?.into_iter().enumerate().take(dimensions as usize) {
        // SAFETY: the application passes a place for each dimension.
        unsafe { *suggestion.add(axis) = size as usize };
    }
    Ok(())
}

#[entry_point(clEnqueueNativeKernel)]
fn enqueue_native_kernel(
    queue: &Object<Queue>,
    function: Option<unsafe extern "C" fn(*mut u8)>,
    arguments: *const u8,
    size: usize,
    buffers: List<Handle>,
    places: *const *const u8,
    order: Order,
) -> Result<()> {
    let function = function.or_fail(CL_INVALID_VALUE, "the function is null")?;
    let buffers = buffers.optional(CL_INVALID_VALUE)?;
    let is_consistent = arguments.is_null() == (size == 0) && places.is_null() == buffers.is_empty();
    ensure(is_consistent, CL_INVALID_VALUE, "a pointer and its size don't match")?;
    let block = crate::memory::allocate(size, runtime::ALIGN)?;
    if size > 0 {
        // SAFETY: the application passes so many bytes, and the block has room for them.
        unsafe { std::ptr::copy_nonoverlapping(arguments, block.start(), size) };
    }
    let mut keep = Vec::new();
    for (index, buffer) in buffers.iter().enumerate() {
        let memory = buffer.optional::<Mem>()?.map(|buffer| buffer.buffer_in(&queue.context)).transpose()?;
        // SAFETY: the application passes a place for each buffer.
        let offset = unsafe { *places.add(index) }.addr().wrapping_sub(arguments.addr());
        let place =
            block.part(offset, size_of::<usize>()).or_fail(CL_INVALID_VALUE, "a place is outside the arguments")?;
        // SAFETY: the place is within our block.
        unsafe {
            place.start().cast::<*mut u8>().write_unaligned(memory.map_or(std::ptr::null_mut(), |it| it.start()))
        };
        keep.extend(memory.cloned());
    }
    let run = move || {
        let _buffers = &keep;
        // SAFETY: the application gave us the function for this.
        unsafe { function(if size == 0 { std::ptr::null_mut() } else { block.start() }) }
    };
    order.enqueue(queue, CL_COMMAND_NATIVE_KERNEL, Command::Host(Box::new(run)))
}
