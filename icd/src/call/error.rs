//! A failed call: the specification's code, and the reason in words.

use std::borrow::Cow;

use opencl_sys::{CL_OUT_OF_HOST_MEMORY, cl_int};

use crate::context::Context;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Error {
    pub code: cl_int,
    reason: Cow<'static, str>,
}

impl Error {
    #[cold]
    pub fn new(code: cl_int, reason: impl Into<Cow<'static, str>>) -> Error {
        Error { code, reason: reason.into() }
    }

    pub fn out_of_memory() -> Error {
        Error::new(CL_OUT_OF_HOST_MEMORY, "the process has too little memory left")
    }

    /// The compiler's refusal, which has that code unless memory ran out.
    pub fn from_log(code: cl_int, log: String) -> Error {
        Error::new(if log.ends_with(cranecl_room::OUT_OF_MEMORY) { CL_OUT_OF_HOST_MEMORY } else { code }, log)
    }

    pub fn with_code(self, code: cl_int) -> Error {
        Error { code, ..self }
    }

    #[cold]
    pub fn report(&self, entry_point: &str, context: Option<&Context>) {
        let message = format!("{entry_point} failed with {}: {}", self.code, self.reason);
        cranecl_runtime::log(&message);
        if let Some(context) = context {
            context.notify(&message);
        }
    }
}

#[inline]
pub fn ensure(condition: bool, code: cl_int, reason: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::new(code, reason)) }
}

/// Comes before allocations whose size the application decides.
#[inline]
pub fn ensure_room(bytes: usize) -> Result<()> {
    if cranecl_room::is_small(bytes) || cranecl_room::fits(bytes) { Ok(()) } else { Err(Error::out_of_memory()) }
}

pub trait OrFail<T> {
    fn or_fail(self, code: cl_int, reason: &'static str) -> Result<T>;
}

impl<T> OrFail<T> for Option<T> {
    #[inline]
    fn or_fail(self, code: cl_int, reason: &'static str) -> Result<T> {
        self.ok_or_else(|| Error::new(code, reason))
    }
}
