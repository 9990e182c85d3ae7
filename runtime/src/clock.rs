//! The one clock behind profiling, the host and device timers, and the scheduler.

/// Nanoseconds on `CLOCK_MONOTONIC`.
#[inline]
pub fn now() -> u64 {
    if cfg!(test) {
        // Time that passes in even steps makes an interleaving repeatable.
        thread_local!(static TIME: std::cell::Cell<u64> = const { std::cell::Cell::new(0) });
        return TIME.replace(TIME.get() + 40_000);
    }
    query(libc::clock_gettime)
}

/// In nanoseconds.
pub fn resolution() -> u64 {
    query(libc::clock_getres).max(1)
}

#[inline]
fn query(call: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both calls only write the `timespec`.
    unsafe { call(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
