//! What kernels ask of the runtime for device-side enqueue. `library/enqueue.cl` has the other side.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

pub(crate) const SYMBOL: &str = "__ask_runtime";

/// `ndrange_t`. A local size of zero leaves the choice to the runtime.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Range {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

/// The `CLK_` codes of a failed enqueue.
#[derive(Clone, Copy, Debug)]
pub enum EnqueueError {
    Failure = -101,
    InvalidQueue = -102,
    InvalidRange = -160,
    InvalidWaitList = -57,
    QueueFull = -161,
    InvalidArgumentSize = -51,
    EventAllocation = -100,
    OutOfResources = -5,
}

/// A block to be run as a kernel.
pub struct Block<'a> {
    pub kernel: &'a str,
    pub range: Range,
    /// As many bytes as the kernel's first parameter has.
    pub captures: *const u8,
    pub local_sizes: &'a [u64],
}

pub enum Request<'a> {
    /// Without a block it is a marker. There is no list if the count and the pointer don't match.
    Enqueue {
        queue: u64,
        waits: Option<&'a [u64]>,
        event: Option<&'a mut u64>,
        block: Option<Block<'a>>,
    },
    DefaultQueue,
    CreateUserEvent,
    RetainEvent(u64),
    ReleaseEvent(u64),
    IsValidEvent(u64),
    SetUserEventStatus(u64, i32),
    /// Two durations are to be written to the address once the event is complete.
    CaptureTimes(u64, u64),
    LargestGroup,
    PreferredGroupMultiple(&'a str),
    SubGroupSize(&'a str),
    SubGroupCount(&'a str, Range),
}

type Answerer<'a> = &'a dyn Fn(Request<'_>) -> u64;

thread_local! {
    static ANSWERER: Cell<Option<Answerer<'static>>> = const { Cell::new(None) };
}

/// Has `answerer` serve the kernels that `run` runs on this thread. Without one, kernels find no queue and no event.
pub fn answering(answerer: Answerer<'_>, run: impl FnOnce()) {
    struct Restore(Option<Answerer<'static>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            ANSWERER.set(self.0);
        }
    }
    // SAFETY: the reference is taken away again before this function returns or unwinds.
    let _restore = Restore(ANSWERER.replace(Some(unsafe { std::mem::transmute::<Answerer, Answerer>(answerer) })));
    run();
}

/// # Safety
/// The words are those that the library packs, and their pointers are as OpenCL C demands.
pub(crate) unsafe extern "C" fn ask(words: *const u64) -> u64 {
    // SAFETY: passed on from the caller.
    let request = unsafe { decode(words) };
    let refusal = if matches!(request, Request::Enqueue { .. }) { EnqueueError::InvalidQueue as u64 } else { 0 };
    ANSWERER.get().and_then(|answerer| catch_unwind(AssertUnwindSafe(|| answerer(request))).ok()).unwrap_or(refusal)
}

unsafe fn decode<'a>(words: *const u64) -> Request<'a> {
    // SAFETY: each request reads only its own words, and follows only those that are pointers.
    unsafe {
        let word = |index: usize| *words.add(index);
        let pointer = |index: usize| ptr::with_exposed_provenance_mut::<u64>(word(index) as usize);
        let name = |index: usize| CStr::from_ptr(pointer(index).cast::<c_char>()).to_str().unwrap_or_default();
        let range = |index: usize| pointer(index).cast::<Range>().read_unaligned();
        let list = |index: usize| match (word(index), pointer(index + 1)) {
            (0, start) => start.is_null().then_some(&[][..]),
            (count, start) => (!start.is_null()).then(|| slice::from_raw_parts(start, count as usize)),
        };
        match word(0) {
            number @ (0 | 1) => {
                let block = (number == 0).then(|| Block {
                    range: range(5),
                    kernel: name(6),
                    captures: pointer(7).cast(),
                    local_sizes: list(8).unwrap_or_default(),
                });
                Request::Enqueue { queue: word(1), waits: list(2), event: pointer(4).as_mut(), block }
            }
            2 => Request::DefaultQueue,
            3 => Request::CreateUserEvent,
            4 => Request::RetainEvent(word(1)),
            5 => Request::ReleaseEvent(word(1)),
            6 => Request::IsValidEvent(word(1)),
            7 => Request::SetUserEventStatus(word(1), word(2) as i32),
            8 => Request::CaptureTimes(word(1), word(2)),
            9 => Request::LargestGroup,
            10 => Request::PreferredGroupMultiple(name(1)),
            11 => Request::SubGroupSize(name(1)),
            _ => Request::SubGroupCount(name(1), range(2)),
        }
    }
}
