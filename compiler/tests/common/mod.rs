//! Compiles a kernel for a launch, and keeps what was compiled.

use std::cell::RefCell;
use std::sync::Arc;

use cranecl_compiler::ir::{Isa, ParameterKind, Space, Target};
use cranecl_compiler::{Argument, Compilation, Launch, Linked, NdRange, Policy, Program, Stage, Tier, Unit};

thread_local! {
    static COMPILED: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// The vectorised code of each variant since the last call.
pub fn compiled() -> Vec<String> {
    COMPILED.take()
}

/// The code is for AVX-512, and is never run.
pub fn program(source: &str, tier: Tier) -> Program {
    let observer = |it: &Compilation| COMPILED.with_borrow_mut(|all| all.push(it.text(Stage::Vectorised)));
    let unit = Unit::compile(source.as_bytes(), "", &[]).unwrap().0;
    let isa = if cfg!(target_arch = "x86_64") { Isa::Avx512 } else { Isa::Sse2 };
    Linked::new(&[Arc::new(unit)])
        .unwrap()
        .program(Target { isa }, Policy { tier, observer: Some(observer), ..Policy::default() })
        .unwrap()
}

/// Each pointer gets a buffer of its own, and each other parameter the next of the numbers.
pub fn prepare(program: &Program, global: [u64; 2], local: [u32; 2], numbers: &[i32]) -> Launch {
    let numbers: Vec<[u8; 4]> = numbers.iter().map(|number| number.to_le_bytes()).collect();
    let mut numbers = numbers.iter();
    let argument = |(parameter, ordinal): (&cranecl_compiler::ir::Parameter, u64)| match parameter.kind {
        ParameterKind::Pointer(Space::Local) => Argument::Local(1024),
        ParameterKind::Pointer(_) => Argument::Memory { address: ordinal << 32, size: Some(4096), is_read_only: false },
        _ => Argument::Bytes(numbers.next().unwrap()),
    };
    let arguments: Vec<Argument> = program.kernels()[0].parameters.iter().zip(1..).map(argument).collect();
    let range =
        NdRange { dimensions: 2, offset: [0; 3], global: [global[0], global[1], 1], local: [local[0], local[1], 1] };
    program.prepare(0, &range, &arguments, 2).unwrap()
}
