//! Contexts.

use std::ffi::CString;

use runtime::Lock;

use crate::device_queue::DefaultQueues;
use crate::platform::{PLATFORM, check_platform};
use crate::prelude::*;

type ErrorCallback = unsafe extern "C" fn(*const c_char, *const c_void, usize, UserData);
pub type Destructor = unsafe extern "C" fn(Handle, UserData);

pub struct Context {
    pub devices: Vec<Ref<Device>>,
    /// Its queues, and released ones that may still have work.
    queues: Lock<Vec<Arc<runtime::Queue>>>,
    pub inner: Arc<runtime::Context>,
    pub default_queues: DefaultQueues,
    properties: Vec<u64>,
    callback: Option<(ErrorCallback, UserData)>,
}

impl Kind for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;

    fn context(&self) -> Option<&Context> {
        Some(self)
    }
}

impl Context {
    fn create(
        properties: Properties,
        devices: Vec<Ref<Device>>,
        callback: Option<ErrorCallback>,
        data: UserData,
    ) -> Result<Ref<Context>> {
        let names = [CL_CONTEXT_PLATFORM as u64, CL_CONTEXT_INTEROP_USER_SYNC as u64];
        let [platform, user_sync] = properties.values(names, CL_INVALID_PROPERTY)?;
        let is_ours = platform.is_none_or(|platform| platform == PLATFORM.handle().address() as u64);
        ensure(is_ours, CL_INVALID_PLATFORM, "the properties name another platform")?;
        ensure(user_sync.is_none_or(|value| value <= 1), CL_INVALID_PROPERTY, "a property is not a truth value")?;
        data.check(&callback)?;
        Ok(Object::new(Context {
            devices,
            queues: Lock::default(),
            inner: Arc::default(),
            default_queues: DefaultQueues::default(),
            properties: properties.words.to_vec(),
            callback: callback.map(|callback| (callback, data)),
        }))
    }

    /// Tells the application's callback why a call failed.
    pub fn notify(&self, message: &str) {
        if let (Some((callback, data)), Ok(message)) = (self.callback, CString::new(message.replace('\0', "\\0"))) {
            // SAFETY: the application gave us the function for this.
            unsafe { callback(message.as_ptr(), std::ptr::null(), 0, data) };
        }
    }

    pub fn check_device(&self, device: &Object<Device>) -> Result<()> {
        ensure(self.devices.iter().any(|ours| ours.is(device)), CL_INVALID_DEVICE, "the device is not in the context")
    }

    #[inline]
    pub fn check_same(&self, other: &Context) -> Result<()> {
        ensure(std::ptr::eq(self, other), CL_INVALID_CONTEXT, "the objects belong to different contexts")
    }

    pub fn add_queue(&self, queue: Arc<runtime::Queue>) {
        let mut queues = self.queues.lock();
        queues.retain(|queue| Arc::strong_count(queue) > 1 || !queue.is_idle());
        queues.push(queue);
    }

    pub fn finish_all_queues(&self) {
        let queues = self.queues.lock().clone();
        queues.iter().for_each(|queue| queue.finish());
    }
}

/// The devices behind some handles, each once.
pub fn distinct_devices(handles: &[Handle]) -> Result<Vec<Ref<Device>>> {
    let mut devices: Vec<Ref<Device>> = Vec::new();
    for handle in handles {
        let device = handle.get::<Device>()?;
        if !devices.iter().any(|known| known.is(device)) {
            devices.push(device.to_ref());
        }
    }
    Ok(devices)
}

/// Has the application's function called with the object's handle, whose address no other object takes meanwhile.
pub fn add_destructor<T: Kind>(
    object: &Object<T>,
    destructors: &runtime::Destructors,
    callback: Option<Destructor>,
    data: UserData,
    keep: Option<Ref<Context>>,
) -> Result<()> {
    let callback = callback.or_fail(CL_INVALID_VALUE, "the callback is null")?;
    let (handle, reservation) = (object.handle(), Arc::downgrade(&object.to_ref()));
    destructors.add(move || {
        // SAFETY: the application gave us the function for this.
        unsafe { callback(handle, data) };
        drop((reservation, keep));
    });
    Ok(())
}

#[entry_point(clCreateContext)]
fn create_context(
    properties: Properties,
    devices: List<Handle>,
    callback: Option<ErrorCallback>,
    data: UserData,
) -> Result<Ref<Context>> {
    Context::create(properties, distinct_devices(devices.required()?)?, callback, data)
}

#[entry_point(clCreateContextFromType)]
fn create_context_from_type(
    properties: Properties,
    device_type: cl_device_type,
    callback: Option<ErrorCallback>,
    data: UserData,
) -> Result<Ref<Context>> {
    check_platform(Handle::NULL)?;
    Context::create(properties, vec![Device::of_type(device_type)?.clone()], callback, data)
}

#[entry_point(clRetainContext)]
fn retain_context(context: &Object<Context>) -> Result<()> {
    context.retain()
}

#[entry_point(clReleaseContext)]
fn release_context(context: Handle) -> Result<()> {
    context.release::<Context>()
}

#[entry_point(clGetContextInfo)]
fn get_context_info(context: &Object<Context>, name: cl_context_info, answer: Answer) -> Result<()> {
    match name {
        CL_CONTEXT_REFERENCE_COUNT => answer.uint(context.references()),
        CL_CONTEXT_NUM_DEVICES => answer.uint(context.devices.len() as cl_uint),
        CL_CONTEXT_DEVICES => answer.list(&context.devices.iter().map(|device| device.handle()).collect::<Vec<_>>()),
        CL_CONTEXT_PROPERTIES => answer.list(&context.properties),
        _ => answer.unknown(name),
    }
}

#[entry_point(clSetContextDestructorCallback)]
fn set_context_destructor_callback(
    context: &Object<Context>,
    callback: Option<Destructor>,
    data: UserData,
) -> Result<()> {
    add_destructor(context, &context.inner.destructors, callback, data, None)
}
