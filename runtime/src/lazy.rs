//! A static that is made on first use. Threads race to make it rather than wait, which a forked child could do for ever.

use once_cell::race::OnceBox;

pub struct Lazy<T> {
    value: OnceBox<T>,
    make: fn() -> T,
}

impl<T> Lazy<T> {
    pub const fn new(make: fn() -> T) -> Lazy<T> {
        Lazy { value: OnceBox::new(), make }
    }
}

impl<T> std::ops::Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value.get_or_init(|| Box::new((self.make)()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    use super::*;

    #[test]
    fn a_thread_that_never_finishes_holds_up_no_other() {
        static ATTEMPTS: AtomicU32 = AtomicU32::new(0);
        static VALUE: Lazy<u32> = Lazy::new(|| match ATTEMPTS.fetch_add(1, SeqCst) {
            0 => loop {
                std::thread::park();
            },
            attempt => attempt,
        });
        std::thread::spawn(|| *VALUE);
        while ATTEMPTS.load(SeqCst) == 0 {
            std::thread::yield_now();
        }
        assert_eq!([*VALUE, *VALUE], [1, 1]);
    }
}
