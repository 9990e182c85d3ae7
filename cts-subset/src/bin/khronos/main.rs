//! Runs a built Khronos conformance suite, each sub-test in its own process, and reports what differs from the
//! results in `cts-subset/khronos`.

mod outcome;
mod suite;
mod table;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use outcome::Status;
use suite::Suite;
use table::Table;

/// Runs a built Khronos OpenCL conformance suite, and reports what differs from the recorded results.
#[derive(Parser)]
struct Arguments {
    /// The suite's build folder, which has `test_conformance` in it.
    folder: PathBuf,
    /// The suites to run, as `khronos/suites.txt` names them. All, if none is given.
    suites: Vec<String>,
    /// Run only the sub-tests whose names contain one of these.
    #[arg(long, value_delimiter = ',', value_name = "TEXT")]
    only: Vec<String>,
    /// Run only the sub-tests that are not recorded as passing.
    #[arg(long)]
    unpassed: bool,
    /// Keep the results of an earlier run, and run only the rest.
    #[arg(long)]
    resume: bool,
    /// Write the results to the checked-in table.
    #[arg(long)]
    record: bool,
    /// The limit for each sub-test.
    #[arg(long, default_value_t = 300, value_name = "SECONDS")]
    timeout: u64,
    /// Where logs and the results so far are kept.
    #[arg(long, default_value = "target/khronos", value_name = "FOLDER")]
    logs: PathBuf,
    /// More options for the suites' programs.
    #[arg(last = true)]
    options: Vec<String>,
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let mut regressions = 0;
    for suite in Suite::select(&arguments.folder, &arguments.suites)? {
        regressions += run(&suite, &arguments)?;
    }
    Ok(if regressions == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Returns how many sub-tests did worse than is recorded.
fn run(suite: &Suite, arguments: &Arguments) -> Result<usize> {
    let file = format!("{}.tsv", suite.name);
    let logs = arguments.logs.join(suite.name);
    fs::create_dir_all(&logs)?;
    let mut recorded = Table::open(Path::new(env!("CARGO_MANIFEST_DIR")).join("khronos").join(&file))?;
    let mut progress = Table::open(arguments.logs.join(&file))?;
    if !arguments.resume {
        progress.outcomes.clear();
    }
    let mut tests = suite.tests()?;
    tests.retain(|test| arguments.only.is_empty() || arguments.only.iter().any(|part| test.contains(part)));
    tests.retain(|test| !arguments.unpassed || recorded.status(test) != Some(Status::Pass));

    let (mut regressions, suite_started) = (0, suite::processor_seconds());
    for (index, test) in tests.iter().enumerate() {
        let (log, started) = (logs.join(format!("{test}.log")), Instant::now());
        if progress.status(test).is_none() {
            let outcome = suite.run(test, &arguments.options, &log, Duration::from_secs(arguments.timeout))?;
            progress.set(test, outcome)?;
        }
        let (outcome, before) = (&progress.outcomes[test], recorded.status(test));
        let seconds = started.elapsed().as_secs_f32();
        eprintln!("[{}/{}] {} {test}: {} in {seconds:.1} s", index + 1, tests.len(), suite.name, outcome.status);
        if outcome.status != before.unwrap_or(Status::Pass) {
            let before = before.map_or("not recorded".to_owned(), |status| format!("recorded as {status}"));
            println!("{} {test}: {} ({before}) {}", suite.name, outcome.status, outcome.reason);
        }
        regressions += usize::from(outcome.status > before.unwrap_or(Status::Skip));
        if arguments.record {
            recorded.set(test, outcome.clone())?;
        }
    }
    let count = |status| (status, tests.iter().filter(|test| progress.status(test) == Some(status)).count());
    let counts = Status::ALL.map(count).into_iter().filter(|(_, count)| *count > 0);
    let counts: Vec<String> = counts.map(|(status, count)| format!("{count} {status}")).collect();
    let seconds = suite::processor_seconds() - suite_started;
    println!("{}: {} in {seconds:.0} core-seconds; logs in {}", suite.name, counts.join(", "), logs.display());
    Ok(regressions)
}
