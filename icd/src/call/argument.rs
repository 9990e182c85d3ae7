//! Parameter types for the C API's ways of passing lists, text and bytes.

use std::borrow::Cow;
use std::ffi::{CStr, c_void};
use std::slice;

use opencl_sys::{CL_INVALID_VALUE, cl_int, cl_uint};

use super::{FromC, OrFail, Result, ensure, ensure_room};

impl FromC for bool {
    type Raw = cl_uint;

    unsafe fn from_c(raw: cl_uint) -> Result<bool> {
        Ok(raw != 0)
    }
}

/// A count and a pointer.
pub struct List<'a, T> {
    items: Option<&'a [T]>,
    count: cl_uint,
}

impl<'a, T> List<'a, T> {
    /// The items, if there are both a count and a pointer, or neither.
    #[inline]
    pub fn optional(&self, code: cl_int) -> Result<&'a [T]> {
        ensure(self.items.is_some() == (self.count > 0), code, "a list has a count or a pointer but not both")?;
        Ok(self.items.unwrap_or_default())
    }

    pub fn required(&self) -> Result<&'a [T]> {
        self.items.filter(|items| !items.is_empty()).or_fail(CL_INVALID_VALUE, "a list is null or empty")
    }
}

impl<T> FromC for List<'_, T> {
    type Raw = (cl_uint, *mut c_void);

    #[inline]
    unsafe fn from_c((count, pointer): Self::Raw) -> Result<Self> {
        // SAFETY: the application passes so many items.
        let items = (!pointer.is_null()).then(|| unsafe { slice::from_raw_parts(pointer.cast(), count as usize) });
        // A call makes a few lists of its own from it.
        ensure_room(items.map_or(0, |items: &[T]| 4 * size_of_val(items)))?;
        Ok(List { items, count })
    }
}

/// A size and a pointer. The size is not trusted before someone has expected it.
pub struct Bytes {
    pub size: usize,
    pointer: *const u8,
}

impl Bytes {
    pub fn is_null(&self) -> bool {
        self.pointer.is_null()
    }

    #[inline]
    pub fn get(&self) -> Option<&[u8]> {
        // SAFETY: the application passes so many bytes.
        (!self.is_null() && self.size <= isize::MAX as usize)
            .then(|| unsafe { slice::from_raw_parts(self.pointer, self.size) })
    }

    /// The bytes, if there are just so many.
    #[inline]
    pub fn exactly<const SIZE: usize>(&self) -> Option<[u8; SIZE]> {
        if self.size == SIZE { self.get()?.try_into().ok() } else { None }
    }
}

impl FromC for Bytes {
    type Raw = (usize, *mut c_void);

    #[inline]
    unsafe fn from_c((size, pointer): Self::Raw) -> Result<Bytes> {
        Ok(Bytes { size, pointer: pointer.cast() })
    }
}

/// A pointer and a size that suit a fill.
pub struct Pattern<'a>(pub &'a [u8]);

impl FromC for Pattern<'_> {
    type Raw = (*mut c_void, usize);

    unsafe fn from_c((pointer, size): Self::Raw) -> Result<Self> {
        let is_valid = !pointer.is_null() && size.is_power_of_two() && size <= 128;
        ensure(is_valid, CL_INVALID_VALUE, "the pattern is null, or its size is not a power of two up to 128")?;
        // SAFETY: the application passes so many bytes.
        Ok(Pattern(unsafe { slice::from_raw_parts(pointer.cast(), size) }))
    }
}

/// A C string, or null.
pub struct Text<'a>(pub Option<Cow<'a, str>>);

impl FromC for Text<'_> {
    type Raw = *mut c_void;

    unsafe fn from_c(pointer: *mut c_void) -> Result<Self> {
        // SAFETY: the application passes a C string.
        let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer.cast()) });
        // Each word of build options becomes a string.
        ensure_room(text.map_or(0, |text| 32 * text.count_bytes()))?;
        Ok(Text(text.map(CStr::to_string_lossy)))
    }
}

/// Pairs of a name and a value, up to a name of zero; or null.
#[derive(Default)]
pub struct Properties<'a> {
    /// With the final zero; empty for null.
    pub words: &'a [u64],
}

impl Properties<'_> {
    /// The value of each of `names`. Any other name, or one that comes twice, is refused with `code`.
    pub fn values<const N: usize>(&self, names: [u64; N], code: cl_int) -> Result<[Option<u64>; N]> {
        let mut values = [None; N];
        for [name, value] in self.words.as_chunks().0 {
            let index = names.iter().position(|known| known == name).or_fail(code, "a property is unknown")?;
            ensure(values[index].replace(*value).is_none(), code, "a property is given twice")?;
        }
        Ok(values)
    }
}

impl FromC for Properties<'_> {
    type Raw = *mut c_void;

    unsafe fn from_c(pointer: *mut c_void) -> Result<Self> {
        if pointer.is_null() {
            return Ok(Properties::default());
        }
        let words = pointer.cast::<u64>();
        // SAFETY: the application ends the list.
        unsafe {
            let pairs = (0..).take_while(|pair| *words.add(2 * pair) != 0).count();
            Ok(Properties { words: slice::from_raw_parts(words, 2 * pairs + 1) })
        }
    }
}

/// The application's pointer, which we only hand back to it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct UserData(pub *mut c_void);

// SAFETY: we never follow the pointer, and OpenCL calls back from any thread.
unsafe impl Send for UserData {}
// SAFETY: as above.
unsafe impl Sync for UserData {}

impl UserData {
    /// There may be data only where there is a callback.
    pub fn check<F>(self, callback: &Option<F>) -> Result<()> {
        ensure(callback.is_some() || self.0.is_null(), CL_INVALID_VALUE, "there is user data but no callback")
    }
}
