//! The host API, by the areas of the Khronos suite. What a driver does not advertise is passed over.

mod api;
mod buffers;
mod command_buffers;
mod compiler;
mod device_execution;
mod device_partition;
mod events;
mod images;
mod launches;
mod pipes;
mod spirv;
mod svm;

mod prelude {
    pub use std::ffi::c_void;
    pub use std::ptr::{null, null_mut};
    pub use std::sync::Mutex;
    pub use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
    use std::time::{Duration, Instant};

    pub use cranecl_cts_subset::sys::*;
    pub use cranecl_cts_subset::*;

    pub const ADD: &str = "kernel void k(global int *v, int n) { v[get_global_id(0)] += n; }";
    /// Repeating it in another order gives another result.
    pub const STEP: &str =
        "kernel void k(global int *v, int n) { v[get_global_id(0)] = v[get_global_id(0)] * 10 + n; }";

    pub fn pattern(count: usize) -> Vec<u8> {
        (0..count).map(|index| (index * 7 + index / 251) as u8).collect()
    }

    /// For what a driver may do on a thread of its own.
    pub fn eventually(condition: impl Fn() -> bool) {
        let started = Instant::now();
        while !condition() {
            assert!(started.elapsed() < Duration::from_secs(60), "it never came true");
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// What a callback was given as its user data.
    pub fn user_data<'a, T>(data: *mut c_void) -> &'a T {
        // SAFETY: each test passes a `T`, and waits for its callbacks before it drops that.
        unsafe { &*data.cast() }
    }
}
