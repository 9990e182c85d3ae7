//! What the names in a function stand for, once its program is linked.

use crate::Function;

/// A linked program together with the kernel library.
pub trait Resolver {
    fn resolve(&self, name: &str) -> Option<Definition<'_>>;
}

#[derive(Clone, Copy, Debug)]
pub enum Definition<'a> {
    Function(&'a Function),
    /// The address of code that is called as a [`Callee::Native`](crate::Callee::Native) is.
    Native(u64),
    /// A variable in global memory, which stays at this address for as long as the program lives.
    Variable {
        address: u64,
        size: u64,
    },
    /// A variable in constant memory, on the same terms. Its relocations are applied.
    Constant(&'a [u8]),
    /// A variable that each work-group has its own copy of.
    Local {
        size: u64,
        align: u32,
    },
}
