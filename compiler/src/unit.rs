//! A compiled translation unit, with what it takes to compile it again in another process.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cranecl_c::{Compiled, Header, Options};
use cranecl_ir::{Module, Name};
use serde::{Deserialize, Serialize};

use crate::guarded;

static KEEPS_SITES: AtomicBool = AtomicBool::new(false);

/// From now on, instructions know their places in the source. That changes no code, but takes time.
pub fn keep_sites() {
    KEEPS_SITES.store(true, Relaxed);
}

pub fn keeps_sites() -> bool {
    KEEPS_SITES.load(Relaxed) || cranecl_backend::is_recording_for_perf()
}

pub struct Unit {
    pub(crate) module: Arc<Module>,
    /// The names that another unit must define.
    pub(crate) imports: Vec<Name>,
    pub(crate) optimise: bool,
    options: String,
    source: Source,
}

enum Source {
    /// After preprocessing.
    Text(Vec<u8>),
    SpirV {
        module: Vec<u8>,
        constants: Vec<(u32, u64)>,
    },
}

/// A unit as a program binary holds it. The order of the variants and their fields is part of the format.
#[derive(Serialize, Deserialize)]
pub(crate) enum StoredUnit<'a> {
    /// The text needs no header and no macro.
    OpenClC {
        options: &'a str,
        text: &'a [u8],
    },
    SpirV {
        options: &'a str,
        module: &'a [u8],
        constants: Vec<(u32, u64)>,
    },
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
    /// The bytes that reading a SPIR-V module takes for each of its own, before any IR is made.
    pub const SPIRV_GROWTH: usize = 16;

    /// Compiles OpenCL C. The text that comes with the unit is its warnings.
    pub fn compile(source: &[u8], options: &str, headers: &[Header<'_>]) -> Result<(Unit, String), BuildError> {
        Unit::of_c(options, false, |parsed| cranecl_c::compile(source, parsed, headers))
    }

    /// The same, but faster, for a unit that no other will be linked with.
    pub fn compile_alone(source: &[u8], options: &str) -> Result<(Unit, String), BuildError> {
        Unit::of_c(options, true, |parsed| cranecl_c::compile(source, parsed, &[]))
    }

    /// Translates SPIR-V, given the bits of some of its specialisation constants by id.
    pub fn translate(module: &[u8], constants: &[(u32, u64)], options: &str) -> Result<Unit, BuildError> {
        let parsed = Options::parse(options).map_err(BuildError::Options)?;
        let translate = || {
            cranecl_room::require(module.len() * Unit::SPIRV_GROWTH);
            cranecl_spirv::translate(module, constants, parsed.uniform_groups)
        };
        let translated = guarded(translate).flatten().map_err(BuildError::Source)?;
        Ok(Unit {
            module: Arc::new(translated.module),
            imports: translated.imports,
            optimise: parsed.optimise,
            options: options.to_owned(),
            source: Source::SpirV { module: module.to_vec(), constants: constants.to_vec() },
        })
    }

    pub(crate) fn restore(stored: &StoredUnit<'_>, is_alone: bool) -> Result<Unit, BuildError> {
        match stored {
            StoredUnit::SpirV { options, module, constants } => Unit::translate(module, constants, options),
            StoredUnit::OpenClC { options, text } => {
                // A warning that a later release has learnt must not fail an old binary's `-Werror`.
                let quiet = format!("{options} -w");
                let (unit, _) = Unit::of_c(&quiet, is_alone, |parsed| cranecl_c::compile_preprocessed(text, parsed))?;
                Ok(Unit { options: options.to_string(), source: Source::Text(text.to_vec()), ..unit })
            }
        }
    }

    pub(crate) fn store(&self) -> StoredUnit<'_> {
        let options = &self.options;
        let (Source::Text(bytes) | Source::SpirV { module: bytes, .. }) = &self.source;
        // The caller goes on to encode it.
        cranecl_room::require(3 * bytes.len());
        match &self.source {
            Source::Text(text) => StoredUnit::OpenClC { options, text },
            Source::SpirV { module, constants } => StoredUnit::SpirV { options, module, constants: constants.clone() },
        }
    }

    fn of_c(
        options: &str,
        is_alone: bool,
        compile: impl FnOnce(&Options) -> Result<Compiled, String>,
    ) -> Result<(Unit, String), BuildError> {
        let mut parsed = Options::parse(options).map_err(BuildError::Options)?;
        parsed.is_whole_program = is_alone;
        parsed.wants_sites |= keeps_sites();
        let compiled = guarded(|| compile(&parsed)).flatten().map_err(BuildError::Source)?;
        let unit = Unit {
            module: Arc::new(compiled.module),
            imports: compiled.imports,
            optimise: parsed.optimise,
            options: options.to_owned(),
            source: Source::Text(compiled.source.into_text()),
        };
        Ok((unit, compiled.log))
    }
}
