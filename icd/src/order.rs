//! The three last arguments of every call that enqueues a command, and the enqueueing itself.

use std::ptr::NonNull;

use runtime::{Command, Failure, Placement};
use smallvec::SmallVec;

use crate::event::Event;
use crate::prelude::*;

/// `num_events_in_wait_list`, `event_wait_list` and `event`.
pub struct Order<'a> {
    waits: &'a [Handle],
    /// It may lie in the list, as in `1, &event, &event`, so it is no reference.
    event: Option<NonNull<Handle>>,
    blocks: bool,
    fence: Option<Fence>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fence {
    Marker,
    Barrier,
}

impl FromC for Order<'_> {
    type Raw = (cl_uint, *mut c_void, *mut c_void);

    #[inline]
    unsafe fn from_c((count, waits, event): Self::Raw) -> Result<Self> {
        // SAFETY: the application passes a list.
        let waits = unsafe { List::from_c((count, waits)) }?.optional(CL_INVALID_EVENT_WAIT_LIST)?;
        Ok(Order { event: NonNull::new(event.cast()), ..Order::new(waits, None) })
    }
}

impl<'a> Order<'a> {
    #[inline]
    pub fn new(waits: &'a [Handle], event: Option<&'a mut Handle>) -> Order<'a> {
        Order { waits, event: event.map(NonNull::from), blocks: false, fence: None }
    }

    pub fn blocking(self, blocks: bool) -> Order<'a> {
        Order { blocks, ..self }
    }

    pub fn fenced(self, fence: Fence) -> Order<'a> {
        Order { fence: Some(fence), ..self }
    }

    pub fn enqueue(self, queue: &Object<Queue>, command_type: cl_command_type, command: Command) -> Result<()> {
        let after = self.dependencies(queue)?;
        let placement = Placement {
            after: &after,
            after_all: self.fence.is_some() && after.is_empty(),
            before_all: self.fence == Some(Fence::Barrier),
            blocks: self.blocks,
            wants_event: self.event.is_some(),
        };
        self.give(submit(queue, command, placement)?, queue, command_type);
        Ok(())
    }

    /// Has the first queue run a command, which also takes its place in the order of the others.
    pub fn enqueue_across(self, queues: &[Ref<Queue>], command_type: cl_command_type, command: Command) -> Result<()> {
        let after = self.dependencies(&queues[0])?;
        let seen = Placement { wants_event: true, ..Placement::default() };
        let arrive = |queue: &Ref<Queue>| submit(queue, Command::Nothing, seen);
        let arrivals: Vec<_> = queues[1..].iter().map(arrive).collect::<Result<_>>()?;
        let after: Vec<_> = after.iter().copied().chain(arrivals.iter().flatten()).collect();
        let event = submit(&queues[0], command, Placement { after: &after, ..seen })?;
        let after: Vec<_> = event.iter().collect();
        for queue in &queues[1..] {
            submit(queue, Command::Nothing, Placement { after: &after, ..Placement::default() })?;
        }
        self.give(event, &queues[0], command_type);
        Ok(())
    }

    #[inline]
    fn dependencies(&self, queue: &Queue) -> Result<SmallVec<[&'a Arc<runtime::Event>; 8]>> {
        let mut after = SmallVec::new();
        for handle in self.waits {
            let event =
                handle.try_get::<Event>().or_fail(CL_INVALID_EVENT_WAIT_LIST, "the wait list has a bad event")?;
            queue.context.check_same(event.owner())?;
            after.push(&event.inner);
        }
        Ok(after)
    }

    #[inline]
    fn give(&self, inner: Option<Arc<runtime::Event>>, queue: &Object<Queue>, command_type: cl_command_type) {
        if let (Some(place), Some(inner)) = (self.event, inner) {
            let event = Event::of_command(inner, queue, command_type);
            // SAFETY: the application passes a place for a handle, and we are done with the list.
            unsafe { place.write(event.hand_over()) };
        }
    }
}

#[inline]
fn submit(queue: &Queue, command: Command, placement: Placement<'_>) -> Result<Option<Arc<runtime::Event>>> {
    queue.on_host()?.enqueue(command, placement).map_err(|failure| match failure {
        Failure::Resources => Error::new(CL_OUT_OF_RESOURCES, "there is no working memory for the command"),
        _ => Error::new(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "a command that it waited for has failed"),
    })
}
