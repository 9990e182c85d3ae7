//! A `fork` waits for the stages that are running, so that the child inherits none of the compiler's locks held.

use std::cell::{Cell, RefCell};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use once_cell::race::OnceBool;

static GATE: RwLock<()> = RwLock::new(());

thread_local! {
    static IS_IN_STAGE: Cell<bool> = const { Cell::new(false) };
    static FORKING: RefCell<Option<RwLockWriteGuard<'static, ()>>> = const { RefCell::new(None) };
}

pub struct Stage(#[expect(dead_code, reason = "it only holds the lock")] RwLockReadGuard<'static, ()>);

/// None within another stage.
pub fn hold_off() -> Option<Stage> {
    extern "C" fn before() {
        if !IS_IN_STAGE.get() {
            let _ = FORKING.try_with(|held| held.replace(held.take().or_else(|| GATE.write().ok())));
        }
    }
    extern "C" fn after() {
        let _ = FORKING.try_with(RefCell::take);
    }
    // Threads race rather than wait, so the handlers may be there twice.
    static HANDLERS: OnceBool = OnceBool::new();
    // SAFETY: the handlers only take and release a lock, and the library is never unloaded.
    HANDLERS.get_or_init(|| unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) } == 0);
    (!IS_IN_STAGE.replace(true)).then(|| Stage(GATE.read().unwrap_or_else(PoisonError::into_inner)))
}

impl Drop for Stage {
    fn drop(&mut self) {
        IS_IN_STAGE.set(false);
    }
}
