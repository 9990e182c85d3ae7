//! What stands between an application's thread and our code: its floating-point state, its small stack, its forks,
//! our panics.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Rounds to nearest, keeps subnormals and masks exceptions until it is dropped. Then the thread has its own control
/// and status bits back.
pub struct DefaultFloatState(state::Saved, std::marker::PhantomData<*const ()>);

impl DefaultFloatState {
    #[inline]
    pub fn enter() -> DefaultFloatState {
        DefaultFloatState(state::enter(), std::marker::PhantomData)
    }
}

impl Drop for DefaultFloatState {
    #[inline]
    fn drop(&mut self) {
        state::leave(self.0);
    }
}

/// Runs a compiler stage on a large stack of its own, in the default floating-point state. A panic becomes a line for
/// the build log.
pub fn guarded<T>(stage: impl FnOnce() -> T) -> Result<T, String> {
    let (_state, _fork) = (DefaultFloatState::enter(), fork::hold_off());
    let outcome = crate::stack::on_large_stack(|| catch_unwind(AssertUnwindSafe(stage)));
    outcome.map_err(|error| format!("error: no memory for the compiler's stack: {error}\n"))?.map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        format!("error: internal compiler error: {}\n", message.unwrap_or("no reason is known"))
    })
}

/// A `fork` waits for the stages that are running, so that the child inherits none of the compiler's locks held.
mod fork {
    use std::cell::{Cell, RefCell};
    use std::sync::{Once, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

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
                let _ = FORKING.try_with(|held| held.replace(GATE.write().ok()));
            }
        }
        extern "C" fn after() {
            let _ = FORKING.try_with(RefCell::take);
        }
        static HANDLERS: Once = Once::new();
        // SAFETY: the handlers only take and release a lock, and the library is never unloaded.
        HANDLERS.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) });
        (!IS_IN_STAGE.replace(true)).then(|| Stage(GATE.read().unwrap_or_else(PoisonError::into_inner)))
    }

    impl Drop for Stage {
        fn drop(&mut self) {
            IS_IN_STAGE.set(false);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod state {
    use std::arch::asm;

    pub type Saved = u32;
    const DEFAULT: u32 = 0x1f80;
    const STATUS: u32 = 0x3f;

    #[inline]
    pub fn enter() -> Saved {
        let saved = read();
        if saved & !STATUS != DEFAULT {
            write(DEFAULT);
        }
        saved
    }

    #[inline]
    pub fn leave(saved: Saved) {
        if read() != saved {
            write(saved);
        }
    }

    #[inline]
    fn read() -> u32 {
        let mut bits = 0u32;
        // SAFETY: it stores four bytes to the local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline]
    fn write(bits: u32) {
        // SAFETY: the bits are the default that Rust assumes, or what the thread had when it called us.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &bits, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod state {
    use std::arch::asm;

    pub type Saved = (u64, u64);

    #[inline]
    pub fn enter() -> Saved {
        let (control, status): Saved;
        // SAFETY: it reads two registers, and sets the default that Rust assumes.
        unsafe {
            asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status, options(nostack));
            if control != 0 {
                asm!("msr fpcr, xzr", options(nostack));
            }
        }
        (control, status)
    }

    #[inline]
    pub fn leave((control, status): Saved) {
        // SAFETY: it restores what the thread had when it called us.
        unsafe {
            if control != 0 {
                asm!("msr fpcr, {}", in(reg) control, options(nostack));
            }
            asm!("msr fpsr, {}", in(reg) status, options(nostack));
        }
    }
}
