//! A failed call: the specification's code, and the reason in words.

use std::borrow::Cow;

use opencl_sys::cl_int;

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

pub trait OrFail<T> {
    fn or_fail(self, code: cl_int, reason: &'static str) -> Result<T>;
}

impl<T> OrFail<T> for Option<T> {
    #[inline]
    fn or_fail(self, code: cl_int, reason: &'static str) -> Result<T> {
        self.ok_or_else(|| Error::new(code, reason))
    }
}
