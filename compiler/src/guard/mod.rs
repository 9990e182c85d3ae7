//! What stands between an application's thread and our code: its floating-point state, its small stack, its forks,
//! our panics.

mod float_state;
mod fork;
mod stack;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use self::float_state::DefaultFloatState;
use self::stack::on_large_stack;

/// Runs a compiler stage on a large stack of its own, in the default floating-point state. A panic becomes a line for
/// the build log.
pub fn guarded<T>(stage: impl FnOnce() -> T) -> Result<T, String> {
    let (_state, _fork) = (DefaultFloatState::enter(), fork::hold_off());
    let stage = || {
        cranecl_room::begin_stage();
        stage()
    };
    let outcome = on_large_stack(|| catch_unwind(AssertUnwindSafe(stage)));
    outcome.map_err(|_| cranecl_room::OUT_OF_MEMORY)?.map_err(explain)
}

fn explain(panic: Box<dyn std::any::Any + Send>) -> String {
    match panic.downcast::<cranecl_room::Refusal>() {
        Ok(refusal) => refusal.0,
        // An arena panics when it can't grow.
        Err(_) if !cranecl_room::can_go_on(0) => cranecl_room::OUT_OF_MEMORY.to_owned(),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("error: internal compiler error: {}\n", message.unwrap_or("no reason is known"))
        }
    }
}
