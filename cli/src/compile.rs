//! `cranecl compile`: shows what the compiler makes of a file's kernels for some launch, without running them.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Error, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cranecl_compiler::builtins::{ChannelOrder, ChannelType, ImageDescriptor, ImageFormat};
use cranecl_compiler::ir::{Isa, Kernel, Parameter, ParameterKind, Space, Target};
use cranecl_compiler::{Argument, Compilation, Linked, NdRange, Policy, Program, Stage, Tier, Unit};

/// Compiles OpenCL C or SPIR-V for a launch, and prints its kernels' code at some stage.
#[derive(clap::Args)]
pub struct Arguments {
    /// The source, or a SPIR-V module if its name ends in `.spv`.
    file: PathBuf,
    /// The stage to print. Those before `cranelift` are the compiler's own IR.
    #[arg(long, default_value = "assembly", value_parser = stage_parser())]
    stage: Stage,
    /// Print an optimisation report in place of code: the lanes, and what becomes of each line of the source.
    #[arg(long, conflicts_with = "stage")]
    report: bool,
    /// Only this kernel.
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The build options, as for `clBuildProgram`.
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    options: String,
    /// The launch's global size, such as 1024,768.
    #[arg(long, value_delimiter = ',', default_value = "1048576", value_parser = clap::value_parser!(u32).range(1..))]
    global: Vec<u32>,
    /// Its local size, in place of the one that the driver would choose.
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=8192))]
    local: Vec<u32>,
    /// An integer argument's value, a local argument's bytes, or a sampler's flags. Integers are otherwise 1024.
    #[arg(long = "argument", value_name = "NAME=VALUE", value_parser = parse_setting)]
    settings: Vec<(String, i64)>,
    /// The instruction-set level, which need not be this CPU's: scalar, sse2, avx2 or avx512.
    #[arg(long)]
    isa: Option<Isa>,
    /// The effort: quick or full.
    #[arg(long, default_value = "full")]
    tier: Tier,
}

/// An observer is a plain function, so this is how it learns what to print.
static STAGE: OnceLock<Stage> = OnceLock::new();

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { file, options, .. } = &arguments;
    let source = std::fs::read(file).with_context(|| format!("can't read {}", file.display()))?;
    if arguments.report {
        cranecl_compiler::keep_sites();
    }
    let built = match file.extension().is_some_and(|extension| extension == "spv") {
        true => Unit::translate(&source, &[], options).map(|unit| (unit, String::new())),
        false => Unit::compile_alone(&source, options),
    };
    let (unit, warnings) = built.map_err(|error| Error::msg(format!("the build has failed\n{}", error.log())))?;
    eprint!("{warnings}");

    STAGE.get_or_init(|| arguments.stage);
    let policy =
        Policy { tier: arguments.tier, observer: Some(if arguments.report { report } else { print }), cache: None };
    let target = Target { isa: arguments.isa.unwrap_or_else(Isa::of_host) };
    let program = Linked::new(&[Arc::new(unit)]).map_err(Error::msg)?.program(target, policy).map_err(Error::msg)?;
    let is_wanted =
        |&index: &usize| arguments.kernel.as_deref().is_none_or(|name| *name == *program.kernels()[index].name);
    let wanted: Vec<usize> = (0..program.kernels().len()).filter(is_wanted).collect();
    ensure!(!wanted.is_empty(), "the file has no such kernel");
    for (name, _) in &arguments.settings {
        let mut parameters = wanted.iter().flat_map(|&index| &program.kernels()[index].parameters);
        ensure!(parameters.any(|parameter| parameter.name == *name), "no kernel has an argument `{name}`");
    }
    wanted.into_iter().try_for_each(|index| compile(&program, index, &arguments))
}

fn print(compilation: &Compilation) {
    // The reader may be gone, as behind `head`.
    let _ = writeln!(std::io::stdout(), "; {compilation}\n{}", compilation.text(*STAGE.wait()));
}

fn report(compilation: &Compilation) {
    let _ = writeln!(std::io::stdout(), "{}", compilation.report());
}

fn compile(program: &Program, index: usize, arguments: &Arguments) -> Result<()> {
    let (kernel, threads) = (&program.kernels()[index], std::thread::available_parallelism().map_or(1, usize::from));
    let global = three_sizes(&arguments.global)?.map(u64::from);
    let local = match (&arguments.local[..], kernel.required_group_size) {
        ([], required) => required.unwrap_or_else(|| program.suggest_local_size(index, global, threads)),
        (given, _) => three_sizes(given)?,
    };
    let range = NdRange { dimensions: arguments.global.len() as u8, offset: [0; 3], global, local };
    let image = ImageDescriptor::new(ImageFormat { order: ChannelOrder::Rgba, channel_type: ChannelType::Float }, &[]);
    let values = values(kernel, &arguments.settings);
    let launch_arguments: Vec<Argument<'_>> = (1..)
        .zip(&kernel.parameters)
        .zip(&values)
        .map(|((ordinal, parameter), bytes)| {
            match parameter.kind {
                ParameterKind::Pointer(Space::Local) => {
                    Argument::Local(setting(parameter, &arguments.settings).unwrap_or(4096) as u64)
                }
                // Nothing runs, so any addresses that keep the buffers apart will do.
                ParameterKind::Pointer(_) | ParameterKind::Pipe { .. } => {
                    Argument::Memory { address: ordinal << 32, size: Some(64 << 20), is_read_only: false }
                }
                ParameterKind::Image(..) => Argument::Image(image.as_bytes()),
                _ => Argument::Bytes(bytes),
            }
        })
        .collect();
    program.prepare(index, &range, &launch_arguments, threads).map(drop).map_err(|error| Error::msg(error.0))
}

/// The bytes of each argument that is passed by value.
fn values(kernel: &Kernel, settings: &[(String, i64)]) -> Vec<Vec<u8>> {
    let bytes = |parameter: &Parameter| {
        let word = |default| setting(parameter, settings).unwrap_or(default).to_le_bytes();
        match parameter.kind {
            ParameterKind::Scalars { ty, count, .. } => word(1024)[..ty.bytes() as usize].repeat(count.into()),
            ParameterKind::Aggregate { size, .. } => vec![0; size as usize],
            _ => word(0).to_vec(),
        }
    };
    kernel.parameters.iter().map(bytes).collect()
}

fn setting(parameter: &Parameter, settings: &[(String, i64)]) -> Option<i64> {
    settings.iter().rfind(|(name, _)| *name == parameter.name).map(|(_, value)| *value)
}

fn three_sizes(sizes: &[u32]) -> Result<[u32; 3]> {
    Ok(match *sizes {
        [x] => [x, 1, 1],
        [x, y] => [x, y, 1],
        [x, y, z] => [x, y, z],
        _ => bail!("a size has one, two or three dimensions"),
    })
}

fn parse_setting(text: &str) -> Result<(String, i64)> {
    let (name, value) = text.split_once('=').context("it has no `=`")?;
    Ok((name.to_owned(), value.parse()?))
}

fn stage_parser() -> impl TypedValueParser<Value = Stage> {
    let find = |name: String| Stage::ALL.into_iter().find(|stage| stage.name() == name).context("the stage is unknown");
    PossibleValuesParser::new(Stage::ALL.map(Stage::name)).try_map(find)
}
