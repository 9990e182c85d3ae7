//! The `cranecl` command. Each subcommand has a file.

mod driver;
mod example;
mod run;

use std::process::ExitCode;

use clap::Parser;

/// An OpenCL driver for the CPU.
#[derive(Parser)]
#[command(name = "cranecl", version)]
enum Command {
    Run(run::Arguments),
    Example(example::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(arguments) => run::run(arguments),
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
