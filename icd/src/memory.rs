//! What buffers, images and pipes share: flags, queries, mapping and lifetime.

use runtime::{Command, Lock, Memory};

use crate::context::{Destructor, add_destructor};
use crate::prelude::*;

pub struct Mem {
    pub memory: Arc<Memory>,
    pub image: Option<Arc<runtime::Image>>,
    pub pipe: Option<Arc<runtime::Pipe>>,
    /// The object whose bytes it uses.
    pub parent: Option<Ref<Mem>>,
    pub context: Ref<Context>,
    pub object_type: cl_mem_object_type,
    pub flags: Flags,
    pub properties: Vec<u64>,
    /// The address of each mapping.
    pub maps: Lock<Vec<usize>>,
}

impl Kind for Mem {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

/// Flags that are known and do not contradict each other.
#[derive(Clone, Copy)]
pub struct Flags(cl_mem_flags);

impl Flags {
    const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
    const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
    const STORAGE: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

    pub fn new(bits: cl_mem_flags) -> Result<Flags> {
        let known = Flags::KERNEL_ACCESS | Flags::HOST_ACCESS | Flags::STORAGE;
        ensure(bits & !known == 0, CL_INVALID_VALUE, "a flag is not one that memory is created with")?;
        let has_one = |group: cl_mem_flags| (bits & group).count_ones() <= 1;
        let agree = has_one(Flags::KERNEL_ACCESS)
            && has_one(Flags::HOST_ACCESS)
            && (bits & CL_MEM_USE_HOST_PTR == 0 || has_one(Flags::STORAGE));
        ensure(agree, CL_INVALID_VALUE, "the memory flags contradict each other")?;
        Ok(Flags(bits))
    }

    /// The flags of an object with storage of its own, for which the application passed `host`.
    pub fn with_host_pointer(self, host: *mut u8) -> Result<Flags> {
        let needs_pointer = self.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
        ensure(needs_pointer != host.is_null(), CL_INVALID_HOST_PTR, "the host pointer does not suit the flags")?;
        Ok(if self.0 == 0 { Flags(CL_MEM_READ_WRITE) } else { self })
    }

    /// The flags of an object that uses the bytes of one with the flags `parent`.
    pub fn within(self, parent: Flags) -> Result<Flags> {
        ensure(!self.has(Flags::STORAGE), CL_INVALID_VALUE, "the storage flags come from the parent")?;
        let mut bits = self.0 | parent.0 & Flags::STORAGE;
        let groups = [(Flags::KERNEL_ACCESS, CL_MEM_READ_WRITE, 0), (Flags::HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)];
        for (group, everything, nothing) in groups {
            let (own, inherited) = (self.0 & group, parent.0 & group);
            let is_narrower = [0, inherited, nothing].contains(&own) || [0, everything].contains(&inherited);
            ensure(is_narrower, CL_INVALID_VALUE, "the flags allow access that the parent's forbid")?;
            bits |= if own == 0 { inherited } else { 0 };
        }
        Ok(Flags(bits))
    }

    /// Whether any of these is set.
    pub fn has(self, bits: cl_mem_flags) -> bool {
        self.0 & bits != 0
    }

    pub fn check_host_reads(self) -> Result<()> {
        ensure(
            !self.has(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS),
            CL_INVALID_OPERATION,
            "the host may not read it",
        )
    }

    pub fn check_host_writes(self) -> Result<()> {
        ensure(
            !self.has(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS),
            CL_INVALID_OPERATION,
            "the host may not write it",
        )
    }
}

impl Mem {
    /// A buffer with no parent and no properties.
    pub fn new(context: &Object<Context>, flags: Flags, memory: Arc<Memory>) -> Mem {
        Mem {
            memory,
            image: None,
            pipe: None,
            parent: None,
            context: context.to_ref(),
            object_type: CL_MEM_OBJECT_BUFFER,
            flags,
            properties: Vec::new(),
            maps: Lock::default(),
        }
    }

    /// Enqueues a mapping of the bytes at `start`, which the host can reach where they are.
    pub fn map(
        &self,
        queue: &Object<Queue>,
        command_type: cl_command_type,
        flags: cl_map_flags,
        start: *mut u8,
        order: Order,
    ) -> Result<*mut u8> {
        check_map_flags(flags)?;
        if flags & CL_MAP_READ != 0 {
            self.flags.check_host_reads()?;
        }
        if flags & !CL_MAP_READ != 0 {
            self.flags.check_host_writes()?;
        }
        order.enqueue(queue, command_type, Command::Nothing)?;
        self.maps.lock().push(start.addr());
        Ok(start)
    }
}

pub fn allocate(size: usize, align: usize) -> Result<Arc<Memory>> {
    Memory::allocate(size, align).or_fail(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the system has no memory for it")
}

pub fn check_size(size: usize) -> Result<()> {
    // Small sizes need not wait for the limit to be read from the system.
    let fits = size <= 1 << 20 || size as u64 <= runtime::Device::max_allocation();
    ensure(size > 0 && fits, CL_INVALID_BUFFER_SIZE, "the size is zero or above CL_DEVICE_MAX_MEM_ALLOC_SIZE")
}

pub fn check_map_flags(flags: cl_map_flags) -> Result<()> {
    let is_valid = flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION;
    ensure(is_valid, CL_INVALID_VALUE, "the map flags are unknown or contradict each other")
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result<()> {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure(flags & !known == 0, CL_INVALID_VALUE, "a migration flag is unknown")
}

#[entry_point(clRetainMemObject)]
fn retain_mem_object(mem: &Object<Mem>) -> Result<()> {
    mem.retain()
}

#[entry_point(clReleaseMemObject)]
fn release_mem_object(mem: Handle) -> Result<()> {
    mem.release::<Mem>()
}

#[entry_point(clSetMemObjectDestructorCallback)]
fn set_mem_object_destructor_callback(mem: &Object<Mem>, callback: Option<Destructor>, data: UserData) -> Result<()> {
    add_destructor(mem, &mem.memory.destructors, callback, data, Some(mem.context.clone()))
}

#[entry_point(clGetMemObjectInfo)]
fn get_mem_object_info(mem: &Object<Mem>, name: cl_mem_info, answer: Answer) -> Result<()> {
    let start = mem.memory.start().addr();
    let uses_host = mem.flags.has(CL_MEM_USE_HOST_PTR);
    match name {
        CL_MEM_TYPE => answer.uint(mem.object_type),
        CL_MEM_FLAGS => answer.ulong(mem.flags.0),
        CL_MEM_SIZE => answer.size(mem.memory.size()),
        CL_MEM_HOST_PTR => answer.size(if uses_host { start } else { 0 }),
        CL_MEM_MAP_COUNT => answer.uint(mem.maps.lock().len() as cl_uint),
        CL_MEM_REFERENCE_COUNT => answer.uint(mem.references()),
        CL_MEM_CONTEXT => answer.handle(mem.context.handle()),
        CL_MEM_ASSOCIATED_MEMOBJECT => {
            answer.handle(mem.parent.as_ref().map_or(Handle::NULL, |parent| parent.handle()))
        }
        CL_MEM_OFFSET => answer.size(mem.parent.as_ref().map_or(0, |parent| start - parent.memory.start().addr())),
        CL_MEM_USES_SVM_POINTER => answer.bool(uses_host && mem.context.inner.find_shared(start).is_some()),
        CL_MEM_PROPERTIES => answer.list(&mem.properties),
        CL_MEM_DEVICE_ADDRESS_EXT => {
            let properties = &mem.parent.as_deref().unwrap_or(mem).properties;
            let was_asked = properties.as_chunks().0.contains(&[CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE.into()]);
            ensure(was_asked, CL_INVALID_OPERATION, "the buffer lacks CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT")?;
            answer.list(&vec![start; mem.context.devices.len()])
        }
        _ => answer.unknown(name),
    }
}

#[entry_point(clEnqueueUnmapMemObject)]
fn enqueue_unmap_mem_object(queue: &Object<Queue>, mem: &Object<Mem>, start: *mut u8, order: Order) -> Result<()> {
    queue.context.check_same(&mem.context)?;
    let mut maps = mem.maps.lock();
    let index = maps.iter().rposition(|&mapped| mapped == start.addr());
    let mapped = maps.swap_remove(index.or_fail(CL_INVALID_VALUE, "the pointer is not a mapping of the object")?);
    drop(maps);
    order.enqueue(queue, CL_COMMAND_UNMAP_MEM_OBJECT, Command::Nothing).inspect_err(|_| mem.maps.lock().push(mapped))
}

#[entry_point(clEnqueueMigrateMemObjects)]
fn enqueue_migrate_mem_objects(
    queue: &Object<Queue>,
    mems: List<Handle>,
    flags: cl_mem_migration_flags,
    order: Order,
) -> Result<()> {
    check_migration_flags(flags)?;
    for mem in mems.required()? {
        queue.context.check_same(&mem.get::<Mem>()?.context)?;
    }
    order.enqueue(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, Command::Nothing)
}
