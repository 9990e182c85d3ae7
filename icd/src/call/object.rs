//! Handles. Each is the address of an [`Object`] in an `Arc`.
//!
//! The application's references are counted apart, and together hold one count of the `Arc`. So an object stays usable
//! while another one holds it, and a release too many is refused instead of freeing what we still need.

use std::ffi::c_void;
use std::ops::Deref;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_SUCCESS, cl_int, cl_uint};

use super::{FromC, IntoC, OrFail, Result, ensure};
use crate::context::Context;
use crate::dispatch::TABLE;

pub trait Kind: Send + Sync + 'static {
    /// The error for a handle that is not of this kind.
    const INVALID: cl_int;

    /// Whose callback hears of failed calls on the object.
    fn context(&self) -> Option<&Context>;
}

pub type Ref<T> = Arc<Object<T>>;

/// It exists only in an `Arc`.
#[repr(C)]
pub struct Object<T> {
    header: Header,
    value: T,
}

#[repr(C)]
struct Header {
    /// Where the ICD loader looks for it.
    dispatch: &'static cl_icd_dispatch,
    tag: AtomicU32,
    references: AtomicU32,
}

const fn tag<T: Kind>() -> u32 {
    0xc7a9_0000 | T::INVALID as u16 as u32
}

impl Drop for Header {
    fn drop(&mut self) {
        // A stale handle is then refused, for as long as its memory is not used again.
        self.tag.store(0, Relaxed);
    }
}

impl<T: Kind> Object<T> {
    /// An object that the application has no reference to yet.
    #[inline]
    pub fn new(value: T) -> Ref<T> {
        let header = Header { dispatch: &TABLE, tag: AtomicU32::new(tag::<T>()), references: AtomicU32::new(0) };
        Arc::new(Object { header, value })
    }

    /// Gives the application a reference.
    #[inline]
    pub fn hand_over(self: Ref<T>) -> Handle {
        let handle = self.handle();
        if self.header.references.fetch_add(1, Relaxed) == 0 {
            std::mem::forget(self);
        }
        handle
    }

    pub fn handle(&self) -> Handle {
        Handle(ptr::from_ref(self).cast())
    }

    #[inline]
    pub fn to_ref(&self) -> Ref<T> {
        let pointer = ptr::with_exposed_provenance::<Object<T>>(ptr::from_ref(self).expose_provenance());
        // SAFETY: every object is in an `Arc`, which is alive while we borrow it.
        unsafe {
            Arc::increment_strong_count(pointer);
            Arc::from_raw(pointer)
        }
    }

    pub fn is(&self, other: &Object<T>) -> bool {
        ptr::eq(self, other)
    }

    pub fn references(&self) -> cl_uint {
        self.header.references.load(Relaxed)
    }

    pub fn retain(&self) -> Result<()> {
        if self.header.references.fetch_add(1, Relaxed) == 0 {
            std::mem::forget(self.to_ref());
        }
        Ok(())
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// A handle that is yet to be checked. One that comes from the application is null or points to some driver's object.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(*const c_void);

// SAFETY: objects may be used from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub const NULL: Handle = Handle(ptr::null());

    /// # Safety
    /// `raw` is null or some driver's object, which stays alive until the call returns.
    pub unsafe fn new(raw: *const c_void) -> Handle {
        Handle(raw)
    }

    pub fn address(self) -> usize {
        self.0.expose_provenance()
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    #[inline]
    pub fn get<T: Kind>(&self) -> Result<&Object<T>> {
        self.try_get().or_fail(T::INVALID, "a handle is null, released or of another kind")
    }

    /// Null is allowed.
    pub fn optional<T: Kind>(&self) -> Result<Option<&Object<T>>> {
        (!self.is_null()).then(|| self.get()).transpose()
    }

    #[inline]
    pub fn try_get<T: Kind>(&self) -> Option<&Object<T>> {
        let header = self.0.cast::<Header>();
        // Small numbers that were passed for handles need not crash.
        if header.addr() < 4096 || !header.is_aligned() {
            return None;
        }
        // SAFETY: every driver's objects start with a table's address. If it is ours there is a header, and the tag
        // tells the type.
        unsafe {
            let is_ours = ptr::eq(self.0.cast::<*const cl_icd_dispatch>().read(), &TABLE);
            (is_ours && (*header).tag.load(Relaxed) == tag::<T>()).then(|| &*self.0.cast::<Object<T>>())
        }
    }

    /// Drops one of the application's references. It takes the bare handle, since the object may be freed.
    #[inline]
    pub fn release<T: Kind>(self) -> Result<()> {
        let before = self.get::<T>()?.header.references.fetch_update(AcqRel, Relaxed, |count| count.checked_sub(1));
        if before == Ok(1) {
            // SAFETY: the application's references held this count.
            unsafe { Arc::decrement_strong_count(self.0.cast::<Object<T>>()) };
        }
        ensure(before.is_ok(), T::INVALID, "the object has been released as often as it was retained")
    }
}

impl<T: Kind> FromC for &Object<T> {
    type Raw = *mut c_void;

    #[inline]
    unsafe fn from_c(raw: *mut c_void) -> Result<Self> {
        Handle(raw).get::<T>()?;
        // SAFETY: the type is checked, and the application keeps the object alive during the call.
        Ok(unsafe { &*raw.cast() })
    }
}

impl<T: Kind> IntoC for Ref<T> {
    fn into_c(self) -> (*mut c_void, cl_int) {
        (self.hand_over().0.cast_mut(), CL_SUCCESS)
    }
}
