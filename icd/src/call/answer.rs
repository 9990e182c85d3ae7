//! The places that queries write to. The protocol of asking for a size and then for a value exists only here.

use std::ffi::c_void;
use std::{ptr, slice};

use opencl_sys::{CL_INVALID_VALUE, cl_bool, cl_int, cl_uint, cl_ulong};

use super::{Error, FromC, Handle, Result, ensure};

/// `param_value_size`, `param_value` and `param_value_size_ret`. Each method names the C type that it writes.
pub struct Answer {
    room: usize,
    value: *mut u8,
    size: *mut usize,
}

impl FromC for Answer {
    type Raw = (usize, *mut c_void, *mut c_void);

    #[inline]
    unsafe fn from_c((room, value, size): Self::Raw) -> Result<Answer> {
        Ok(Answer { room, value: value.cast(), size: size.cast() })
    }
}

impl Answer {
    pub fn uint(self, value: cl_uint) -> Result<()> {
        self.list(&[value])
    }

    pub fn int(self, value: cl_int) -> Result<()> {
        self.list(&[value])
    }

    pub fn bool(self, value: bool) -> Result<()> {
        self.list(&[cl_bool::from(value)])
    }

    /// Also a bitfield.
    pub fn ulong(self, value: cl_ulong) -> Result<()> {
        self.list(&[value])
    }

    /// Also a pointer's address.
    pub fn size(self, value: usize) -> Result<()> {
        self.list(&[value])
    }

    pub fn handle(self, value: Handle) -> Result<()> {
        self.list(&[value])
    }

    pub fn text(self, value: impl AsRef<[u8]>) -> Result<()> {
        let text = value.as_ref();
        if let Some(place) = self.reserve(text.len() + 1)? {
            // SAFETY: there is room for the text and its end.
            unsafe {
                ptr::copy_nonoverlapping(text.as_ptr(), place, text.len());
                place.add(text.len()).write(0);
            }
        }
        Ok(())
    }

    #[inline]
    pub fn list<T: Copy>(self, values: &[T]) -> Result<()> {
        if let Some(place) = self.reserve(size_of_val(values))? {
            // SAFETY: there is room for the bytes.
            unsafe { ptr::copy_nonoverlapping(values.as_ptr().cast(), place, size_of_val(values)) };
        }
        Ok(())
    }

    /// Writes each list of bytes to the place that the application has put into the value, unless that is null.
    pub fn through_pointers(self, lists: &[&[u8]]) -> Result<()> {
        if let Some(places) = self.reserve(lists.len() * size_of::<*mut u8>())? {
            // SAFETY: the application passes a pointer for each list, to as many bytes as it was told.
            unsafe {
                let places = slice::from_raw_parts(places.cast::<*mut u8>(), lists.len());
                for (list, place) in lists.iter().zip(places).filter(|(_, place)| !place.is_null()) {
                    ptr::copy_nonoverlapping(list.as_ptr(), *place, list.len());
                }
            }
        }
        Ok(())
    }

    /// The size of the place for the value, if there is one.
    pub fn room(&self) -> Option<usize> {
        (!self.value.is_null()).then_some(self.room)
    }

    pub fn unknown(self, name: cl_uint) -> Result<()> {
        Err(Error::new(CL_INVALID_VALUE, format!("{name:#x} is not one of its queries")))
    }

    /// Reports the size, and gives the place for so many bytes if they are wanted.
    #[inline]
    fn reserve(&self, size: usize) -> Result<Option<*mut u8>> {
        ensure(self.room().is_none_or(|room| room >= size), CL_INVALID_VALUE, "the answer needs more room")?;
        if !self.size.is_null() {
            // SAFETY: the application passes a place for a size.
            unsafe { self.size.write_unaligned(size) };
        }
        Ok(self.room().map(|_| self.value))
    }
}

/// `num_entries`, a place for so many, and a place for the number that there are.
pub struct Results<T> {
    room: usize,
    items: *mut T,
    count: *mut cl_uint,
}

impl<T> FromC for Results<T> {
    type Raw = (cl_uint, *mut c_void, *mut c_void);

    unsafe fn from_c((room, items, count): Self::Raw) -> Result<Self> {
        Ok(Results { room: room as usize, items: items.cast(), count: count.cast() })
    }
}

impl<T> Results<T> {
    /// Refuses a place without room.
    pub fn check_room(&self) -> Result<()> {
        ensure(self.items.is_null() || self.room > 0, CL_INVALID_VALUE, "there is a place for no entries")
    }

    /// Refuses that too, and a call that asks for nothing.
    pub fn check_purpose(&self) -> Result<()> {
        ensure(!self.items.is_null() || !self.count.is_null(), CL_INVALID_VALUE, "both results are null")?;
        self.check_room()
    }

    /// Writes all the items or fails.
    pub fn give_all(self, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
        ensure(self.items.is_null() || self.room >= items.len(), CL_INVALID_VALUE, "the results need more room")?;
        self.give(items);
        Ok(())
    }

    /// Writes as many as there is room for. The others are never made.
    pub fn give(self, items: impl ExactSizeIterator<Item = T>) {
        // SAFETY: the application passes a place for a count, and one for `room` items.
        unsafe {
            if !self.count.is_null() {
                self.count.write(items.len() as cl_uint);
            }
            if !self.items.is_null() {
                items.take(self.room).enumerate().for_each(|(index, item)| self.items.add(index).write(item));
            }
        }
    }
}
