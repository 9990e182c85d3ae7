//! Finds the driver's library that belongs to this command.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cranecl_cts_subset::library;

pub const FILE_NAME: &str = "libcranecl.so";
/// Its folder among Python's packages.
pub const IN_WHEEL: &str = "pyopencl/.libs";

/// Its absolute path. Packages put it beside the command, under `lib`, or among Python's packages.
pub fn find() -> Result<PathBuf> {
    let command = std::env::current_exe().context("can't find this command's own file")?;
    let folder = command.parent().unwrap_or(Path::new("/"));
    let pythons = std::fs::read_dir(folder.join("../lib")).into_iter().flatten().flatten();
    let wheels = pythons.map(|python| python.path().join("site-packages").join(IN_WHEEL));
    let places = [folder.to_owned(), folder.join("../lib/cranecl")].into_iter().chain(wheels);
    match places.map(|place| place.join(FILE_NAME)).find(|path| path.exists()) {
        Some(path) => Ok(path.canonicalize()?),
        None => build(),
    }
}

/// `cargo install` installs only commands, but keeps the source, from which the library can be built.
fn build() -> Result<PathBuf> {
    ensure!(library::workspace().exists(), "{FILE_NAME} is not beside this command, and its source is gone");
    eprintln!("cranecl: {FILE_NAME} is not beside this command, so Cargo builds it or brings it up to date");
    library::build_driver().map_err(anyhow::Error::msg)
}
