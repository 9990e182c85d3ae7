//! State that does not survive `fork`, because it counts on threads that the child lacks.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use once_cell::race::OnceBool;

/// How many forks lie between the first process and this one.
static GENERATION: AtomicU32 = AtomicU32::new(0);

pub fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// A value that each process makes for itself on first use. A child leaks its parent's: its locks may be held forever.
pub struct PerProcess<T> {
    current: AtomicPtr<(u32, T)>,
    owns: PhantomData<std::sync::Arc<T>>,
}

impl<T> PerProcess<T> {
    pub fn new() -> PerProcess<T> {
        extern "C" fn count_fork() {
            GENERATION.fetch_add(1, Relaxed);
        }
        // If two threads race, each fork counts twice, which does no harm.
        static HANDLER: OnceBool = OnceBool::new();
        // SAFETY: the handler is async-signal-safe, and the library is never unloaded.
        HANDLER.get_or_init(|| unsafe { libc::pthread_atfork(None, None, Some(count_fork)) } == 0);
        PerProcess { current: AtomicPtr::new(ptr::null_mut()), owns: PhantomData }
    }

    #[inline]
    pub fn get(&self, make: impl Fn() -> T) -> &T {
        loop {
            let seen = self.current.load(Acquire);
            let generation = GENERATION.load(Relaxed);
            // SAFETY: a published value is freed only when `self` is dropped.
            if let Some((_, value)) = unsafe { seen.as_ref() }.filter(|(made_in, _)| *made_in == generation) {
                return value;
            }
            let fresh = Box::into_raw(Box::new((generation, make())));
            if self.current.compare_exchange(seen, fresh, AcqRel, Acquire).is_err() {
                // SAFETY: no other thread has seen it.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let current = *self.current.get_mut();
        // SAFETY: it came from `Box::into_raw`, and nothing borrows from `self` any more.
        unsafe {
            if current.as_ref().is_some_and(|(made_in, _)| *made_in == GENERATION.load(Relaxed)) {
                drop(Box::from_raw(current));
            }
        }
    }
}
