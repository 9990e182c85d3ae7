//! What the events and the scheduler synchronise with. Unit tests get Shuttle's versions, which explore interleavings.

#[cfg(not(test))]
pub use std::{sync::*, thread};

#[cfg(test)]
pub use shuttle::{sync::*, thread};

/// Shuttle's atomics, with a count of who writes where.
#[cfg(test)]
pub mod atomic {
    use std::cell::RefCell;
    use std::sync::atomic::Ordering;

    pub use shuttle::sync::atomic::{AtomicBool, AtomicU8};

    thread_local! {
        /// The address and the thread of each write. All of Shuttle's threads share one real thread.
        pub static WRITES: RefCell<Vec<(usize, shuttle::thread::ThreadId)>> = const { RefCell::new(Vec::new()) };
    }

    pub fn note_write<T>(place: &T) {
        WRITES
            .with_borrow_mut(|writes| writes.push((std::ptr::from_ref(place).addr(), shuttle::thread::current().id())));
    }

    macro_rules! counted {
        ($name:ident, $ty:ty, $($update:ident -> $result:ty),*) => {
            #[derive(Default)]
            pub struct $name(shuttle::sync::atomic::$name);

            #[allow(dead_code, reason = "neither type needs all")]
            impl $name {
                pub fn new(value: $ty) -> Self {
                    Self(shuttle::sync::atomic::$name::new(value))
                }

                pub fn load(&self, order: Ordering) -> $ty {
                    self.0.load(order)
                }

                pub fn compare_exchange(&self, old: $ty, new: $ty, set: Ordering, get: Ordering) -> Result<$ty, $ty> {
                    note_write(self);
                    self.0.compare_exchange(old, new, set, get)
                }

                pub fn fetch_update(&self, set: Ordering, get: Ordering, f: impl FnMut($ty) -> Option<$ty>) -> Result<$ty, $ty> {
                    self.0.fetch_update(set, get, f).inspect(|_| note_write(self))
                }

                $(pub fn $update(&self, value: $ty, order: Ordering) -> $result {
                    note_write(self);
                    self.0.$update(value, order)
                })*
            }
        };
    }

    counted!(AtomicU64, u64, store -> (), fetch_add -> u64, fetch_min -> u64);
    counted!(AtomicUsize, usize, store -> (), swap -> usize, fetch_add -> usize, fetch_sub -> usize);
}
