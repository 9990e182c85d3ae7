//! Writes the `jitdump` file from which `perf inject --jit` gets each kernel's name, code and source lines.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use memmap2::{Mmap, MmapOptions};

use super::Description;
use super::dwarf::MACHINE;

const MAGIC: u32 = u32::from_be_bytes(*b"JiTD");
const HEADER_BYTES: u32 = 40;
const CODE_RECORD: u32 = 0;
const LINES_RECORD: u32 = 2;

static DIRECTORY: OnceLock<PathBuf> = OnceLock::new();
static DUMP: Mutex<Option<Dump>> = Mutex::new(None);

struct Dump {
    file: File,
    /// A child of `fork` starts a file of its own.
    process: u32,
    functions: u64,
    /// perf learns of the file by seeing it mapped as code.
    _marker: Mmap,
}

/// From now on, records all code in this directory, which is made if need be.
pub fn record_for_perf(directory: &Path) -> io::Result<()> {
    std::fs::create_dir_all(directory)?;
    let directory = directory.canonicalize()?;
    DIRECTORY.get_or_init(|| directory);
    Ok(())
}

pub fn is_recording_for_perf() -> bool {
    directory().is_some()
}

pub(super) fn directory() -> Option<&'static Path> {
    DIRECTORY.get().map(PathBuf::as_path)
}

pub(super) fn record(function: &Description) -> Option<()> {
    let (directory, process) = (directory()?, std::process::id());
    let mut dump = DUMP.lock().unwrap_or_else(PoisonError::into_inner);
    if dump.as_ref().is_none_or(|dump| dump.process != process) {
        *dump = Dump::create(directory, process).ok();
    }
    let dump = dump.as_mut()?;
    let (address, size) = (function.address(), function.code.len() as u64);

    let mut lines = [address, function.rows.len() as u64 + 1].map(u64::to_ne_bytes).concat();
    let starts = function.rows.iter().map(|(range, site)| (range.start, site));
    // perf takes the last entry as the end of the one before it.
    for (address, site) in starts.chain(function.rows.last().map(|(range, site)| (range.end, site))) {
        lines.extend(
            [&address.to_ne_bytes()[..], &site.line.to_ne_bytes(), &[0; 4], function.path(site), &[0]].concat(),
        );
    }
    if !function.rows.is_empty() {
        dump.append(LINES_RECORD, &lines).ok()?;
    }

    dump.functions += 1;
    let numbers = [address, address, size, dump.functions].map(u64::to_ne_bytes).concat();
    let ids = [process.to_ne_bytes(); 2].concat();
    dump.append(CODE_RECORD, &[&ids, &numbers, function.name.as_bytes(), &[0], function.code].concat()).ok()
}

impl Dump {
    fn create(directory: &Path, process: u32) -> io::Result<Dump> {
        let path = directory.join(format!("jit-{process}.dump"));
        let _ = std::fs::remove_file(&path);
        let mut file = File::options().read(true).write(true).create_new(true).mode(0o600).open(path)?;
        let words = [MAGIC, 1, HEADER_BYTES, MACHINE.into(), 0, process].map(u32::to_ne_bytes).concat();
        file.write_all(&[words, [now(), 0].map(u64::to_ne_bytes).concat()].concat())?;
        // SAFETY: nothing reads or runs the mapping.
        let _marker = unsafe { MmapOptions::new().map_exec(&file) }?;
        Ok(Dump { file, process, functions: 0, _marker })
    }

    fn append(&mut self, kind: u32, body: &[u8]) -> io::Result<()> {
        let size = 16 + body.len() as u32;
        self.file.write_all(&[&kind.to_ne_bytes()[..], &size.to_ne_bytes(), &now().to_ne_bytes(), body].concat())
    }
}

/// The clock of `perf record -k mono`.
fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
