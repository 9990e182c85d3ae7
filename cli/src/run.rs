//! `cranecl run`: starts a program with variables that make loaders show only this driver.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::{Context, Result};
use cranecl_cts_subset::library::{LOADER, has_loader, loader_variables};

use crate::vendors::{ICD_NAME, icd_text, replace};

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
    command.args(arguments);
    let folder = prepare_folder(&driver);
    match &folder {
        Ok(folder) => command.env("OCL_ICD_VENDORS", folder).env_remove("OCL_ICD_FILENAMES"),
        // Newer loaders heed both of these, and list the driver twice.
        Err(_) => command.envs(loader_variables(&driver)),
    };
    if !has_loader() {
        let folder = folder.context("there is no ICD loader, and no folder in which to stand in for one")?;
        let others: Vec<PathBuf> = env::var_os("LD_LIBRARY_PATH").iter().flat_map(env::split_paths).collect();
        command.env("LD_LIBRARY_PATH", env::join_paths([vec![folder], others].concat())?);
    }
    Err(command.exec()).with_context(|| format!("can't run {}", program.display()))
}

/// A folder with the driver's `.icd` file, where it also goes by the loader's names. It exports the same functions.
fn prepare_folder(driver: &Path) -> Result<PathBuf> {
    let key = BuildHasherDefault::<DefaultHasher>::default().hash_one(driver);
    let folder = dirs::cache_dir().context("there is no home folder")?.join(format!("cranecl/loader-{key:016x}"));
    let fill = || {
        replace(&folder.join(ICD_NAME), &icd_text(driver))?;
        [LOADER, "libOpenCL.so"].into_iter().try_for_each(|name| match symlink(driver, folder.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            outcome => outcome,
        })
    };
    fill().with_context(|| format!("can't write to {}", folder.display()))?;
    Ok(folder)
}
