//! Every environment variable that the driver reads. They are read once, on first use.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;
use std::str::FromStr;

use cranecl_compiler::ir::Isa;
use cranecl_compiler::{Cache, Compilation, Policy, Stage, Tier};

use crate::Lazy;

pub struct Settings {
    /// `CRANECL_ISA`: the highest instruction-set level to use.
    pub isa: Option<Isa>,
    /// `CRANECL_THREADS`: the number of compute units.
    pub threads: Option<NonZeroU16>,
    /// `CRANECL_MEMORY_MIB`: a limit on the device's global memory.
    pub memory_mebibytes: Option<NonZeroU32>,
    /// `CRANECL_LOCAL_KIB`: the size of local memory.
    pub local_kibibytes: Option<u16>,
    /// `CRANECL_TRACE`: the file to write a trace to.
    pub trace: Option<PathBuf>,
    /// `CRANECL_TIER`: how much effort kernels get.
    tier: Tier,
    /// `CRANECL_DUMP`: a folder for the code of each variant that is compiled.
    dump: Option<PathBuf>,
    /// `CRANECL_REPORT`: whether to print an optimisation report for each variant.
    reports: bool,
    /// `CRANECL_CACHE_MIB`: the size of the disk cache, which is under `XDG_CACHE_HOME`.
    cache: Option<Cache>,
}

pub static SETTINGS: Lazy<Settings> = Lazy::new(|| {
    // `CRANECL_PERF`: the directory in which to describe compiled kernels for `perf`.
    if let Some(Err(reason)) = value("CRANECL_PERF").map(|path| cranecl_compiler::record_for_perf(path.as_ref())) {
        log(format_args!("CRANECL_PERF is ignored: {reason}"));
    }
    let reports = is_on("CRANECL_REPORT");
    if reports {
        cranecl_compiler::keep_sites();
    }
    // `CRANECL_CHECK`: whether kernels look for their own faults.
    if is_on("CRANECL_CHECK") {
        cranecl_compiler::check_kernels();
    }
    Settings {
        reports,
        isa: read("CRANECL_ISA"),
        threads: read("CRANECL_THREADS"),
        memory_mebibytes: read("CRANECL_MEMORY_MIB"),
        local_kibibytes: read("CRANECL_LOCAL_KIB"),
        tier: read("CRANECL_TIER").unwrap_or_default(),
        trace: value("CRANECL_TRACE").map(PathBuf::from),
        dump: value("CRANECL_DUMP").map(PathBuf::from),
        cache: cache(read("CRANECL_CACHE_MIB").unwrap_or(256)),
    }
});

/// `CRANECL_LOG`: whether to say on standard error why calls fail.
static LOGGING: Lazy<bool> = Lazy::new(|| is_on("CRANECL_LOG"));

fn cache(mebibytes: u32) -> Option<Cache> {
    let folder = dirs::cache_dir().filter(|_| mebibytes > 0)?.join("cranecl/code");
    Some(Cache { folder, limit: u64::from(mebibytes) << 20, build: crate::VERSION })
}

pub(crate) fn policy() -> Policy {
    let shows_code = SETTINGS.dump.is_some() || SETTINGS.reports;
    let cache = SETTINGS.cache.as_ref().filter(|_| !shows_code);
    Policy { cache, tier: SETTINGS.tier, observer: (*LOGGING || shows_code).then_some(report) }
}

fn report(compilation: &Compilation) {
    log(compilation);
    if SETTINGS.reports {
        print(compilation.report());
    }
    let Some(folder) = &SETTINGS.dump else { return };
    let _ = std::fs::create_dir_all(folder);
    for stage in Stage::ALL {
        let path = folder.join(format!("{}.{}", compilation.file_stem(), stage.name()));
        let _ =
            std::fs::write(&path, compilation.text(stage)).inspect_err(|error| log(format_args!("{path:?}: {error}")));
    }
}

/// Prints a message if the user asked for them.
pub fn log(message: impl Display) {
    if *LOGGING {
        print(message);
    }
}

/// Control characters, which may come from a program's text, are escaped.
fn print(message: impl Display) {
    let mut text = String::from("cranecl: ");
    for character in message.to_string().trim_end().chars() {
        match character {
            '\n' => text.push_str("\n    "),
            _ if character.is_control() && character != '\t' => text.extend(character.escape_default()),
            _ => text.push(character),
        }
    }
    text.push('\n');
    let _ = std::io::stderr().write_all(text.as_bytes());
}

fn read<T: FromStr<Err: Display>>(name: &str) -> Option<T> {
    value(name)?.to_string_lossy().parse().inspect_err(|reason| log(format_args!("{name} is ignored: {reason}"))).ok()
}

fn value(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn is_on(name: &str) -> bool {
    value(name).is_some_and(|value| value != "0")
}
