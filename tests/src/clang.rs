//! Compiles a case to SPIR-V, as users of that route do.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::Case;

/// None, with a line on standard error, if the tools cannot: the translator lacks much that LLVM's optimiser makes.
pub fn spirv(case: &Case, level: &str) -> Option<Vec<u8>> {
    let mut clang = Command::new("clang-15");
    clang.args(["-c", "-w", "-target", "spir64", "-emit-llvm", "-x", "cl", "-", "-o", "-", level]);
    let bitcode = filter(clang.args(case.options.split_whitespace()), case.source.as_bytes())?;
    filter(Command::new("llvm-spirv-15").args(["--spirv-max-version=1.4", "-", "-o", "-"]), &bitcode)
}

fn filter(command: &mut Command, input: &[u8]) -> Option<Vec<u8>> {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("{command:?} does not start: {error}"));
    // Both tools read all their input before they write.
    child.stdin.take().expect("it is piped").write_all(input).expect("the tool reads its input");
    let output = child.wait_with_output().expect("the tool ends");
    if !output.status.success() {
        eprintln!("skipped: {}", String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default());
    }
    output.status.success().then_some(output.stdout)
}
