//! Compiles source to SPIR-V, as users of that route do.

use std::io::Write;
use std::process::{Command, Stdio};

/// If it is set, to `-O0` or `-O2`, [`Session::build`](crate::Session::build) hands the driver what clang makes.
pub const LEVEL_VARIABLE: &str = "CTS_SUBSET_SPIRV";

const CLANG: &str = "clang-15";
const TRANSLATOR: &str = "llvm-spirv-15";

pub fn is_installed() -> bool {
    [CLANG, TRANSLATOR].iter().all(|tool| Command::new(tool).arg("--version").output().is_ok())
}

/// The error is a tool's message: the translator lacks much that LLVM's optimiser makes.
pub fn spirv(source: &[u8], options: &str) -> Result<Vec<u8>, String> {
    let mut clang = Command::new(CLANG);
    clang.args(["-c", "-w", "-target", "spir64", "-emit-llvm", "-x", "cl", "-", "-o", "-"]);
    let bitcode = filter(clang.args(options.split_whitespace()), source)?;
    filter(
        Command::new(TRANSLATOR).args(["--spirv-max-version=1.4", "--spirv-ext=+SPV_KHR_linkonce_odr", "-", "-o", "-"]),
        &bitcode,
    )
}

fn filter(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, String> {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("{command:?} does not start: {error}"));
    // Both tools read all their input before they write. One that refuses its options reads none, and says so.
    let _ = child.stdin.take().expect("it is piped").write_all(input);
    let output = child.wait_with_output().expect("the tool ends");
    if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}
