//! `cranecl install` and `cranecl uninstall`. They touch only the files that a [`Place`] names.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io, path};

use anyhow::{Context, Result, bail};

use crate::driver::{self, FILE_NAME};
use crate::vendors::{ICD_NAME, SYSTEM_VENDORS, icd_files, icd_text, library_in, replace};

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Arguments {
    /// For this user alone, in place of the whole system. It needs no root, but sets a variable at login.
    #[arg(long)]
    user: bool,
    /// For an environment with a loader of its own, such as Conda's, in place of the whole system.
    #[arg(long, value_name = "FOLDER")]
    prefix: Option<PathBuf>,
}

struct Place {
    library: PathBuf,
    vendors: PathBuf,
    /// The file that points loaders to `vendors`, if they don't look there by themselves.
    login_setting: Option<PathBuf>,
}

impl Place {
    fn of(arguments: &Arguments) -> Result<Place> {
        let (folder, vendors, login_setting) = if arguments.user {
            let (data, config) = dirs::data_dir().zip(dirs::config_dir()).context("there is no home folder")?;
            (data.join("cranecl"), data.join("cranecl/vendors"), Some(config.join("environment.d/cranecl.conf")))
        } else if let Some(prefix) = &arguments.prefix {
            let prefix = path::absolute(prefix)?;
            (prefix.join("lib/cranecl"), prefix.join("etc/OpenCL/vendors"), None)
        } else {
            ("/usr/local/lib/cranecl".into(), SYSTEM_VENDORS.into(), None)
        };
        Ok(Place { library: folder.join(FILE_NAME), vendors, login_setting })
    }

    fn icd(&self) -> PathBuf {
        self.vendors.join(ICD_NAME)
    }

    /// The links to other drivers in a folder of our own, which would otherwise hide them.
    fn links(&self) -> impl Iterator<Item = PathBuf> {
        let is_link = |path: &PathBuf| fs::read_link(path).is_ok_and(|target| target.starts_with(SYSTEM_VENDORS));
        self.login_setting.iter().flat_map(|_| icd_files(&self.vendors)).filter(is_link)
    }
}

pub fn install(arguments: Arguments) -> Result<()> {
    let place = Place::of(&arguments)?;
    write(&place.library, &fs::read(driver::find()?)?)?;
    write(&place.icd(), &icd_text(&place.library))?;
    let Some(login_setting) = &place.login_setting else { return Ok(()) };

    place.links().try_for_each(fs::remove_file)?;
    for other in icd_files(Path::new(SYSTEM_VENDORS)) {
        let link = place.vendors.join(other.file_name().unwrap_or_default());
        if link != place.icd() {
            symlink(&other, &link).with_context(|| format!("can't create {}", link.display()))?;
            println!("linked {}, so that it stays visible", other.display());
        }
    }
    let folder = place.vendors.to_str().context("the home folder's name is not UTF-8")?;
    let setting = format!("OCL_ICD_VENDORS={}", shlex::try_quote(folder)?);
    write(login_setting, format!("{setting}\n").as_bytes())?;
    println!("Desktop sessions see the driver from the next login. For shells, add this to your profile:");
    println!("    export {setting}");
    Ok(())
}

pub fn uninstall(arguments: Arguments) -> Result<()> {
    let place = Place::of(&arguments)?;
    if let Some(other) = library_in(&place.icd()).ok().filter(|library| *library != place.library) {
        bail!("{} names {}, which `cranecl install` did not put there", place.icd().display(), other.display());
    }
    let files = [place.icd(), place.library.clone()].into_iter().chain(place.links());
    let files: Vec<PathBuf> =
        files.chain(place.login_setting.clone()).filter(|it| it.symlink_metadata().is_ok()).collect();
    if files.is_empty() {
        println!("nothing is installed in {}", place.vendors.display());
        return Ok(());
    }
    for file in files {
        fs::remove_file(&file).map_err(with_advice).with_context(|| format!("can't remove {}", file.display()))?;
        println!("removed {}", file.display());
    }
    // Folders go only if they are empty.
    if place.login_setting.is_some() {
        let _ = fs::remove_dir(&place.vendors);
        println!("If your profile sets OCL_ICD_VENDORS for CraneCL, remove that line.");
    }
    let _ = place.library.parent().map(fs::remove_dir);
    Ok(())
}

fn write(path: &Path, contents: &[u8]) -> Result<()> {
    replace(path, contents).map_err(with_advice).with_context(|| format!("can't write {}", path.display()))?;
    println!("wrote {}", path.display());
    Ok(())
}

fn with_advice(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::PermissionDenied => anyhow::anyhow!("permission is denied; run this as root, or with --user"),
        _ => error.into(),
    }
}
