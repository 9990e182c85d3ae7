//! A linked program, and the code that its kernels have needed so far.

use std::sync::Arc;

use cranecl_ir::{Kernel, Resolver, Target};

use crate::{Argument, Launch, LaunchError, NdRange};

pub struct Program {
    kernels: Vec<Kernel>,
}

/// What the host may ask about a kernel's code.
#[derive(Clone, Copy, Debug)]
pub struct KernelFacts {
    /// For the variables that the kernel declares, without its arguments.
    pub local_bytes: u64,
    /// For each work-item.
    pub private_bytes: u64,
    pub sub_group_size: u32,
    pub preferred_group_multiple: u32,
}

impl Program {
    /// `names` defines all that the kernels reach.
    pub fn new(
        _names: Arc<dyn Resolver + Send + Sync>,
        kernels: Vec<Kernel>,
        _target: Target,
        _optimise: bool,
    ) -> Program {
        Program { kernels }
    }

    /// Other methods name a kernel by its place here.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    pub fn facts(&self, _kernel: usize) -> KernelFacts {
        todo!()
    }

    /// A local size that divides `global` and runs well on so many threads.
    pub fn suggest_local_size(&self, _kernel: usize, _global: [u64; 3], _threads: usize) -> [u32; 3] {
        todo!()
    }

    /// Finds or makes the code for a launch. It copies `Bytes` arguments, and the launch keeps the program's code and
    /// variables alive.
    pub fn prepare(
        &self,
        _kernel: usize,
        _range: &NdRange,
        _arguments: &[Argument<'_>],
        _threads: usize,
    ) -> Result<Launch, LaunchError> {
        todo!()
    }
}
