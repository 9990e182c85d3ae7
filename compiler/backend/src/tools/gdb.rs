//! gdb's interface for generated code: a list of object files in memory, and a function that it sets a breakpoint in.

use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    start: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

const ADDED: u32 = 1;
const REMOVED: u32 = 2;

// gdb looks for these two names among a library's exports.
#[unsafe(no_mangle)]
static mut __jit_debug_descriptor: Descriptor =
    Descriptor { version: 1, action: 0, changed: null_mut(), first: null_mut() };

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __jit_debug_register_code() {
    std::hint::black_box(&raw const __jit_debug_descriptor);
}

static LIST: Mutex<()> = Mutex::new(());

/// An object file that gdb knows of until this is dropped.
#[derive(Debug)]
pub struct Registration {
    entry: *mut Entry,
    _object_file: Vec<u8>,
}

// SAFETY: the entry is only touched under the list's lock.
unsafe impl Send for Registration {}
// SAFETY: a shared reference gives access to nothing.
unsafe impl Sync for Registration {}

impl Registration {
    pub(super) fn new(object_file: Vec<u8>) -> Registration {
        let (start, size) = (object_file.as_ptr(), object_file.len() as u64);
        let entry = Box::into_raw(Box::new(Entry { next: null_mut(), previous: null_mut(), start, size }));
        // SAFETY: the entry is new, and each one in the list lives until its registration takes it out.
        change(ADDED, entry, |first| unsafe {
            (*entry).next = std::mem::replace(first, entry);
            if let Some(next) = (*entry).next.as_mut() {
                next.previous = entry;
            }
        });
        Registration { entry, _object_file: object_file }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: the entry and its neighbours are in the list, and so alive.
        change(REMOVED, self.entry, |first| unsafe {
            let Entry { next, previous, .. } = *self.entry;
            *previous.as_mut().map_or(first, |previous| &mut previous.next) = next;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
        });
        // SAFETY: it came from a box, and the list no longer leads to it.
        drop(unsafe { Box::from_raw(self.entry) });
    }
}

fn change(action: u32, entry: *mut Entry, relink: impl FnOnce(&mut *mut Entry)) {
    let _lock = LIST.lock().unwrap_or_else(PoisonError::into_inner);
    let descriptor = &raw mut __jit_debug_descriptor;
    // SAFETY: the lock is held, and gdb reads only while the process is stopped.
    let descriptor = unsafe { &mut *descriptor };
    relink(&mut descriptor.first);
    (descriptor.action, descriptor.changed) = (action, entry);
    __jit_debug_register_code();
    descriptor.action = 0;
}
