//! `cl_intel_unified_shared_memory`, which is shared virtual memory under other names.

use runtime::{Command, SharedKind};

use crate::memory::check_migration_flags;
use crate::prelude::*;
use crate::svm::{allocate_shared, copy_pointed, fill_pointed, free_shared, pointed_to};

fn allocate(
    context: &Context,
    kind: SharedKind,
    device: Option<&Object<Device>>,
    properties: Properties,
    size: usize,
    align: cl_uint,
) -> Result<*mut u8> {
    device.map(|device| context.check_device(device)).transpose()?;
    let [hints] = properties.values([CL_MEM_ALLOC_FLAGS_INTEL], CL_INVALID_PROPERTY)?;
    let hints = hints.unwrap_or(0);
    let placements = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
    let is_valid = hints & !(CL_MEM_ALLOC_WRITE_COMBINED_INTEL | placements) == 0 && hints & placements != placements;
    ensure(is_valid, CL_INVALID_PROPERTY, "the allocation flags are unknown or contradict each other")?;
    allocate_shared(context, size, align, kind, device, hints)
}

#[entry_point(clHostMemAllocINTEL)]
fn host_mem_alloc(context: &Object<Context>, properties: Properties, size: usize, align: cl_uint) -> Result<*mut u8> {
    allocate(context, SharedKind::UnifiedHost, None, properties, size, align)
}

#[entry_point(clDeviceMemAllocINTEL)]
fn device_mem_alloc(
    context: &Object<Context>,
    device: &Object<Device>,
    properties: Properties,
    size: usize,
    align: cl_uint,
) -> Result<*mut u8> {
    allocate(context, SharedKind::UnifiedDevice, Some(device), properties, size, align)
}

#[entry_point(clSharedMemAllocINTEL)]
fn shared_mem_alloc(
    context: &Object<Context>,
    device: Handle,
    properties: Properties,
    size: usize,
    align: cl_uint,
) -> Result<*mut u8> {
    allocate(context, SharedKind::UnifiedShared, device.optional()?, properties, size, align)
}

#[entry_point(clMemFreeINTEL)]
fn mem_free(context: &Object<Context>, pointer: *mut u8) -> Result<()> {
    free_shared(context, pointer)
}

#[entry_point(clMemBlockingFreeINTEL)]
fn mem_blocking_free(context: &Object<Context>, pointer: *mut u8) -> Result<()> {
    // Any kernel may reach the allocation through a pointer in memory.
    if context.inner.find_shared(pointer.addr()).is_some() {
        context.finish_all_queues();
    }
    free_shared(context, pointer)
}

#[entry_point(clGetMemAllocInfoINTEL)]
fn get_mem_alloc_info(
    context: &Object<Context>,
    pointer: *mut u8,
    name: cl_mem_info_intel,
    answer: Answer,
) -> Result<()> {
    let found = context.inner.find_shared(pointer.addr()).filter(|shared| shared.kind != SharedKind::Svm);
    match name {
        CL_MEM_ALLOC_TYPE_INTEL => answer.uint(match found.map(|shared| shared.kind) {
            Some(SharedKind::UnifiedHost) => CL_MEM_TYPE_HOST_INTEL,
            Some(SharedKind::UnifiedDevice) => CL_MEM_TYPE_DEVICE_INTEL,
            Some(SharedKind::UnifiedShared) => CL_MEM_TYPE_SHARED_INTEL,
            Some(SharedKind::Svm) | None => CL_MEM_TYPE_UNKNOWN_INTEL,
        }),
        CL_MEM_ALLOC_BASE_PTR_INTEL => answer.size(found.map_or(0, |shared| shared.memory.start().addr())),
        CL_MEM_ALLOC_SIZE_INTEL => answer.size(found.map_or(0, |shared| shared.memory.size())),
        CL_MEM_ALLOC_DEVICE_INTEL => {
            let inner = found.and_then(|shared| shared.device);
            let device =
                inner.and_then(|inner| context.devices.iter().find(|device| Arc::ptr_eq(&device.inner, &inner)));
            answer.handle(device.map_or(Handle::NULL, |device| device.handle()))
        }
        _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => answer.ulong(found.map_or(0, |shared| shared.hints)),
        _ => answer.unknown(name),
    }
}

#[entry_point(clEnqueueMemFillINTEL)]
fn enqueue_mem_fill(queue: &Object<Queue>, to: *mut u8, pattern: Pattern, size: usize, order: Order) -> Result<()> {
    order.enqueue(queue, CL_COMMAND_MEMFILL_INTEL, fill_pointed(queue, to, pattern, size)?)
}

#[entry_point(clEnqueueMemsetINTEL)]
fn enqueue_memset(queue: &Object<Queue>, to: *mut u8, value: cl_int, size: usize, order: Order) -> Result<()> {
    enqueue_mem_fill(queue, to, Pattern(&[value as u8]), size, order)
}

#[entry_point(clEnqueueMemcpyINTEL)]
fn enqueue_memcpy(
    queue: &Object<Queue>,
    blocks: bool,
    to: *mut u8,
    from: *mut u8,
    size: usize,
    order: Order,
) -> Result<()> {
    order.blocking(blocks).enqueue(queue, CL_COMMAND_MEMCPY_INTEL, copy_pointed(queue, to, from, size)?)
}

#[entry_point(clEnqueueMigrateMemINTEL)]
fn enqueue_migrate_mem(
    queue: &Object<Queue>,
    pointer: *mut u8,
    size: usize,
    flags: cl_mem_migration_flags,
    order: Order,
) -> Result<()> {
    check_migration_flags(flags)?;
    pointed_to(queue, pointer, size)?;
    order.enqueue(queue, CL_COMMAND_MIGRATEMEM_INTEL, Command::Nothing)
}

#[entry_point(clEnqueueMemAdviseINTEL)]
fn enqueue_mem_advise(
    queue: &Object<Queue>,
    pointer: *mut u8,
    size: usize,
    _advice: cl_uint,
    order: Order,
) -> Result<()> {
    pointed_to(queue, pointer, size)?;
    order.enqueue(queue, CL_COMMAND_MEMADVISE_INTEL, Command::Nothing)
}
