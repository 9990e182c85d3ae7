//! The OpenCL C front end: source in, IR out.

mod options;

use cranecl_ir::{Definition, Module, Name};
pub use options::Options;

/// The stack that [`compile`], [`compile_preprocessed`] and [`resolve_library`] need for the deepest nesting that they
/// accept. Ordinary programs touch a few dozen kilobytes of it.
pub const STACK_BYTES: usize = 64 << 20;

/// A header that `clCompileProgram` was given. `#include` finds it before any file.
#[derive(Clone, Copy, Debug)]
pub struct Header<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
}

pub struct Compiled {
    pub module: Module,
    /// The functions and variables that the module uses and that another unit must define. The kernel library's
    /// symbols are not among them.
    pub imports: Vec<Name>,
    /// Warnings; empty for a clean build.
    pub log: String,
    pub source: Preprocessed,
}

/// A unit's source after preprocessing.
pub struct Preprocessed {}

impl Preprocessed {
    /// Text for [`compile_preprocessed`], which needs no header and no macro. It is printed on demand.
    pub fn text(&self) -> Vec<u8> {
        todo!()
    }
}

/// Compiles one translation unit. The error is the build log.
pub fn compile(_source: &[u8], _options: &Options, _headers: &[Header<'_>]) -> Result<Compiled, String> {
    todo!()
}

/// Compiles [`Preprocessed::text`] again, given the options that it was first compiled with.
pub fn compile_preprocessed(_text: &[u8], _options: &Options) -> Result<Compiled, String> {
    todo!()
}

/// What a symbol of the kernel library stands for. It is compiled on first use and kept for the life of the process.
pub fn resolve_library(_name: &str) -> Option<Definition<'static>> {
    todo!()
}
