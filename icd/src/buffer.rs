//! Buffers and sub-buffers.

use runtime::{Command, Memory, Region, Shape, Transfer};

use crate::buffer_transfer::host_region;
use crate::memory::{Flags, allocate, check_size};
use crate::prelude::*;

impl Mem {
    /// Its bytes, if it is a buffer in that context.
    #[inline]
    pub fn buffer_in(&self, context: &Context) -> Result<&Arc<Memory>> {
        ensure(self.object_type == CL_MEM_OBJECT_BUFFER, CL_INVALID_MEM_OBJECT, "the object is not a buffer")?;
        context.check_same(&self.context)?;
        Ok(&self.memory)
    }

    #[inline]
    pub fn buffer_region(&self, queue: &Queue, (offset, shape): (usize, Shape)) -> Result<Region> {
        self.buffer_in(&queue.context)?
            .region(offset, shape)
            .or_fail(CL_INVALID_VALUE, "the region is outside the buffer")
    }
}

#[entry_point(clCreateBuffer)]
fn create_buffer(context: &Object<Context>, flags: cl_mem_flags, size: usize, host: *mut u8) -> Result<Ref<Mem>> {
    create_buffer_with_properties(context, Properties::default(), flags, size, host)
}

#[entry_point(clCreateBufferWithProperties)]
fn create_buffer_with_properties(
    context: &Object<Context>,
    properties: Properties,
    flags: cl_mem_flags,
    size: usize,
    host: *mut u8,
) -> Result<Ref<Mem>> {
    properties.values([CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT], CL_INVALID_PROPERTY)?;
    let flags = Flags::new(flags)?;
    check_size(size)?;
    let flags = flags.with_host_pointer(host)?;
    let memory = if !flags.has(CL_MEM_USE_HOST_PTR) {
        allocate(size, runtime::ALIGN)?
    } else if let Some(shared) = context.inner.find_shared(host.addr()) {
        let part = shared.memory.part(host.addr() - shared.memory.start().addr(), size);
        part.or_fail(CL_INVALID_BUFFER_SIZE, "the buffer is larger than the shared allocation")?
    } else {
        // SAFETY: the application keeps the bytes for as long as the buffer lives.
        unsafe { Memory::borrow(host, size) }
    };
    if flags.has(CL_MEM_COPY_HOST_PTR) {
        let shape = Shape::linear(size);
        let to = memory.region(0, shape).or_fail(CL_OUT_OF_HOST_MEMORY, "the allocation is too small")?;
        // SAFETY: the application passes so many bytes, and the copy ends within the call.
        context.copy_now(unsafe { host_region(host, (0, shape)) }?, to)?;
    }
    Ok(Object::new(Mem { properties: properties.words.to_vec(), ..Mem::new(context, flags, memory) }))
}

impl Context {
    /// Copies outside of any of the application's queues, on as many threads as pay.
    pub fn copy_now(&self, from: Region, to: Region) -> Result<()> {
        let queue = runtime::Queue::new(self.inner.clone(), runtime::Device::root().clone(), Default::default());
        let placement = runtime::Placement { blocks: true, ..Default::default() };
        let outcome = queue.enqueue(Command::Transfer(Transfer::copy(from, to)), placement);
        ensure(outcome.is_ok(), CL_OUT_OF_RESOURCES, "the host's data could not be copied")
    }
}

#[entry_point(clCreateSubBuffer)]
fn create_sub_buffer(
    parent: &Object<Mem>,
    flags: cl_mem_flags,
    create_type: cl_buffer_create_type,
    region: Option<&cl_buffer_region>,
) -> Result<Ref<Mem>> {
    let whole = parent.buffer_in(&parent.context)?;
    ensure(parent.parent.is_none(), CL_INVALID_MEM_OBJECT, "the buffer is itself a sub-buffer")?;
    let flags = Flags::new(flags)?.within(parent.flags)?;
    ensure(create_type == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "the type of sub-buffer is unknown")?;
    let region = region.or_fail(CL_INVALID_VALUE, "the region is null")?;
    ensure(region.size > 0, CL_INVALID_BUFFER_SIZE, "the region is empty")?;
    let memory =
        whole.part(region.origin, region.size).or_fail(CL_INVALID_VALUE, "the region is outside the buffer")?;
    let is_aligned = region.origin.is_multiple_of(runtime::ALIGN);
    ensure(is_aligned, CL_MISALIGNED_SUB_BUFFER_OFFSET, "the origin is not aligned to CL_DEVICE_MEM_BASE_ADDR_ALIGN")?;
    Ok(Object::new(Mem { parent: Some(parent.to_ref()), ..Mem::new(&parent.context, flags, memory) }))
}
