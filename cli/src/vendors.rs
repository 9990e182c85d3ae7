//! The folders of `.icd` files that loaders read.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";
pub const ICD_NAME: &str = "cranecl.icd";

pub fn icd_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<PathBuf> = entries.filter(|path| path.extension().is_some_and(|it| it == "icd")).collect();
    files.sort();
    files
}

/// The library that an `.icd` file names.
pub fn library_in(icd: &Path) -> io::Result<PathBuf> {
    Ok(OsStr::from_bytes(fs::read(icd)?.trim_ascii()).into())
}

pub fn icd_text(library: &Path) -> Vec<u8> {
    [library.as_os_str().as_bytes(), b"\n"].concat()
}

/// Replaces a file in one step, so that programs that read it or have it mapped go on running.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.as_file().set_permissions(fs::Permissions::from_mode(0o644))?;
    file.persist(path).map(drop).map_err(io::Error::from)
}
