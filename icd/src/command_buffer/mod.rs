//! `cl_khr_command_buffer` and its forms for several devices: creating, replaying and querying command buffers.
//!
//! A buffer replays its commands in the order of recording, which honours every sync-point, as one command of a queue.

pub mod dispatch;
pub mod record;

use dispatch::{Dispatch, Settings};
use runtime::{Command, Lock, Recording};

use crate::prelude::*;

pub struct CommandBuffer {
    queues: Vec<Ref<Queue>>,
    properties: Vec<u64>,
    is_mutable: bool,
    /// Whether the application has promised that no update adds work-groups.
    asserts_groups: bool,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    /// A step's sync-point is its place here, plus one.
    steps: Vec<Step>,
    is_finalised: bool,
    /// The steps as they are now. A replay in flight keeps the one that it was given.
    recording: Option<Arc<Recording>>,
    /// Of that recording.
    replays: u32,
}

enum Step {
    Fixed(Arc<Command>),
    Kernel(Ref<Dispatch>),
}

impl Kind for CommandBuffer {
    const INVALID: cl_int = CL_INVALID_COMMAND_BUFFER_KHR;

    fn context(&self) -> Option<&Context> {
        Some(&self.queues[0].context)
    }
}

impl State {
    fn dispatches(&self) -> impl Iterator<Item = &Ref<Dispatch>> {
        self.steps.iter().filter_map(|step| if let Step::Kernel(dispatch) = step { Some(dispatch) } else { None })
    }

    fn next_replay(&mut self) -> Result<Arc<Recording>> {
        ensure(self.is_finalised, CL_INVALID_OPERATION, "the command buffer is not finalised")?;
        ensure_room(if self.recording.is_none() { 4 * size_of_val(&self.steps[..]) } else { 0 })?;
        // Kernels get better code as they are used, which only a new launch picks up.
        if self.recording.take_if(|recording| recording.has_earned_renewal(self.replays)).is_some() {
            self.dispatches().for_each(|dispatch| dispatch.refresh());
        }
        let command = |step: &Step| match step {
            Step::Fixed(command) => Ok(command.clone()),
            Step::Kernel(dispatch) => dispatch.command().or_fail(CL_INVALID_OPERATION, "an argument is not set"),
        };
        let (recording, replays) = match self.recording.take() {
            Some(recording) => (recording, self.replays),
            None => (Recording::new(self.steps.iter().map(command).collect::<Result<_>>()?), 0),
        };
        self.replays = replays.saturating_add(1);
        Ok(self.recording.insert(recording).clone())
    }
}

fn host_queues(handles: &[Handle]) -> Result<Vec<Ref<Queue>>> {
    let queue = |handle: &Handle| handle.get::<Queue>().and_then(|queue| queue.on_host().map(|_| queue.to_ref()));
    let queues: Vec<Ref<Queue>> = handles.iter().map(queue).collect::<Result<_>>()?;
    queues.iter().try_for_each(|queue| queue.context.check_same(&queues[0].context))?;
    Ok(queues)
}

/// Whether the value of an asserts property has the one assertion that there is.
fn parse_asserts(asserts: Option<u64>) -> Result<bool> {
    let asserts = asserts.unwrap_or(0);
    let is_known = asserts & !CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR == 0;
    ensure(is_known, CL_INVALID_VALUE, "an assertion is unknown").map(|()| asserts != 0)
}

#[entry_point(clCreateCommandBufferKHR)]
fn create_command_buffer(queues: List<Handle>, properties: Properties) -> Result<Ref<CommandBuffer>> {
    /// `CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR`, which `opencl-sys` has wrong.
    const ASSERTS: u64 = 0x12B7;
    let queues = host_queues(queues.required()?)?;
    let [flags, asserts] = properties.values([CL_COMMAND_BUFFER_FLAGS_KHR, ASSERTS], CL_INVALID_VALUE)?;
    let flags = flags.unwrap_or(0);
    let known = CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR;
    ensure(flags & !(known | CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR) == 0, CL_INVALID_VALUE, "a flag is unknown")?;
    let can_sync = flags & CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR == 0
        || queues.iter().all(|queue| queue.device.is(&queues[0].device));
    ensure(can_sync, CL_INCOMPATIBLE_COMMAND_QUEUE_KHR, "different devices synchronise through the host")?;
    Ok(Object::new(CommandBuffer {
        queues,
        properties: properties.words.to_vec(),
        is_mutable: flags & CL_COMMAND_BUFFER_MUTABLE_KHR != 0,
        asserts_groups: parse_asserts(asserts)?,
        state: Lock::default(),
    }))
}

#[entry_point(clFinalizeCommandBufferKHR)]
fn finalize_command_buffer(buffer: &Object<CommandBuffer>) -> Result<()> {
    let was_finalised = std::mem::replace(&mut buffer.state.lock().is_finalised, true);
    ensure(!was_finalised, CL_INVALID_OPERATION, "the command buffer is finalised already")
}

#[entry_point(clRetainCommandBufferKHR)]
fn retain_command_buffer(buffer: &Object<CommandBuffer>) -> Result<()> {
    buffer.retain()
}

#[entry_point(clReleaseCommandBufferKHR)]
fn release_command_buffer(buffer: Handle) -> Result<()> {
    buffer.release::<CommandBuffer>()
}

#[entry_point(clEnqueueCommandBufferKHR)]
fn enqueue_command_buffer(queues: List<Handle>, buffer: &Object<CommandBuffer>, order: Order) -> Result<()> {
    let substitutes = queues.optional(CL_INVALID_VALUE)?;
    ensure([0, buffer.queues.len()].contains(&substitutes.len()), CL_INVALID_VALUE, "the number of queues differs")?;
    let substitutes = host_queues(substitutes)?;
    for (substitute, queue) in substitutes.iter().zip(&buffer.queues) {
        ensure(substitute.device.is(&queue.device), CL_INVALID_DEVICE, "a queue is for another device")?;
        substitute.context.check_same(&queue.context)?;
    }
    let replay = Command::Replay(buffer.state.lock().next_replay()?);
    match if substitutes.is_empty() { &buffer.queues[..] } else { &substitutes[..] } {
        [only] => order.enqueue(only, CL_COMMAND_COMMAND_BUFFER_KHR, replay),
        several => order.enqueue_across(several, CL_COMMAND_COMMAND_BUFFER_KHR, replay),
    }
}

#[entry_point(clRemapCommandBufferKHR)]
fn remap_command_buffer(
    buffer: &Object<CommandBuffer>,
    is_automatic: bool,
    queues: List<Handle>,
    handles: List<Handle>,
    new_handles: *mut Handle,
) -> Result<Ref<CommandBuffer>> {
    let queues = host_queues(queues.required()?)?;
    ensure(is_automatic || queues.len() == buffer.queues.len(), CL_INVALID_VALUE, "the number of queues differs")?;
    queues[0].context.check_same(&buffer.queues[0].context)?;
    let handles = handles.optional(CL_INVALID_VALUE)?;
    ensure(handles.is_empty() == new_handles.is_null(), CL_INVALID_VALUE, "the two lists of handles don't match")?;

    let (properties, state) = (buffer.properties.clone(), buffer.state.lock());
    let copy = Object::new(CommandBuffer { queues, properties, state: Lock::default(), ..**buffer });
    let copy_step = |step: &Step| match step {
        Step::Fixed(command) => Ok(Step::Fixed(command.clone())),
        Step::Kernel(dispatch) => {
            let place = buffer.queues.iter().position(|queue| queue.is(&dispatch.settings.queue)).unwrap_or(0);
            let settings =
                Settings { queue: copy.queues[place % copy.queues.len()].clone(), ..dispatch.settings.clone() };
            Dispatch::new(&copy, settings, dispatch.launch()).map(Step::Kernel)
        }
    };
    let steps = state.steps.iter().map(copy_step).collect::<Result<_>>()?;
    let copied = State { steps, is_finalised: state.is_finalised, ..State::default() };
    let counterpart = |handle: &Handle| {
        let found = state.dispatches().zip(copied.dispatches()).find(|(old, _)| old.handle() == *handle);
        Ok(found.or_fail(CL_INVALID_VALUE, "a handle is not one of the command buffer's")?.1.handle())
    };
    for (index, handle) in handles.iter().map(counterpart).collect::<Result<Vec<_>>>()?.into_iter().enumerate() {
        // SAFETY: the application passes a place for each handle.
        unsafe { new_handles.add(index).write(handle) };
    }
    *copy.state.lock() = copied;
    Ok(copy)
}

#[entry_point(clGetCommandBufferInfoKHR)]
fn get_command_buffer_info(buffer: &Object<CommandBuffer>, name: cl_uint, answer: Answer) -> Result<()> {
    match name {
        CL_COMMAND_BUFFER_QUEUES_KHR => answer.list(&buffer.queues.iter().map(|it| it.handle()).collect::<Vec<_>>()),
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => answer.uint(buffer.queues.len() as cl_uint),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => answer.uint(buffer.references()),
        CL_COMMAND_BUFFER_STATE_KHR => answer.uint(match &*buffer.state.lock() {
            State { is_finalised: false, .. } => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            state if state.dispatches().all(|it| it.command().is_some()) => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
            _ => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
        }),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => answer.list(&buffer.properties),
        CL_COMMAND_BUFFER_CONTEXT_KHR => answer.handle(buffer.queues[0].context.handle()),
        _ => answer.unknown(name),
    }
}
