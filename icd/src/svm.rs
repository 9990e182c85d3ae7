//! Shared virtual memory. Kernels can use any pointer into the process, so every kind of it is fine-grained.

use runtime::{Command, Region, Shape, SharedKind, SharedMemory};

use crate::buffer_transfer::{copy, fill, host_region};
use crate::memory::{Flags, allocate, check_map_flags, check_migration_flags, check_size};
use crate::prelude::*;

type FreeCallback = unsafe extern "C" fn(Handle, cl_uint, *const UserData, UserData);

/// Allocates memory that the context knows by its address. An alignment of zero is the default one.
pub fn allocate_shared(
    context: &Context,
    size: usize,
    align: cl_uint,
    kind: SharedKind,
    device: Option<&Object<Device>>,
    hints: u64,
) -> Result<*mut u8> {
    check_size(size)?;
    ensure(align == 0 || align.is_power_of_two(), CL_INVALID_VALUE, "the alignment is not a power of two")?;
    let memory = allocate(size, (align as usize).max(1))?;
    let start = memory.start();
    context.inner.share(SharedMemory { memory, kind, device: device.map(|device| device.inner.clone()), hints });
    Ok(start)
}

/// The bytes at a pointer. If they are in one of the context's allocations, they are checked against it and hold it.
pub fn pointed_to(queue: &Queue, pointer: *mut u8, size: usize) -> Result<Region> {
    let shape = Shape::linear(size);
    match queue.context.inner.find_shared(pointer.addr()) {
        Some(SharedMemory { memory, .. }) => memory
            .region(pointer.addr() - memory.start().addr(), shape)
            .or_fail(CL_INVALID_VALUE, "the region runs past the end of its allocation"),
        // SAFETY: the application keeps its own memory until the command has ended.
        None => unsafe { host_region(pointer, (0, shape)) },
    }
}

pub fn copy_pointed(queue: &Queue, to: *mut u8, from: *mut u8, size: usize) -> Result<Command> {
    if size == 0 { Ok(Command::Nothing) } else { copy(pointed_to(queue, from, size)?, pointed_to(queue, to, size)?) }
}

pub fn fill_pointed(queue: &Queue, to: *mut u8, pattern: Pattern, size: usize) -> Result<Command> {
    if size == 0 { Ok(Command::Nothing) } else { fill(pointed_to(queue, to, size)?, pattern, to.addr()) }
}

#[entry_point(clSVMAlloc, no_status)]
fn svm_alloc(context: &Object<Context>, flags: cl_svm_mem_flags, size: usize, align: cl_uint) -> Result<*mut u8> {
    let grain = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;
    let access = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
    ensure(flags & !(grain | access) == 0, CL_INVALID_VALUE, "a flag is unknown")?;
    ensure(flags & grain != CL_MEM_SVM_ATOMICS, CL_INVALID_VALUE, "atomics need a fine-grained buffer")?;
    Flags::new(flags & access)?;
    allocate_shared(context, size, align, SharedKind::Svm, None, flags)
}

#[entry_point(clSVMFree, no_status)]
fn svm_free(context: &Object<Context>, pointer: *mut u8) -> Result<()> {
    free_shared(context, pointer)
}

pub fn free_shared(context: &Context, pointer: *mut u8) -> Result<()> {
    let is_freed = pointer.is_null() || context.inner.unshare(pointer.addr()).is_some();
    ensure(is_freed, CL_INVALID_VALUE, "the pointer is not the start of one of the context's allocations")
}

#[entry_point(clEnqueueSVMFree)]
fn enqueue_svm_free(
    queue: &Object<Queue>,
    pointers: List<UserData>,
    callback: Option<FreeCallback>,
    data: UserData,
    order: Order,
) -> Result<()> {
    let (pointers, held) = (pointers.optional(CL_INVALID_VALUE)?.to_vec(), queue.to_ref());
    let free = move || match callback {
        // SAFETY: the application gave us the function for this.
        Some(callback) => unsafe { callback(held.handle(), pointers.len() as cl_uint, pointers.as_ptr(), data) },
        None => pointers.iter().for_each(|pointer| _ = held.context.inner.unshare(pointer.0.addr())),
    };
    order.enqueue(queue, CL_COMMAND_SVM_FREE, Command::Host(Box::new(free)))
}

#[entry_point(clEnqueueSVMMemcpy)]
fn enqueue_svm_memcpy(
    queue: &Object<Queue>,
    blocks: bool,
    to: *mut u8,
    from: *mut u8,
    size: usize,
    order: Order,
) -> Result<()> {
    order.blocking(blocks).enqueue(queue, CL_COMMAND_SVM_MEMCPY, copy_pointed(queue, to, from, size)?)
}

#[entry_point(clEnqueueSVMMemFill)]
fn enqueue_svm_mem_fill(queue: &Object<Queue>, to: *mut u8, pattern: Pattern, size: usize, order: Order) -> Result<()> {
    order.enqueue(queue, CL_COMMAND_SVM_MEMFILL, fill_pointed(queue, to, pattern, size)?)
}

#[entry_point(clEnqueueSVMMap)]
fn enqueue_svm_map(
    queue: &Object<Queue>,
    blocks: bool,
    flags: cl_map_flags,
    pointer: *mut u8,
    size: usize,
    order: Order,
) -> Result<()> {
    check_map_flags(flags)?;
    ensure(!pointer.is_null() && size > 0, CL_INVALID_VALUE, "the region is null or empty")?;
    order.blocking(blocks).enqueue(queue, CL_COMMAND_SVM_MAP, Command::Nothing)
}

#[entry_point(clEnqueueSVMUnmap)]
fn enqueue_svm_unmap(queue: &Object<Queue>, pointer: *mut u8, order: Order) -> Result<()> {
    ensure(!pointer.is_null(), CL_INVALID_VALUE, "the pointer is null")?;
    order.enqueue(queue, CL_COMMAND_SVM_UNMAP, Command::Nothing)
}

#[entry_point(clEnqueueSVMMigrateMem)]
fn enqueue_svm_migrate_mem(
    queue: &Object<Queue>,
    pointers: List<*mut u8>,
    sizes: *const usize,
    flags: cl_mem_migration_flags,
    order: Order,
) -> Result<()> {
    check_migration_flags(flags)?;
    for (index, &pointer) in pointers.required()?.iter().enumerate() {
        // SAFETY: the application passes a size for each pointer, or none.
        pointed_to(queue, pointer, if sizes.is_null() { 0 } else { unsafe { *sizes.add(index) } })?;
    }
    order.enqueue(queue, CL_COMMAND_SVM_MIGRATE_MEM, Command::Nothing)
}
