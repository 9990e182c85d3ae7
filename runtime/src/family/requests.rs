//! Serves the calls that a family's kernels make, from whichever threads run them.

use std::sync::Arc;

use cranecl_compiler::Argument;
use cranecl_compiler::builtins::enqueue::{Block, EnqueueError, Range, Request};
use cranecl_compiler::ir::ParameterKind;
use smallvec::SmallVec;

use super::{Brood, Child, DeviceQueue, Family, State};
use crate::{Command, Device, Event, Failure, Grid, KernelRun, Refusal, Stage};

/// What a command takes of its queue, besides its captures.
const COMMAND_BYTES: usize = 64;

impl<'a> Family<'a> {
    /// `parent` is the completion of the kernel that asks.
    pub(super) fn answer(&self, request: Request<'_>, parent: Option<&Arc<Event>>, brood: &mut Brood<'a>) -> u64 {
        let facts = |name: &str| self.surroundings.executable.any_kernel(name).and_then(|kernel| kernel.facts());
        match request {
            Request::Enqueue { queue, waits, event, block } => {
                self.enqueue(queue, waits, event, block, parent, brood).map_or_else(|error| error as u64, |()| 0)
            }
            Request::DefaultQueue => self.surroundings.default_queue.as_ref().map_or(0, |queue| queue.handle()),
            Request::CreateUserEvent => self.state.lock().register(Event::user()).unwrap_or(0),
            Request::RetainEvent(handle) => self.state.lock().count_reference(handle, 1),
            Request::ReleaseEvent(handle) => self.state.lock().count_reference(handle, -1),
            Request::IsValidEvent(handle) => self.state.lock().count_reference(handle, 0),
            Request::SetUserEventStatus(handle, status) => self.state.lock().set(handle, status).is_some().into(),
            Request::CaptureTimes(handle, address) => {
                self.state.lock().event(handle).map(|event| capture_times(event, address)).is_some().into()
            }
            Request::LargestGroup => Device::MAX_GROUP_SIZE as u64,
            Request::PreferredGroupMultiple(name) => facts(name).map_or(0, |it| it.preferred_group_multiple.into()),
            Request::SubGroupSize(name) => facts(name).map_or(0, |facts| facts.sub_group_size.into()),
            Request::SubGroupCount(name, range) => {
                let items = self.group_items(name, range).unwrap_or(0);
                facts(name).map_or(0, |facts| items.div_ceil(facts.sub_group_size).into())
            }
        }
    }

    fn enqueue(
        &self,
        queue: u64,
        waits: Option<&[u64]>,
        event: Option<&mut u64>,
        block: Option<Block<'_>>,
        parent: Option<&Arc<Event>>,
        brood: &mut Brood<'a>,
    ) -> Result<(), EnqueueError> {
        let mut queues = self.surroundings.default_queue.iter().chain(&self.surroundings.queues);
        let queue: &'a DeviceQueue = queues.find(|known| known.handle() == queue).ok_or(EnqueueError::InvalidQueue)?;
        let waits = waits.ok_or(EnqueueError::InvalidWaitList)?;
        let known = block.as_ref().map(|block| self.kernel_of(block.kernel, brood)).transpose()?;
        let (kernel, capture_bytes) =
            block.zip(known).map_or(Ok((None, 0)), |(block, known)| self.prepare(block, known, brood))?;
        let room = Some(queue.reserve(COMMAND_BYTES + capture_bytes).ok_or(EnqueueError::QueueFull)?);
        let node = || Event::pending(queue.origin.clone(), 0, Command::Nothing);
        let completion = (event.is_some() || parent.is_some()).then(node);
        if completion.is_none() && waits.is_empty() {
            if let Some(known) = known {
                brood.kernels[known].1 = Some(brood.ready.len());
            }
            brood.ready.push(Child { kernel, completion, room });
            return Ok(());
        }

        let mut state = self.state.lock();
        let waits: Option<SmallVec<[Arc<Event>; 4]>> = waits.iter().map(|&handle| state.event(handle)).collect();
        let waits = waits.ok_or(EnqueueError::InvalidWaitList)?;
        if let (Some(place), Some(completion)) = (event, &completion) {
            *place = state.register(completion.clone()).ok_or(EnqueueError::EventAllocation)?;
        }
        if let (Some(parent), Some(completion)) = (parent, &completion) {
            parent.depend_on(completion);
        }
        let child = Child { kernel, completion, room };
        if waits.is_empty() {
            brood.ready.push(child);
            return Ok(());
        }
        let gate = node();
        state.held.insert(Arc::as_ptr(&gate).addr(), (gate.clone(), child));
        let has_failed = waits.iter().fold(false, |failed, earlier| gate.depend_on(earlier) | failed);
        if gate.unblock(has_failed) {
            state.settle(gate);
        }
        Ok(())
    }

    /// Its place among the brood's.
    fn kernel_of(&self, name: &str, brood: &mut Brood<'_>) -> Result<usize, EnqueueError> {
        if let Some(known) = brood.kernels.iter().position(|it| *it.0.signature().name == *name) {
            return Ok(known);
        }
        brood.kernels.push((self.surroundings.executable.any_kernel(name).ok_or(EnqueueError::Failure)?, None));
        Ok(brood.kernels.len() - 1)
    }

    /// A block's launch, unless its range is empty, and the size of its captures.
    fn prepare(
        &self,
        block: Block<'_>,
        known: usize,
        brood: &Brood<'_>,
    ) -> Result<(Option<KernelRun>, usize), EnqueueError> {
        let (kernel, latest) = &brood.kernels[known];
        let parameters = &kernel.signature().parameters;
        let Some(ParameterKind::Aggregate { size, .. }) = parameters.first().map(|parameter| parameter.kind) else {
            return Err(EnqueueError::Failure);
        };
        if block.local_sizes.contains(&0) || block.local_sizes.len() != parameters.len() - 1 {
            return Err(EnqueueError::InvalidArgumentSize);
        }
        let captures = match size {
            0 => &[],
            // SAFETY: the kernel that asks passes the block that this kernel was made for.
            _ => unsafe { std::slice::from_raw_parts(block.captures, size as usize) },
        };
        let locals = block.local_sizes.iter().map(|&size| Argument::Local(size));
        let arguments: SmallVec<[_; 4]> = [Argument::Bytes(captures)].into_iter().chain(locals).collect();
        match kernel.prepare(
            &self.surroundings.device,
            &grid(block.range).ok_or(EnqueueError::InvalidRange)?,
            &arguments,
            latest.and_then(|place| brood.ready[place].kernel.as_ref()),
        ) {
            Ok(run) => Ok((run, captures.len())),
            Err(Refusal::Resources(_)) => Err(EnqueueError::OutOfResources),
            Err(_) => Err(EnqueueError::InvalidRange),
        }
    }

    fn group_items(&self, name: &str, range: Range) -> Option<u32> {
        let kernel = self.surroundings.executable.any_kernel(name)?;
        Some(kernel.local_size(&self.surroundings.device, &grid(range)?).ok()?.iter().product())
    }
}

fn grid(range: Range) -> Option<Grid> {
    let dimensions = Some(range.dimensions as usize).filter(|count| (1..=3).contains(count))?;
    let used = |sizes: [u64; 3], rest: u64| [0, 1, 2].map(|axis| if axis < dimensions { sizes[axis] } else { rest });
    Some(Grid {
        dimensions: dimensions as u8,
        offset: used(range.offset, 0),
        global: used(range.global, 1),
        local: Some(used(range.local, 1)).filter(|local| !local.contains(&0)),
    })
}

fn capture_times(event: Arc<Event>, address: u64) {
    event.clone().on(Stage::Ended, move |_| {
        let time = event.time(Stage::Ended).zip(event.time(Stage::Running)).map_or(0, |(end, start)| end - start);
        // SAFETY: the kernel passes a place for two times in global memory, which outlives the family.
        unsafe { std::ptr::with_exposed_provenance_mut::<[u64; 2]>(address as usize).write_unaligned([time; 2]) };
    });
}

impl State<'_> {
    fn register(&mut self, event: Arc<Event>) -> Option<u64> {
        (self.handles.len() < DeviceQueue::MAX_EVENTS).then(|| {
            self.last_handle += 1;
            self.handles.insert(self.last_handle, (event, 1));
            self.last_handle
        })
    }

    fn event(&self, handle: u64) -> Option<Arc<Event>> {
        Some(self.handles.get(&handle)?.0.clone())
    }

    /// Returns the references that are left, which is none for an unknown handle.
    fn count_reference(&mut self, handle: u64, change: i32) -> u64 {
        let left = self.handles.get_mut(&handle).map_or(0, |(_, references)| {
            *references = references.saturating_add_signed(change);
            *references
        });
        if left == 0 {
            self.handles.remove(&handle);
        }
        left.into()
    }

    fn set(&mut self, handle: u64, status: i32) -> Option<()> {
        let event = self.event(handle).filter(|event| event.claim_user_event())?;
        let outcome = if status < 0 { Err(Failure::User(status)) } else { Ok(()) };
        event.end(outcome).into_iter().for_each(|node| self.settle(node));
        event.call_back();
        Some(())
    }
}
