//! Command queues, and the commands that only order others.

use runtime::{Command, DeviceQueue, Priority, QueueOptions};

use crate::capabilities::{DEVICE_QUEUE_BYTES, MAX_DEVICE_QUEUE_BYTES};
use crate::order::Fence;
use crate::prelude::*;

pub struct Queue {
    inner: Arc<runtime::Queue>,
    /// If it has this, it is for kernels alone.
    pub on_device: Option<Arc<DeviceQueue>>,
    pub device: Ref<Device>,
    pub context: Ref<Context>,
    flags: cl_command_queue_properties,
    properties: Vec<u64>,
}

impl Kind for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

impl Queue {
    pub const HOST_FLAGS: cl_command_queue_properties =
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

    #[inline]
    pub fn on_host(&self) -> Result<&runtime::Queue> {
        ensure(self.on_device.is_none(), CL_INVALID_COMMAND_QUEUE, "only kernels can use a device's own queue")?;
        Ok(&self.inner)
    }

    /// Starts the commands that are ready.
    pub fn flush(&self) {
        self.inner.flush();
    }

    fn create(
        context: &Object<Context>,
        device: &Object<Device>,
        flags: cl_command_queue_properties,
        priority: Priority,
        size: Option<u64>,
        properties: &[u64],
    ) -> Result<Ref<Queue>> {
        context.check_device(device)?;
        let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
        ensure(flags & !(Queue::HOST_FLAGS | on_device) == 0, CL_INVALID_VALUE, "a queue flag is unknown")?;
        ensure(flags & on_device != CL_QUEUE_ON_DEVICE_DEFAULT, CL_INVALID_VALUE, "only a device queue is a default")?;
        let is_default = flags & CL_QUEUE_ON_DEVICE_DEFAULT != 0;
        let on_device = (flags & on_device != 0).then(|| Queue::create_on_device(context, device, flags, size));
        let on_device = on_device.transpose()?;
        ensure(size.is_none() || on_device.is_some(), CL_INVALID_VALUE, "only a device queue has a size")?;
        if let Some(existing) = context.default_queues.of(device).filter(|_| is_default) {
            return Ok(existing);
        }
        let options = QueueOptions {
            is_out_of_order: flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
            profiles: flags & CL_QUEUE_PROFILING_ENABLE != 0,
            priority,
        };
        let inner = Arc::new(runtime::Queue::new(context.inner.clone(), device.inner.clone(), options));
        context.add_queue(inner.clone());
        let (device, properties) = (device.to_ref(), properties.to_vec());
        let queue = Object::new(Queue { inner, on_device, device, context: context.to_ref(), flags, properties });
        if is_default {
            context.default_queues.set(&queue);
        }
        Ok(queue)
    }

    fn create_on_device(
        context: &Context,
        device: &Device,
        flags: cl_command_queue_properties,
        size: Option<u64>,
    ) -> Result<Arc<DeviceQueue>> {
        ensure(
            flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
            CL_INVALID_VALUE,
            "a device queue is out of order",
        )?;
        let size = size.filter(|&size| size > 0).unwrap_or(DEVICE_QUEUE_BYTES.into());
        ensure(size <= MAX_DEVICE_QUEUE_BYTES.into(), CL_INVALID_VALUE, "the size is above the device's limit")?;
        Ok(DeviceQueue::new(context.inner.clone(), device.inner.clone(), size as usize))
    }
}

#[entry_point(clCreateCommandQueue)]
fn create_command_queue(
    context: &Object<Context>,
    device: &Object<Device>,
    flags: cl_command_queue_properties,
) -> Result<Ref<Queue>> {
    Queue::create(context, device, flags, Priority::default(), None, &[])
}

#[entry_point(clCreateCommandQueueWithProperties)]
fn create_command_queue_with_properties(
    context: &Object<Context>,
    device: &Object<Device>,
    properties: Properties,
) -> Result<Ref<Queue>> {
    let names = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_SIZE.into(), CL_QUEUE_PRIORITY_KHR, CL_QUEUE_THROTTLE_KHR];
    let [flags, size, priority, throttle] = properties.values(names, CL_INVALID_VALUE)?;
    let flags = flags.unwrap_or(0);
    let is_hinted_on_device = priority.or(throttle).is_some() && flags & CL_QUEUE_ON_DEVICE != 0;
    ensure(!is_hinted_on_device, CL_INVALID_QUEUE_PROPERTIES, "a device queue takes no hints")?;
    // The system decides how much power a CPU draws.
    let throttles = [CL_QUEUE_THROTTLE_HIGH_KHR, CL_QUEUE_THROTTLE_MED_KHR, CL_QUEUE_THROTTLE_LOW_KHR].map(u64::from);
    ensure(throttle.is_none_or(|hint| throttles.contains(&hint)), CL_INVALID_VALUE, "the throttle hint is unknown")?;
    let priority = match priority.map(cl_queue_priority_khr::try_from) {
        Some(Ok(CL_QUEUE_PRIORITY_HIGH_KHR)) => Priority::High,
        Some(Ok(CL_QUEUE_PRIORITY_MED_KHR)) | None => Priority::Medium,
        Some(Ok(CL_QUEUE_PRIORITY_LOW_KHR)) => Priority::Low,
        _ => return Err(Error::new(CL_INVALID_VALUE, "the priority is unknown")),
    };
    Queue::create(context, device, flags, priority, size, properties.words)
}

#[entry_point(clRetainCommandQueue)]
fn retain_command_queue(queue: &Object<Queue>) -> Result<()> {
    queue.retain()
}

#[entry_point(clReleaseCommandQueue)]
fn release_command_queue(queue: Handle) -> Result<()> {
    queue.get::<Queue>()?.flush();
    queue.release::<Queue>()
}

#[entry_point(clGetCommandQueueInfo)]
fn get_command_queue_info(queue: &Object<Queue>, name: cl_command_queue_info, answer: Answer) -> Result<()> {
    match name {
        CL_QUEUE_CONTEXT => answer.handle(queue.context.handle()),
        CL_QUEUE_DEVICE => answer.handle(queue.device.handle()),
        CL_QUEUE_REFERENCE_COUNT => answer.uint(queue.references()),
        CL_QUEUE_PROPERTIES => answer.ulong(queue.flags),
        CL_QUEUE_PROPERTIES_ARRAY => answer.list(&queue.properties),
        CL_QUEUE_SIZE => {
            let on_device =
                queue.on_device.as_ref().or_fail(CL_INVALID_COMMAND_QUEUE, "only a device queue has a size")?;
            answer.uint(on_device.size() as cl_uint)
        }
        CL_QUEUE_DEVICE_DEFAULT => {
            answer.handle(queue.context.default_queues.of(&queue.device).map_or(Handle::NULL, |it| it.handle()))
        }
        _ => answer.unknown(name),
    }
}

#[entry_point(clFlush)]
fn flush(queue: &Object<Queue>) -> Result<()> {
    queue.on_host().map(runtime::Queue::flush)
}

#[entry_point(clFinish)]
fn finish(queue: &Object<Queue>) -> Result<()> {
    queue.on_host().map(runtime::Queue::finish)
}

#[entry_point(clEnqueueMarkerWithWaitList)]
fn enqueue_marker_with_wait_list(queue: &Object<Queue>, order: Order) -> Result<()> {
    order.fenced(Fence::Marker).enqueue(queue, CL_COMMAND_MARKER, Command::Nothing)
}

#[entry_point(clEnqueueBarrierWithWaitList)]
fn enqueue_barrier_with_wait_list(queue: &Object<Queue>, order: Order) -> Result<()> {
    order.fenced(Fence::Barrier).enqueue(queue, CL_COMMAND_BARRIER, Command::Nothing)
}

#[entry_point(clEnqueueMarker)]
fn enqueue_marker(queue: &Object<Queue>, event: Option<&mut Handle>) -> Result<()> {
    ensure(event.is_some(), CL_INVALID_VALUE, "the event's place is null")?;
    enqueue_marker_with_wait_list(queue, Order::new(&[], event))
}

#[entry_point(clEnqueueBarrier)]
fn enqueue_barrier(queue: &Object<Queue>) -> Result<()> {
    enqueue_barrier_with_wait_list(queue, Order::new(&[], None))
}

#[entry_point(clEnqueueWaitForEvents)]
fn enqueue_wait_for_events(queue: &Object<Queue>, events: List<Handle>) -> Result<()> {
    let events = events.required()?;
    events.iter().try_for_each(|event| event.get::<crate::event::Event>().map(drop))?;
    enqueue_barrier_with_wait_list(queue, Order::new(events, None))
}
