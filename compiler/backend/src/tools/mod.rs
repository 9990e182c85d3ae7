//! Tells debuggers and profilers about compiled code.

mod dwarf;
mod gdb;
mod perf;

use std::hash::BuildHasher;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cranecl_ir::{Site, SourceFile};
use cranelift_codegen::ir::SourceLoc;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use gdb::Registration;
pub use perf::{is_recording_for_perf, record_for_perf};

use crate::code::{Emitted, FramePlace};

/// What the lowering has collected of the source.
#[derive(Default)]
pub struct Sites {
    /// A Cranelift instruction's location is a place in this list.
    pub all: Vec<Arc<Site>>,
    /// For each cell of the frame, the mark that puts a variable's address there.
    pub variables: Vec<Arc<Site>>,
}

/// A function in its place in memory.
struct Description<'a> {
    name: &'a str,
    code: &'a [u8],
    /// Runs of instructions from one site, by address. They leave no gap.
    rows: Vec<(Range<u64>, &'a Arc<Site>)>,
    paths: FxHashMap<*const SourceFile, PathBuf>,
    variables: &'a [Arc<Site>],
    cells: Option<FramePlace>,
}

/// `code` is the executable copy of what was emitted. Nothing fails: a tool that cannot be told sees bare addresses.
pub fn announce(name: &str, code: &[u8], emitted: &Emitted, sites: &Sites) -> Option<Registration> {
    let is_debugged = !sites.variables.is_empty();
    if !is_debugged && !is_recording_for_perf() {
        return None;
    }
    let code = &code[..emitted.instruction_bytes];
    let rows = rows(code, &emitted.locations, sites);
    let mut paths = FxHashMap::default();
    for site in rows.iter().flat_map(|(_, site)| std::iter::successors(Some(*site), |site| site.caller.as_ref())) {
        paths.entry(Arc::as_ptr(&site.file)).or_insert_with(|| saved(&site.file).unwrap_or((*site.file.name).into()));
    }
    let description = Description { name, code, rows, paths, variables: &sites.variables, cells: emitted.cells };
    perf::record(&description);
    is_debugged.then(|| dwarf::object_file(&description)).flatten().map(Registration::new)
}

impl Description<'_> {
    fn address(&self) -> u64 {
        self.code.as_ptr() as u64
    }

    fn path(&self, site: &Site) -> &[u8] {
        self.paths[&Arc::as_ptr(&site.file)].as_os_str().as_encoded_bytes()
    }
}

/// Code without a location counts as part of the code before it.
fn rows<'a>(code: &[u8], locations: &[(u32, SourceLoc)], sites: &'a Sites) -> Vec<(Range<u64>, &'a Arc<Site>)> {
    let Range { start, end } = code.as_ptr_range();
    let mut rows: Vec<(Range<u64>, &Arc<Site>)> = Vec::new();
    for &(offset, location) in locations {
        let Some(site) = sites.all.get(location.bits() as usize) else { continue };
        // A step into a function then finds its parameters in place.
        let site = site.caller.as_ref().filter(|_| site.is_entry).unwrap_or(site);
        let address = start as u64 + u64::from(offset);
        rows.pop_if(|(range, _)| range.start == address);
        let from = rows.last_mut().map_or(start as u64, |(range, _)| {
            range.end = address;
            address
        });
        rows.push((from..end as u64, site));
    }
    rows
}

/// Copies source that came from memory to where a tool can read it.
fn saved(file: &SourceFile) -> Option<PathBuf> {
    if file.text.is_empty() {
        return None;
    }
    let root = perf::directory().map(Path::to_owned).or_else(|| Some(dirs::cache_dir()?.join("cranecl")))?;
    let folder = root.join(format!("sources/{:016x}", FxBuildHasher.hash_one(&file.text)));
    let path = folder.join(Path::new(&file.name.replace("<source>", "source.cl")).file_name()?);
    if !std::fs::read(&path).is_ok_and(|text| text == file.text) {
        std::os::unix::fs::DirBuilderExt::mode(&mut std::fs::DirBuilder::new(), 0o700)
            .recursive(true)
            .create(folder)
            .ok()?;
        std::fs::write(&path, &file.text).ok()?;
    }
    Some(path)
}
