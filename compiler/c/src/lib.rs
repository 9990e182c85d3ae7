//! The OpenCL C front end: source in, IR out.
//!
//! `preprocess` streams tokens to `parse`, which has `check` build the typed `tree`; `lower` turns that into the IR.
//! All of a build's data lives in one arena. Nothing is prepared ahead of a build: predefined macros, built-in types
//! and the library's signatures are looked up when a program first names them.

mod check;
mod constant;
mod diagnostic;
mod lexer;
mod library;
mod limits;
mod literal;
mod lower;
mod options;
mod parse;
mod preprocess;
mod session;
mod source;
mod token;
mod tree;
mod types;

use bumpalo::Bump;
use cranecl_ir::{Module, Name};
pub use library::resolve_library;
pub use options::Options;

use crate::options::Warnings;
use crate::preprocess::Preprocessor;
use crate::session::{Origin, Session};

/// `__OPENCL_VERSION__`.
const PLATFORM_VERSION: &str = "310";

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
pub struct Preprocessed(Vec<u8>);

impl Preprocessed {
    /// Text for [`compile_preprocessed`], which needs no header and no macro.
    pub fn into_text(self) -> Vec<u8> {
        self.0
    }
}

/// Compiles one translation unit. The error is the build log.
pub fn compile(source: &[u8], options: &Options, headers: &[Header<'_>]) -> Result<Compiled, String> {
    in_some_version(options, |options| translate(source, options, headers, Origin::Application, ""))
}

/// Compiles [`Preprocessed::into_text`] again, given the options that it was first compiled with.
pub fn compile_preprocessed(text: &[u8], options: &Options) -> Result<Compiled, String> {
    in_some_version(options, |options| translate(text, options, &[], Origin::Preprocessed, ""))
}

/// Without `-cl-std` the language is OpenCL C 1.2. PoCL takes 3.0 instead, and programs written there rely on that.
fn in_some_version(
    options: &Options,
    translate: impl Fn(&Options) -> Result<Compiled, String>,
) -> Result<Compiled, String> {
    let log = match translate(options) {
        Err(log) if !options.is_version_given && options.warnings != Warnings::Fatal => log,
        outcome => return outcome,
    };
    let mut compiled = translate(&Options { version: 300, ..options.clone() }).map_err(|_| log)?;
    if options.warnings == Warnings::Shown {
        compiled.log.insert_str(0, "warning: this is not OpenCL C 1.2, so it is built as with `-cl-std=CL3.0`\n");
    }
    Ok(compiled)
}

/// `prefix` starts the names of the module's unnamed data.
fn translate(
    source: &[u8],
    options: &Options,
    headers: &[Header<'_>],
    origin: Origin,
    prefix: &str,
) -> Result<Compiled, String> {
    let arena = Bump::with_capacity((source.len() * 24).min(1 << 20));
    let session = Session::new(&arena, source, options, origin);
    let directives = if origin == Origin::Application { &options.directives[..] } else { "" };
    let tokens = Preprocessor::new(&session, source, directives, headers);
    let (unit, text) = parse::parse(&session, tokens).map_err(|_| session.log())?;
    let (module, imports) = lower::lower(&arena, unit, options, prefix, &session.sources.borrow());
    Ok(Compiled { module, imports, log: session.log(), source: Preprocessed(text) })
}
