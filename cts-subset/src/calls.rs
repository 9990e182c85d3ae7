//! Short ways for tests and benchmarks to call the C API. Each macro supplies the last arguments that a kind of call has.
//!
//! They leave out the `unsafe` that [`cl!`](crate::cl) needs: whoever writes the other arguments answers for them.

use std::ffi::{CStr, c_void};
use std::ptr::null;

use opencl_sys::{cl_event, cl_int, cl_uint};

use crate::{Error, Event, Session, cl};

/// Gives what the function returns.
#[macro_export]
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        // SAFETY: see the module's header.
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        let result = unsafe { $crate::cl!($name($($argument),*)) };
        result
    }};
    // An extension's function, which the session's platform must have. The name is that of its type.
    ($session:expr => $name:ident($($argument:expr),* $(,)?)) => {{
        static FUNCTION: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let address = *FUNCTION.get_or_init(|| $session.extension_function(stringify!($name).trim_end_matches("_fn")));
        // SAFETY: the type is that of the function of the same name. For the call, see the module's header.
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        let result = unsafe {
            std::mem::transmute::<usize, $crate::sys::$name>(address).expect(stringify!($name))($($argument),*)
        };
        result
    }};
}

/// Asserts that a call succeeds.
#[macro_export]
macro_rules! ok {
    ($($call:tt)*) => {
        assert_eq!($crate::call!($($call)*), 0, "{}", stringify!($($call)*))
    };
}

/// Adds `errcode_ret`, and gives the new object.
#[macro_export]
macro_rules! make {
    ($kind:ident, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::create(|code| $crate::call!($name($($argument,)* code)))
            // SAFETY: the object is fresh.
            .map(|raw| unsafe { $crate::$kind::from_raw(raw) })
    };
}

/// Adds a wait list and a place for an event, and gives that event.
#[macro_export]
macro_rules! enqueue {
    ($name:ident($($argument:expr),* $(,)?) $(, after = $after:expr)?) => {
        $crate::with_events(&[&[][..], $(&$after[..])?].concat(), |count, list, event| {
            $crate::call!($name($($argument,)* count, list, event))
        })
    };
}

/// Makes a query for a `value`, a `list` or a `text`.
#[macro_export]
macro_rules! info {
    (@ $query:ident $name:ident($($argument:expr),*)) => {
        $crate::$query(|size, value, needed| $crate::call!($name($($argument,)* size, value, needed)))
    };
    (list $($call:tt)*) => { $crate::info!(@ query_list $($call)*) };
    (text $($call:tt)*) => { $crate::info!(@ query_text $($call)*) };
    ($($call:tt)*) => { $crate::info!(@ query $($call)*) };
}

/// Makes a call whose last arguments are a wait list and a place for an event.
pub fn with_events(
    after: &[&Event],
    call: impl FnOnce(cl_uint, *const cl_event, *mut cl_event) -> cl_int,
) -> Result<Event, Error> {
    let after: Vec<cl_event> = after.iter().map(|event| event.raw()).collect();
    let mut event = std::ptr::null_mut();
    crate::check(call(after.len() as cl_uint, if after.is_empty() { null() } else { after.as_ptr() }, &mut event))?;
    // SAFETY: the event is fresh.
    Ok(unsafe { Event::from_raw(event) })
}

/// The status behind an outcome.
pub fn code<T>(outcome: Result<T, Error>) -> cl_int {
    outcome.map_or_else(|error| error.code, |_| 0)
}

/// A value's address, for a function that takes any data.
pub fn address<T: ?Sized>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

/// The same, for a function that writes there.
pub fn place<T: ?Sized>(value: &mut T) -> *mut c_void {
    std::ptr::from_mut(value).cast()
}

impl Session {
    /// Zero if there is none.
    pub fn extension_function(&self, name: &str) -> usize {
        let name = [name.as_bytes(), &[0]].concat();
        let name = CStr::from_bytes_with_nul(&name).expect("the name has no zero");
        // SAFETY: the name is a C string.
        unsafe { cl!(clGetExtensionFunctionAddressForPlatform(self.platform, name.as_ptr())) }.expose_provenance()
    }
}
