//! The library whose `cl*` functions this process calls: an ICD loader, or a driver itself.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use libloading::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;

/// Names the driver to test, in place of this workspace's.
pub const DRIVER_VARIABLE: &str = "CTS_SUBSET_DRIVER";

/// The name of the ICD loader.
pub const LOADER: &str = "libOpenCL.so.1";

static LIBRARY: OnceLock<Library> = OnceLock::new();

/// Calls an OpenCL function by name, as in `cl!(clFinish(queue))`. It is as unsafe as the function.
#[macro_export]
macro_rules! cl {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        static FUNCTION: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        $crate::library::function(&FUNCTION, stringify!($name), |table| table.$name)($($argument),*)
    }};
}

/// The driver to test. Unless [`DRIVER_VARIABLE`] names one, it is this workspace's release build, brought up to date.
pub fn driver() -> &'static Path {
    static DRIVER: OnceLock<PathBuf> = OnceLock::new();
    DRIVER.get_or_init(|| match std::env::var_os(DRIVER_VARIABLE) {
        Some(path) => std::path::absolute(path).expect("the variable is a path"),
        None => build_driver().unwrap_or_else(|reason| panic!("{reason}")),
    })
}

/// The source that this program was built from.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate is in a workspace")
}

/// Has Cargo build the [workspace]'s driver, and gives the library's path.
pub fn build_driver() -> Result<PathBuf, String> {
    let workspace = workspace();
    // Programs lie in a profile's folder or just below it, and the profiles' folders in the one with this tag.
    let program = std::env::current_exe().expect("the program has a path");
    let target = program.ancestors().find(|folder| folder.join("CACHEDIR.TAG").exists());
    let target = target.map_or_else(|| workspace.join("target"), Path::to_path_buf);
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--quiet", "--lib", "--target-dir"]).arg(&target).current_dir(workspace);
    // Build scripts watch some of what Cargo has told this process about its package, and would run again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    let output = cargo.output().map_err(|error| format!("can't start Cargo: {error}"))?;
    if !output.status.success() {
        return Err(format!("the driver does not build:\n{}", String::from_utf8_lossy(&output.stderr)));
    }
    Ok(target.join("release/libcranecl.so"))
}

/// The environment in which a loader shows only this driver.
pub fn loader_variables(driver: &Path) -> [(&'static str, &Path); 2] {
    // Debian's loader takes a library in the first. Khronos's finds no folder there, and takes it in the second.
    [("OCL_ICD_VENDORS", driver), ("OCL_ICD_FILENAMES", driver)]
}

pub fn has_loader() -> bool {
    // SAFETY: a loader does nothing before its first call.
    unsafe { Library::new(LOADER) }.is_ok()
}

/// Makes all calls go straight to this library, with no loader. It must come before the first call.
pub fn use_directly(path: &Path) {
    assert!(LIBRARY.set(open(path)).is_ok(), "a library is in use already");
}

/// The system's loader, showing only the [driver] to test; or that driver itself, if there is no loader.
fn loader() -> Library {
    for (name, value) in loader_variables(driver()) {
        // SAFETY: each thread's first OpenCL call waits for this function, and no other C code reads the environment.
        unsafe { std::env::set_var(name, value) };
    }
    open(if has_loader() { Path::new(LOADER) } else { driver() })
}

fn open(path: &Path) -> Library {
    // SAFETY: OpenCL libraries are made to be loaded at run time.
    unsafe { Library::new(path) }.unwrap_or_else(|error| panic!("can't load {}: {error:?}", path.display()))
}

/// What [`cl!`] is made of. `slot` only tells the function's type.
#[doc(hidden)]
pub fn function<F: Copy>(cache: &OnceLock<usize>, name: &str, _slot: fn(&cl_icd_dispatch) -> Option<F>) -> F {
    let address = cache.get_or_init(|| {
        // SAFETY: only the address is taken.
        let symbol = unsafe { LIBRARY.get_or_init(loader).get::<*const ()>(name) };
        symbol.unwrap_or_else(|error| panic!("there is no {name}: {error}")).expose_provenance()
    });
    // SAFETY: `F` is the type of the function of that name, and the library is never closed.
    unsafe { std::mem::transmute_copy(&std::ptr::with_exposed_provenance::<()>(*address)) }
}
