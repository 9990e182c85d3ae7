//! Which of the queues that kernels enqueue to is a device's default.

use std::sync::Weak;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use runtime::Lock;

use crate::prelude::*;

/// At most one for each of a context's devices. Being the default does not keep a queue alive.
#[derive(Default)]
pub struct DefaultQueues {
    queues: Lock<Vec<(usize, Weak<Object<Queue>>)>>,
    /// Spares most programs the lock at each launch.
    has_been_used: AtomicBool,
}

impl DefaultQueues {
    #[inline]
    pub fn of(&self, device: &Object<Device>) -> Option<Ref<Queue>> {
        if !self.has_been_used.load(Relaxed) {
            return None;
        }
        let queue = self.queues.lock().iter().find(|(known, _)| *known == device.handle().address())?.1.upgrade();
        queue.filter(|queue| queue.references() > 0)
    }

    pub fn set(&self, queue: &Ref<Queue>) {
        let (mut queues, device) = (self.queues.lock(), queue.device.handle().address());
        queues.retain(|(known, _)| *known != device);
        queues.push((device, Arc::downgrade(queue)));
        self.has_been_used.store(true, Relaxed);
    }
}

#[entry_point(clSetDefaultDeviceCommandQueue)]
fn set_default_device_command_queue(context: &Object<Context>, device: &Object<Device>, queue: Handle) -> Result<()> {
    context.check_device(device)?;
    let queue = queue.get::<Queue>()?;
    let fits = queue.on_device.is_some() && queue.device.is(device) && queue.context.is(context);
    ensure(fits, CL_INVALID_COMMAND_QUEUE, "the queue is not one of the device's own, in that context")?;
    context.default_queues.set(&queue.to_ref());
    Ok(())
}
