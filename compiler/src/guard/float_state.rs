//! The floating-point state that builds and kernels run in, whatever their caller's is.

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
