//! Events: those of commands and the user's own.

use runtime::{Failure, Stage};
use smallvec::SmallVec;

use crate::prelude::*;

pub struct Event {
    pub inner: Arc<runtime::Event>,
    source: Source,
}

enum Source {
    Command(Ref<Queue>, cl_command_type),
    User(Ref<Context>),
}

impl Kind for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;

    fn context(&self) -> Option<&Context> {
        Some(self.owner())
    }
}

impl Event {
    #[inline]
    pub fn of_command(inner: Arc<runtime::Event>, queue: &Object<Queue>, command_type: cl_command_type) -> Ref<Event> {
        Object::new(Event { inner, source: Source::Command(queue.to_ref(), command_type) })
    }

    pub fn owner(&self) -> &Ref<Context> {
        match &self.source {
            Source::Command(queue, _) => &queue.context,
            Source::User(context) => context,
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // Nobody can set a user event any more, so what waits for it would wait, and hold its objects, for ever.
        if matches!(self.source, Source::User(_)) {
            self.inner.set(Err(Failure::Dependency));
        }
    }
}

fn status_code(status: Result<Stage, Failure>) -> cl_int {
    match status {
        Ok(Stage::Queued) => CL_QUEUED,
        Ok(Stage::Submitted) => CL_SUBMITTED,
        Ok(Stage::Running) => CL_RUNNING,
        Ok(Stage::Ended) => CL_COMPLETE,
        Err(Failure::Dependency) => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        Err(Failure::Resources | Failure::Check) => CL_OUT_OF_RESOURCES,
        Err(Failure::User(code)) => code,
    }
}

#[entry_point(clCreateUserEvent)]
fn create_user_event(context: &Object<Context>) -> Result<Ref<Event>> {
    Ok(Object::new(Event { inner: runtime::Event::user(), source: Source::User(context.to_ref()) }))
}

#[entry_point(clSetUserEventStatus)]
fn set_user_event_status(event: &Object<Event>, status: cl_int) -> Result<()> {
    ensure(matches!(event.source, Source::User(_)), CL_INVALID_EVENT, "this is not a user event")?;
    ensure(status <= CL_COMPLETE, CL_INVALID_VALUE, "the status is neither CL_COMPLETE nor an error")?;
    // A thread that is woken by this may release the event before we return.
    let event = event.to_ref();
    let is_first = event.inner.set(if status == CL_COMPLETE { Ok(()) } else { Err(Failure::User(status)) });
    ensure(is_first, CL_INVALID_OPERATION, "the status has been set before")
}

#[entry_point(clWaitForEvents)]
fn wait_for_events(events: List<Handle>) -> Result<()> {
    let handles = events.required()?;
    let first = handles[0].get::<Event>()?;
    // They are held, since a callback may release them while we wait.
    let mut events = SmallVec::<[Arc<runtime::Event>; 4]>::new();
    for handle in handles {
        let event = handle.get::<Event>()?;
        first.owner().check_same(event.owner())?;
        events.push(event.inner.clone());
    }
    let failures = events.iter().filter(|event| event.wait().is_err()).count();
    ensure(failures == 0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event has failed")
}

#[entry_point(clGetEventInfo)]
fn get_event_info(event: &Object<Event>, name: cl_event_info, answer: Answer) -> Result<()> {
    let (queue, command_type) = match &event.source {
        Source::Command(queue, command_type) => (Some(queue), *command_type),
        Source::User(_) => (None, CL_COMMAND_USER),
    };
    match name {
        CL_EVENT_COMMAND_QUEUE => answer.handle(queue.map_or(Handle::NULL, |queue| queue.handle())),
        CL_EVENT_CONTEXT => answer.handle(event.owner().handle()),
        CL_EVENT_COMMAND_TYPE => answer.uint(command_type),
        CL_EVENT_COMMAND_EXECUTION_STATUS => {
            // Whoever polls wants the command to get on.
            queue.inspect(|queue| queue.flush());
            answer.int(status_code(event.inner.status()))
        }
        CL_EVENT_REFERENCE_COUNT => answer.uint(event.references()),
        _ => answer.unknown(name),
    }
}

#[entry_point(clGetEventProfilingInfo)]
fn get_event_profiling_info(event: &Object<Event>, name: cl_profiling_info, answer: Answer) -> Result<()> {
    let stage = match name {
        CL_PROFILING_COMMAND_QUEUED => Stage::Queued,
        CL_PROFILING_COMMAND_SUBMIT => Stage::Submitted,
        CL_PROFILING_COMMAND_START => Stage::Running,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => Stage::Ended,
        _ => return answer.unknown(name),
    };
    let time = event.inner.time(stage);
    answer.ulong(time.or_fail(CL_PROFILING_INFO_NOT_AVAILABLE, "the command is not complete, or is not profiled")?)
}

#[entry_point(clSetEventCallback)]
fn set_event_callback(
    event: &Object<Event>,
    status: cl_int,
    callback: Option<unsafe extern "C" fn(Handle, cl_int, UserData)>,
    data: UserData,
) -> Result<()> {
    let callback = callback.or_fail(CL_INVALID_VALUE, "the callback is null")?;
    let stage =
        [Stage::Submitted, Stage::Running, Stage::Ended].into_iter().find(|&stage| status_code(Ok(stage)) == status);
    let stage = stage.or_fail(CL_INVALID_VALUE, "there are no callbacks for that status")?;
    // The callback may release the event, even before we return.
    let (event, held) = (event.to_ref(), event.to_ref());
    // SAFETY: the application gave us the function for this.
    event.inner.on(stage, move |status| unsafe { callback(held.handle(), status_code(status), data) });
    Ok(())
}

#[entry_point(clRetainEvent)]
fn retain_event(event: &Object<Event>) -> Result<()> {
    event.retain()
}

#[entry_point(clReleaseEvent)]
fn release_event(event: Handle) -> Result<()> {
    event.release::<Event>()
}
