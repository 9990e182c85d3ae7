//! Pipes.

use runtime::Pipe;

use crate::capabilities::MAX_PACKET_BYTES;
use crate::memory::{Flags, allocate, check_size};
use crate::prelude::*;

impl Mem {
    pub fn pipe_in(&self, context: &Context) -> Result<&Arc<Pipe>> {
        let pipe = self.pipe.as_ref().or_fail(CL_INVALID_MEM_OBJECT, "the object is not a pipe")?;
        context.check_same(&self.context)?;
        Ok(pipe)
    }
}

#[entry_point(clCreatePipe)]
fn create_pipe(
    context: &Object<Context>,
    flags: cl_mem_flags,
    packet_bytes: cl_uint,
    capacity: cl_uint,
    properties: Properties,
) -> Result<Ref<Mem>> {
    const ONLY_FLAGS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;
    ensure(flags & !ONLY_FLAGS == 0, CL_INVALID_VALUE, "a flag does not suit a pipe")?;
    properties.values([], CL_INVALID_VALUE)?;
    let is_valid = (1..=MAX_PACKET_BYTES).contains(&packet_bytes) && capacity > 0;
    ensure(is_valid, CL_INVALID_PIPE_SIZE, "the pipe is empty, or its packets are above the device's limit")?;
    let size = Some(packet_bytes as usize * capacity as usize).filter(|&size| check_size(size).is_ok());
    let memory = allocate(size.or_fail(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the pipe is too large")?, runtime::ALIGN)?;
    Ok(Object::new(Mem {
        pipe: Some(Pipe::new(memory.clone(), packet_bytes as usize)),
        object_type: CL_MEM_OBJECT_PIPE,
        properties: properties.words.to_vec(),
        ..Mem::new(context, Flags::new(if flags == 0 { ONLY_FLAGS } else { flags })?, memory)
    }))
}

#[entry_point(clGetPipeInfo)]
fn get_pipe_info(mem: &Object<Mem>, name: cl_pipe_info, answer: Answer) -> Result<()> {
    let pipe = mem.pipe_in(&mem.context)?;
    match name {
        CL_PIPE_PACKET_SIZE => answer.uint(pipe.packet_bytes() as cl_uint),
        CL_PIPE_MAX_PACKETS => answer.uint(pipe.capacity() as cl_uint),
        CL_PIPE_PROPERTIES => answer.list(&mem.properties),
        _ => answer.unknown(name),
    }
}
