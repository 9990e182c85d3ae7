//! `cranecl doctor`: follows the way of an application to the driver, and says where it ends.

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use anyhow::{Result, ensure};
use cranecl_cts_subset::library::{self, LOADER};
use cranecl_cts_subset::sys::cl_icd::{clGetPlatformIDs_t, clGetPlatformInfo_t};
use cranecl_cts_subset::sys::{CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_PLATFORM_NAME};
use cranecl_cts_subset::{Session, query_text};
use libloading::Library;

use crate::vendors::{SYSTEM_VENDORS, icd_files, library_in};

pub fn run() -> Result<()> {
    let driver = crate::driver::find()?;
    if let Err(reason) = open(&driver) {
        anyhow::bail!("{} can't be loaded: {reason}", driver.display());
    }
    report("ok", test_kernel(&driver)?);
    if driver.parent().is_some_and(|folder| folder.ends_with(crate::driver::IN_WHEEL)) {
        report("note", "PyOpenCL in this environment has its own loader, which finds the driver there".to_owned());
    }
    let is_registered = check_registrations();
    let loader = open(Path::new(LOADER)).map_err(|_| {
        anyhow::anyhow!("there is no ICD loader ({LOADER}); install one, such as ocl-icd, or use `cranecl run`")
    })?;
    let platforms = platform_names(loader)?;
    report("note", format!("the loader shows these platforms: {platforms:?}"));
    let advice = if is_registered { "see the problems above" } else { "run `cranecl install`, or use `cranecl run`" };
    ensure!(platforms.iter().any(|name| name == "CraneCL"), "applications don't see CraneCL: {advice}");
    report("ok", "applications see CraneCL".to_owned());
    Ok(())
}

fn report(verdict: &str, text: String) {
    println!("{verdict:<8}{text}");
}

fn test_kernel(driver: &Path) -> Result<String> {
    library::use_directly(driver);
    let session = Session::new();
    let program = session.build("kernel void k(global int *v) { v[get_global_id(0)] *= 3; }", "")?;
    let buffer = session.buffer(&Vec::from_iter(0..100_000i32));
    session.launch(&program.kernel("k")?, &[100_000], None, &[&buffer])?;
    ensure!(session.read::<i32>(&buffer).into_iter().eq((0..300_000).step_by(3)), "a test kernel's result is wrong");
    let [name, version] = [CL_DEVICE_NAME, CL_DEVICE_VERSION].map(|name| session.device_text(name));
    Ok(format!("a test kernel runs on {name}, with {version} from {}", driver.display()))
}

/// Looks at the `.icd` files that loaders read, and returns whether one is ours, even if hidden or stale.
fn check_registrations() -> bool {
    let is_ours = |icd: &PathBuf| library_in(icd).is_ok_and(|library| library.ends_with(crate::driver::FILE_NAME));
    let system = icd_files(Path::new(SYSTEM_VENDORS));
    let set = |name: &'static str| Some((name, PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?)));
    let (files, is_hidden) = match set("OCL_ICD_VENDORS").or_else(|| set("OPENCL_VENDOR_PATH")) {
        None => (system, false),
        Some((name, value)) => {
            let is_icd = value.extension().is_some_and(|extension| extension == "icd");
            let files = if is_icd { vec![Path::new(SYSTEM_VENDORS).join(&value)] } else { icd_files(&value) };
            let hides = !files.iter().any(is_ours) && !value.ends_with(crate::driver::FILE_NAME);
            let verdict = if hides { "problem" } else { "note" };
            report(verdict, format!("{name} makes loaders use {} in place of {SYSTEM_VENDORS}", value.display()));
            (files, hides && system.iter().any(is_ours))
        }
    };
    for icd in &files {
        let library = library_in(icd).map_err(|error| error.to_string());
        match library.and_then(|library| open(&library).map(|_| library)) {
            Ok(library) => report("ok", format!("{} names {}", icd.display(), library.display())),
            Err(reason) => report("problem", format!("{} is stale: {reason}", icd.display())),
        }
    }
    is_hidden || files.iter().any(is_ours)
}

/// The library stays loaded, since few drivers survive being closed.
fn open(path: &Path) -> Result<&'static Library, String> {
    // SAFETY: loaders and drivers are made to be loaded at run time.
    let library = unsafe { Library::new(path) };
    let library = library.map_err(|error| error.source().map_or_else(|| error.to_string(), ToString::to_string))?;
    Ok(Box::leak(Box::new(library)))
}

fn platform_names(loader: &Library) -> Result<Vec<String>> {
    let (mut platforms, mut count) = ([null_mut(); 64], 0);
    // SAFETY: the types are those of the functions, and the places are as large as they are said to be.
    unsafe {
        let list = *loader.get::<clGetPlatformIDs_t>("clGetPlatformIDs")?;
        let ask = *loader.get::<clGetPlatformInfo_t>("clGetPlatformInfo")?;
        let Some((list, ask)) = list.zip(ask) else { return Ok(Vec::new()) };
        list(platforms.len() as u32, platforms.as_mut_ptr(), &mut count);
        let name = |&platform| query_text(|size, value, needed| ask(platform, CL_PLATFORM_NAME, size, value, needed));
        Ok(platforms.iter().take(count as usize).map(name).collect::<Result<_, _>>()?)
    }
}
