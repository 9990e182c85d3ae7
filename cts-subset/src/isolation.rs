//! Running a test's body in processes of its own, for settings that a driver reads only once.

use std::path::Path;
use std::process::Command;

use crate::library::{DRIVER_VARIABLE, driver};

/// Set in a child to the settings that it was started for.
const CHILD_VARIABLE: &str = "CTS_SUBSET_CHILD";

/// Runs `body` in a new process with these environment variables, and returns what that printed.
///
/// The child runs the calling test again from its start, and exits after `body`. It passes over calls with other
/// variables, which return nothing there. So call this from the test's own thread, before any costly work.
pub fn in_subprocess(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<String> {
    const FINISHED: &str = "the test's body has finished";
    let settings = format!("{variables:?}");
    if let Ok(wanted) = std::env::var(CHILD_VARIABLE) {
        if wanted == settings {
            body();
            eprintln!("{FINISHED}");
            std::process::exit(0);
        }
        return None;
    }
    let test = std::thread::current().name().expect("a test's thread has its name").to_owned();
    let output = emulated(&std::env::current_exe().expect("the test has a path"))
        .args([&test, "--exact", "--nocapture", "--include-ignored"])
        .envs(variables.iter().copied())
        .env(CHILD_VARIABLE, &settings)
        .env(DRIVER_VARIABLE, driver())
        .output()
        .expect("the test starts again");
    let (printed, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(
        output.status.success() && errors.contains(FINISHED),
        "with {settings}: {}\n{printed}{errors}",
        output.status
    );
    Some(printed.into_owned() + &errors)
}

/// Whether [`in_subprocess`] has started this process.
pub fn is_subprocess() -> bool {
    std::env::var_os(CHILD_VARIABLE).is_some()
}

/// A command for one of the workspace's programs. `CTS_SUBSET_EMULATOR` gives the words that must come before it, if any.
pub fn emulated(program: &Path) -> Command {
    let emulator = std::env::var("CTS_SUBSET_EMULATOR").unwrap_or_default();
    let mut words = emulator.split_whitespace().map(Path::new).chain([program]);
    let mut command = Command::new(words.next().unwrap_or(program));
    command.args(words);
    command
}

/// Runs `body` once at each `CRANECL_ISA` level, as [`in_subprocess`] does. Levels above the CPU's repeat its best. If
/// the variable is set already, that is the only level.
pub fn at_each_isa(body: impl Fn()) {
    let chosen = std::env::var("CRANECL_ISA");
    for level in chosen.as_deref().map_or(vec!["scalar", "sse2", "avx2", "avx512"], |level| vec![level]) {
        in_subprocess(&[("CRANECL_ISA", level)], &body);
    }
}
