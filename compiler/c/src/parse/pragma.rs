//! The pragmas that the preprocessor passes on. Those of other compilers are ignored.

use cranecl_builtins::EXTENSIONS;
use cranecl_ir::Unroll;

use super::Parser;
use crate::token::Token;

impl<'a> Parser<'a> {
    pub(super) fn pragma(&mut self, pragma: Token<'a>) {
        let is_separator = |character: char| character.is_whitespace() || "(),:".contains(character);
        let words: Vec<&str> = pragma.word.as_str().split(is_separator).filter(|word| !word.is_empty()).collect();
        match words[..] {
            ["unroll", "0" | "1"] | ["nounroll"] | ["clang", "loop", "unroll", "disable"] => {
                self.unroll = Unroll::Unwanted
            }
            ["unroll", ..] | ["clang", "loop", "unroll" | "unroll_count", _] => self.unroll = Unroll::Wanted,
            ["OPENCL" | "STDC", "FP_CONTRACT", state @ ("ON" | "OFF" | "DEFAULT")] => {
                self.check.contracts = state != "OFF"
            }
            ["clang", "fp", "contract", state] => self.check.contracts = state != "off",
            ["OPENCL", "EXTENSION", "cl_khr_fp64" | "all", state] => self.check.avoids_double = state == "disable",
            ["OPENCL", "EXTENSION", name, "enable"]
                if !EXTENSIONS.iter().any(|extension| extension.name == name) && !ALWAYS_ON.contains(&name) =>
            {
                self.session.warn(pragma.span, format!("the extension `{name}` is not supported"));
            }
            ["OPENCL", "FP_CONTRACT", ..] => self.session.warn(pragma.span, "expected `ON`, `OFF` or `DEFAULT`"),
            ["pack", "push", ref rest @ ..] => {
                self.pushed_packings.push(self.packing);
                self.packing = rest.last().and_then(|size| packing(size)).or(self.packing);
            }
            ["pack", "pop", ..] => self.packing = self.pushed_packings.pop().flatten(),
            ["pack", ref rest @ ..] => self.packing = rest.first().and_then(|size| packing(size)),
            _ => {}
        }
    }
}

/// Extensions of other drivers that programs enable out of habit, and whose effect the core language has.
const ALWAYS_ON: [&str; 5] =
    ["cl_amd_printf", "cl_intel_printf", "cl_arm_printf", "cl_amd_fp64", "cl_clang_storage_class_specifiers"];

fn packing(size: &str) -> Option<u32> {
    size.parse().ok().filter(|size: &u32| size.is_power_of_two())
}
