//! The `cranecl` command. Each subcommand has a file.

mod compile;
mod doctor;
mod driver;
mod example;
mod install;
mod run;
mod vendors;

use std::process::ExitCode;

use clap::Parser;

/// An OpenCL driver for the CPU.
#[derive(Parser)]
#[command(name = "cranecl", version)]
enum Command {
    Run(run::Arguments),
    Compile(compile::Arguments),
    Example(example::Arguments),
    /// Registers the driver, so that all OpenCL programs see it beside any others.
    Install(install::Arguments),
    /// Removes what `install` has put in place.
    Uninstall(install::Arguments),
    /// Runs a test kernel, and says whether applications see the driver, or why not.
    Doctor,
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(arguments) => run::run(arguments),
        Command::Install(arguments) => install::install(arguments),
        Command::Uninstall(arguments) => install::uninstall(arguments),
        Command::Doctor => doctor::run(),
        Command::Compile(arguments) => compile::run(arguments),
        Command::Example(arguments) => example::run(arguments),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("cranecl: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
