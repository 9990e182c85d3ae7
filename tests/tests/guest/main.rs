//! What CraneCL promises the process that it lives in, beyond the specification.

mod binaries;
mod cache;
mod life;
mod limits;
mod process;
mod saved_source;
mod scarcity;
mod settings;
mod soak;
mod stress;
mod tools;

use cranecl_cts_subset::{Error, Session};

const ADD: &str = "kernel void k(global int *v, int n) { v[get_global_id(0)] += n; }";

/// Builds and runs a kernel that is large enough for several threads.
fn try_add(s: &Session, amount: i32) -> Result<(), Error> {
    let (kernel, buffer) = (s.build(ADD, "")?.kernel("k")?, s.buffer(&vec![1i32; 1 << 18]));
    s.launch(&kernel, &[1 << 18], None, &[&buffer, &amount])?.wait()?;
    assert!(s.read::<i32>(&buffer).iter().all(|&value| value == 1 + amount));
    Ok(())
}

fn add(amount: i32) {
    try_add(&Session::new(), amount).unwrap();
}
