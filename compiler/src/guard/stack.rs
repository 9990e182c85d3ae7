//! The large stack that the compiler runs on, since its caller's may be small.

use std::io;
use std::sync::Mutex;

use corosensei::stack::{DefaultStack, Stack};

/// Mapping a stack and faulting its pages in would take a tenth of a small kernel's build.
static SPARE: Mutex<Option<DefaultStack>> = Mutex::new(None);

/// A stack that was used further down than this is not kept, so that its pages are freed.
const KEPT_BYTES: usize = 4 << 20;

pub(crate) fn on_large_stack<T>(work: impl FnOnce() -> T) -> io::Result<T> {
    let spare = SPARE.try_lock().ok().and_then(|mut spare| spare.take());
    let mut stack = spare.map_or_else(|| DefaultStack::new(cranecl_c::STACK_BYTES), Ok)?;
    let result = corosensei::on_stack(&mut stack, work);
    if is_shallow(&stack)
        && let Ok(mut spare) = SPARE.try_lock()
    {
        *spare = Some(stack);
    }
    Ok(result)
}

fn is_shallow(stack: &DefaultStack) -> bool {
    let (page, mut state) = (stack.base().get() - KEPT_BYTES, 0u8);
    // SAFETY: the address is a page's start within the stack's mapping, and one page takes one byte of the answer.
    unsafe { libc::mincore(std::ptr::without_provenance_mut(page), 1, &mut state) == 0 && state & 1 == 0 }
}
