//! Compares compiled code with an interpreter, at every level that the host has.
//!
//! `SEEDS=first..last` sets the random functions that are tried.

mod build;
mod idioms;
mod interpret;
mod memory;
mod operations;
mod pages;
mod programs;
mod quality;

use cranecl_ir::{Function, Isa, Target, Type};

use build::{BUFFER_BYTES, Random};

/// The back end treats the scalar level like the next one.
fn targets() -> impl Iterator<Item = Target> {
    Isa::ALL.into_iter().filter(|&isa| isa > Isa::Scalar && isa <= Isa::of_host()).map(|isa| Target::host(Some(isa)))
}

fn run(code: &cranecl_backend::Code, input: *const u8, output: *mut u8) {
    // SAFETY: every test's function takes these two pointers and stays within what they point to.
    unsafe { std::mem::transmute::<*const u8, extern "C" fn(*const u8, *mut u8)>(code.entry())(input, output) }
}

/// Runs a function of an input and an output buffer both ways, on `runs` inputs with edge cases of the type `fed`.
/// The output is compared as lanes of the type `read`, where one NaN is as good as another.
fn check(function: &Function, target: Target, random: &mut Random, runs: usize, fed: Type, read: Type) {
    cranecl_ir::verify(function).unwrap();
    let compiled = std::panic::catch_unwind(|| cranecl_backend::compile(function, target).unwrap());
    let code = compiled.unwrap_or_else(|_| panic!("at {target:?}, cannot compile\n{function}"));
    let size = read.lane_bytes() as usize;
    for _ in 0..runs {
        let lanes = (0..BUFFER_BYTES / fed.lane_bytes() as usize).map(|_| random.lane(fed).to_le_bytes());
        let input: Vec<u8> = lanes.flat_map(|bytes| bytes.into_iter().take(fed.lane_bytes() as usize)).collect();
        let [mut expected, mut actual] = [(); 2].map(|()| Box::new(Aligned([0x55; BUFFER_BYTES])));
        interpret::interpret(function, target, [input.as_ptr() as u64, expected.0.as_mut_ptr() as u64]);
        run(&code, input.as_ptr(), actual.0.as_mut_ptr());
        let lane =
            |buffer: &Aligned, at| interpret::canonical(read, interpret::read(buffer.0[at..].as_ptr() as u64, read));
        if expected.0 != actual.0
            && let Some(at) = (0..BUFFER_BYTES).step_by(size).find(|&at| lane(&expected, at) != lane(&actual, at))
        {
            let assembly = cranecl_backend::assembly(function, target).unwrap();
            let (expected, actual) = (lane(&expected, at), lane(&actual, at));
            panic!("at {target:?}, byte {at} starts {actual:#x} and not {expected:#x}\n{function}\n{assembly}");
        }
    }
}

#[repr(align(128))]
struct Aligned([u8; BUFFER_BYTES]);
