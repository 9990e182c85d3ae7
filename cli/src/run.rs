//! `cranecl run`: starts a program with variables that make loaders show only this driver.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result};
use cranecl_cts_subset::library::{LOADER, has_loader, loader_variables};

/// Runs an OpenCL program with CraneCL as its only driver. Nothing need be installed, not even an ICD loader.
#[derive(clap::Args)]
pub struct Arguments {
    /// The program to run.
    program: OsString,
    /// Its arguments.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(Arguments { program, arguments }: Arguments) -> Result<()> {
    let driver = crate::driver::find()?;
    let mut command = Command::new(&program);
    command.args(arguments).envs(loader_variables(&driver));
    if !has_loader() {
        let others: Vec<PathBuf> = env::var_os("LD_LIBRARY_PATH").iter().flat_map(env::split_paths).collect();
        command.env("LD_LIBRARY_PATH", env::join_paths([vec![pose_as_loader(&driver)?], others].concat())?);
    }
    Err(command.exec()).with_context(|| format!("can't run {}", program.display()))
}

/// A folder in which the driver goes by the loader's names. It exports the same functions.
fn pose_as_loader(driver: &Path) -> Result<PathBuf> {
    let cache =
        dirs::cache_dir().context("there is no ICD loader, and no cache folder in which to stand in for one")?;
    let key = BuildHasherDefault::<DefaultHasher>::default().hash_one(driver);
    let folder = cache.join(format!("cranecl/loader-{key:016x}"));
    fs::create_dir_all(&folder).with_context(|| format!("can't create {}", folder.display()))?;
    for name in [LOADER, "libOpenCL.so"] {
        match std::os::unix::fs::symlink(driver, folder.join(name)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                return Err(error).with_context(|| format!("can't write to {}", folder.display()));
            }
            _ => {}
        }
    }
    Ok(folder)
}
