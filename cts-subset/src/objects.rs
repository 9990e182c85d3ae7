//! Handles that release their objects, and what may be passed to a kernel.

use std::ffi::c_void;

use crate::cl;

macro_rules! objects {
    ($($name:ident => $release:ident,)*) => {$(
        #[derive(Debug)]
        pub struct $name(*mut c_void);

        // SAFETY: OpenCL's objects may be used from any thread.
        unsafe impl Send for $name {}
        // SAFETY: as above. Threads that share a kernel must take turns to set its arguments.
        unsafe impl Sync for $name {}

        impl $name {
            /// # Safety
            /// `raw` is a reference to such an object, which the result takes over.
            pub unsafe fn from_raw(raw: *mut c_void) -> $name {
                $name(raw)
            }

            pub fn raw(&self) -> *mut c_void {
                self.0
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: the reference is ours.
                let status = unsafe { cl!($release(self.0)) };
                assert!(status == 0 || std::thread::panicking(), "{} gave {status}", stringify!($release));
            }
        }
    )*};
}

objects! {
    Context => clReleaseContext,
    Queue => clReleaseCommandQueue,
    Mem => clReleaseMemObject,
    Sampler => clReleaseSampler,
    Program => clReleaseProgram,
    Kernel => clReleaseKernel,
    Event => clReleaseEvent,
}

/// Data that can go to a device and come back.
///
/// # Safety
/// The type has no padding, and any bytes are one of its values.
pub unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($ty:ty),*) => {$(
        // SAFETY: it is a number.
        unsafe impl Plain for $ty {}
    )*};
}

plain!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, f32, f64, *mut c_void);

// SAFETY: an array has no padding between its elements.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

pub fn bytes_of<T: Plain>(values: &[T]) -> &[u8] {
    // SAFETY: plain data has no padding.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

/// So many bytes of local memory.
pub struct Local(pub usize);

/// What `clSetKernelArg` takes. A `Vec<u8>` stands for its bytes.
pub trait Argument {
    fn size_and_value(&self) -> (usize, *const c_void);
}

impl<T: Plain> Argument for T {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (size_of::<T>(), std::ptr::from_ref(self).cast())
    }
}

impl Argument for Vec<u8> {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (self.len(), self.as_ptr().cast())
    }
}

impl Argument for Mem {
    fn size_and_value(&self) -> (usize, *const c_void) {
        self.0.size_and_value()
    }
}

impl Argument for Sampler {
    fn size_and_value(&self) -> (usize, *const c_void) {
        self.0.size_and_value()
    }
}

impl Argument for Local {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (self.0, std::ptr::null())
    }
}
