//! The border between C and Rust: arguments coming in, and errors, handles and answers going out.

mod answer;
mod argument;
mod error;
mod object;

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use answer::{Answer, Results};
pub use argument::{Bytes, List, Pattern, Properties, Text, UserData};
pub use error::{Error, OrFail, Result, ensure};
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
    let outcome = catch_unwind(AssertUnwindSafe(body));
    outcome.unwrap_or_else(|_| Err(Error::new(CL_OUT_OF_HOST_MEMORY, "the driver met an internal error"))).map_err(
        |error| {
            error.report(name, context());
            error.code
        },
    )
}

#[inline]
pub fn into_c(outcome: Result<impl IntoC, cl_int>, status: Option<&mut cl_int>) -> *mut c_void {
    let (pointer, code) = outcome.map_or_else(|code| (std::ptr::null_mut(), code), IntoC::into_c);
    if let Some(status) = status {
        *status = code;
    }
    pointer
}
