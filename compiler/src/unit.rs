//! A compiled translation unit, with what it takes to compile it again in another process.

use std::sync::Arc;

use cranecl_c::{Header, Options, Preprocessed};
use cranecl_ir::{Module, Name};

use crate::guarded;

pub struct Unit {
    pub(crate) module: Arc<Module>,
    /// The names that another unit must define.
    pub(crate) imports: Vec<Name>,
    pub(crate) optimise: bool,
    options: String,
    source: Source,
}

enum Source {
    Fresh(Preprocessed),
    Stored(Vec<u8>),
}

/// Why a build failed. Each holds the build log.
#[derive(Clone, Debug)]
pub enum BuildError {
    Options(String),
    Source(String),
}

impl BuildError {
    pub fn log(&self) -> &str {
        let (BuildError::Options(log) | BuildError::Source(log)) = self;
        log
    }
}

impl Unit {
    /// Compiles OpenCL C. The text that comes with the unit is its warnings.
    pub fn compile(source: &[u8], options: &str, headers: &[Header<'_>]) -> Result<(Unit, String), BuildError> {
        let parsed = Options::parse(options).map_err(BuildError::Options)?;
        let compiled =
            guarded(|| cranecl_c::compile(source, &parsed, headers)).flatten().map_err(BuildError::Source)?;
        let unit = Unit {
            module: Arc::new(compiled.module),
            imports: compiled.imports,
            optimise: parsed.optimise,
            options: options.to_owned(),
            source: Source::Fresh(compiled.source),
        };
        Ok((unit, compiled.log))
    }

    /// Compiles what [`Unit::stored_text`] gave.
    pub(crate) fn restore(text: &[u8], options: &str) -> Result<Unit, String> {
        // A warning that a later release has learnt must not fail an old binary's `-Werror`.
        let parsed = Options::parse(&format!("{options} -w"))?;
        let compiled = guarded(|| cranecl_c::compile_preprocessed(text, &parsed)).flatten()?;
        Ok(Unit {
            module: Arc::new(compiled.module),
            imports: compiled.imports,
            optimise: parsed.optimise,
            options: options.to_owned(),
            source: Source::Stored(text.to_vec()),
        })
    }

    /// Source that needs no header and no macro.
    pub(crate) fn stored_text(&self) -> Vec<u8> {
        match &self.source {
            Source::Fresh(preprocessed) => preprocessed.text(),
            Source::Stored(text) => text.clone(),
        }
    }

    pub(crate) fn options(&self) -> &str {
        &self.options
    }
}
