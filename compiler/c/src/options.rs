//! The build options of `clBuildProgram` and `clCompileProgram`.

use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// As `__OPENCL_C_VERSION__` has it: 120 for OpenCL C 1.2.
    pub version: u16,
    /// Whether `-cl-std` chose the version.
    pub(crate) is_version_given: bool,
    /// False under `-cl-opt-disable` and `-g`.
    pub optimise: bool,
    pub kernel_arg_info: bool,
    pub debug_info: bool,
    /// Not a build option: whether instructions get their places in the source even without `-g`.
    pub wants_sites: bool,
    pub uniform_groups: bool,
    pub single_precision_constants: bool,
    pub fast_relaxed_math: bool,
    pub unsafe_math: bool,
    pub finite_math: bool,
    /// Not a build option: the caller's promise that no other unit will be linked with this one. Only what the kernels
    /// reach then becomes IR.
    pub is_whole_program: bool,
    pub(crate) warnings: Warnings,
    /// `-D` and `-U` in their order, as preprocessing directives.
    pub(crate) directives: String,
    pub(crate) include_paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Warnings {
    Shown,
    Hidden,
    Fatal,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            version: 120,
            is_version_given: false,
            optimise: true,
            kernel_arg_info: false,
            debug_info: false,
            wants_sites: false,
            uniform_groups: false,
            single_precision_constants: false,
            fast_relaxed_math: false,
            unsafe_math: false,
            finite_math: false,
            is_whole_program: false,
            warnings: Warnings::Shown,
            directives: String::new(),
            include_paths: Vec::new(),
        }
    }
}

impl Options {
    /// Reads an option string. The error is a line for the build log.
    pub fn parse(text: &str) -> Result<Options, String> {
        let mut options = Options::default();
        let mut words = split(text)?.into_iter();
        while let Some(word) = words.next() {
            match word.split_at_checked(2) {
                Some((flag @ ("-D" | "-U" | "-I"), attached)) => {
                    let value = if attached.is_empty() { words.next() } else { Some(attached.to_owned()) };
                    options.set_valued(flag, &value.ok_or_else(|| format!("error: `{flag}` needs an argument"))?);
                }
                // Intel's option for the name that a debugger finds the source under.
                Some(("-s", "")) => _ = words.next().ok_or("error: `-s` needs an argument")?,
                _ => options.set_flag(&word)?,
            }
        }
        Ok(options)
    }

    fn set_valued(&mut self, flag: &str, value: &str) {
        let line = value.replace(['\r', '\n'], " ");
        // The comment keeps a final backslash from joining two directives.
        match (flag, line.split_once('=')) {
            ("-D", Some((name, body))) => self.directives += &format!("#define {name} {body} /**/\n"),
            ("-D", None) => self.directives += &format!("#define {line} 1\n"),
            ("-U", _) => self.directives += &format!("#undef {line} /**/\n"),
            _ => self.include_paths.push(value.into()),
        }
    }

    fn set_flag(&mut self, word: &str) -> Result<(), String> {
        match word {
            "-cl-opt-disable" => self.optimise = false,
            "-cl-kernel-arg-info" => self.kernel_arg_info = true,
            "-g" => (self.debug_info, self.optimise) = (true, false),
            "-cl-uniform-work-group-size" => self.uniform_groups = true,
            "-cl-single-precision-constant" => self.single_precision_constants = true,
            "-cl-fast-relaxed-math" => {
                (self.fast_relaxed_math, self.unsafe_math, self.finite_math) = (true, true, true)
            }
            "-cl-unsafe-math-optimizations" => self.unsafe_math = true,
            "-cl-finite-math-only" => self.finite_math = true,
            "-w" => self.warnings = Warnings::Hidden,
            "-Werror" if self.warnings == Warnings::Shown => self.warnings = Warnings::Fatal,
            // Permissions that gain nothing here, and a request that is always met.
            "-cl-denorms-are-zero" | "-cl-strict-aliasing" | "-cl-no-subgroup-ifp" | "-cl-mad-enable" => {}
            "-cl-no-signed-zeros" | "-cl-fp32-correctly-rounded-divide-sqrt" => {}
            // Intel's requests for line tables, which change no result.
            "-profiling" | "-gline-tables-only" => {}
            _ if word.starts_with("-W") => {}
            _ => {
                let version = word.strip_prefix("-cl-std=").ok_or(format!("error: unknown build option `{word}`"))?;
                self.version = parse_version(version).ok_or(format!("error: unknown language version `{version}`"))?;
                self.is_version_given = true;
            }
        }
        Ok(())
    }
}

fn parse_version(name: &str) -> Option<u16> {
    Some(match name.to_ascii_uppercase().as_str() {
        "CL" | "CL1.0" => 100,
        "CL1.1" => 110,
        "CL1.2" => 120,
        "CL2.0" => 200,
        "CL3.0" => 300,
        "CL3.1" => 310,
        _ => return None,
    })
}

/// Splits at white space outside double quotes. Unlike in a shell, single quotes and most backslashes stay, since they
/// belong to the C code of a `-D`.
fn split(text: &str) -> Result<Vec<String>, String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut is_quoted = false;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' => {
                is_quoted = !is_quoted;
                word.get_or_insert_default();
            }
            '\\' => word.get_or_insert_default().push(characters.next_if(|c| matches!(c, '"' | ' ')).unwrap_or('\\')),
            _ if character.is_whitespace() && !is_quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    if is_quoted { Err("error: the build options have an unclosed quote".into()) } else { Ok(words) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_group_and_escapes_stay_literal() {
        let words = split(r#" -I"/a path"  -D X="1 + 2" -DY=\"ab\" -DC='\n' "#).unwrap();
        assert_eq!(words, ["-I/a path", "-D", "X=1 + 2", "-DY=\"ab\"", r"-DC='\n'"]);
    }

    #[test]
    fn bad_options_are_refused() {
        for text in ["-cl-std=CL9.9", "-D", "-frobnicate", "-I\"open", "é"] {
            assert!(Options::parse(text).is_err(), "{text}");
        }
    }
}
