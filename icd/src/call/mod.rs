//! The border between C and Rust: arguments coming in, and errors, handles and answers going out.

mod answer;
mod argument;
mod error;
mod object;

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use answer::{Answer, Results};
pub use argument::{Bytes, List, Pattern, Properties, Text, UserData};
pub use error::{Error, OrFail, Result, ensure, ensure_room};
pub use object::{Handle, Kind, Object, Ref};
use opencl_sys::{CL_OUT_OF_HOST_MEMORY, CL_SUCCESS, cl_int};

use crate::context::Context;

/// A parameter type that the C shell makes from one or more C arguments.
pub trait FromC: Sized {
    type Raw;

    /// # Safety
    /// The arguments are as the specification demands, and the result is dropped before the call returns.
    unsafe fn from_c(raw: Self::Raw) -> Result<Self>;
}

/// What an entry point can return as a pointer.
pub trait IntoC {
    fn into_c(self) -> (*mut c_void, cl_int);
}

impl IntoC for *mut u8 {
    fn into_c(self) -> (*mut c_void, cl_int) {
        (self.cast(), CL_SUCCESS)
    }
}

/// Runs an entry point's body. If it fails, the log and the context's callback are told why.
#[inline]
pub fn guard<'a, T>(
    name: &str,
    body: impl FnOnce() -> Result<T>,
    context: impl FnOnce() -> Option<&'a Context>,
) -> Result<T, cl_int> {
    let outcome = if cranecl_room::is_short() && !takes_no_memory(name) {
        Err(Error::out_of_memory())
    } else {
        catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| match panic.is::<cranecl_room::Refusal>() {
            true => Err(Error::out_of_memory()),
            false => Err(Error::new(CL_OUT_OF_HOST_MEMORY, "the driver met an internal error")),
        })
    };
    outcome.map_err(|error| {
        error.report(name, context());
        error.code
    })
}

/// These still work when memory has run out, so that the application can finish its work and free some.
#[cold]
fn takes_no_memory(name: &str) -> bool {
    let starts = ["clGet", "clIcd", "clRetain", "clRelease", "clFlush", "clFinish", "clWait", "clSetUserEventStatus"];
    starts.iter().any(|start| name.starts_with(start)) || (name.contains("Free") && !name.starts_with("clEnqueue"))
}

#[inline]
pub fn into_c(outcome: Result<impl IntoC, cl_int>, status: Option<&mut cl_int>) -> *mut c_void {
    let (pointer, code) = outcome.map_or_else(|code| (std::ptr::null_mut(), code), IntoC::into_c);
    if let Some(status) = status {
        *status = code;
    }
    pointer
}
