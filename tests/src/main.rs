//! Runs file tests and generated kernels by hand.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{fs, io};

use clap::{Parser, Subcommand};
use cranecl_tests::{Setting, Workers, generator, serve};

#[derive(Parser)]
#[command(about = "Runs kernels on the driver, and compares their results with the right ones")]
struct Arguments {
    /// Use only these settings: `default`, `opt-disable`, `avx2`, `avx2-random` and so on, `spirv-O0`, `spirv-O2`
    #[arg(long, global = true, value_delimiter = ',')]
    only: Vec<String>,
    /// Use this other driver's library, beside the settings that `--only` names
    #[arg(long, global = true)]
    peer: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run file tests
    Files { paths: Vec<PathBuf> },
    /// Run generated kernels, and save each that fails as a shrunk file test
    Generate {
        /// The first kernel's seed
        #[arg(long, default_value_t = 0)]
        seed: u64,
        #[arg(long, default_value_t = 1000)]
        count: u64,
        /// Give each kernel only so many of the settings, which take turns
        #[arg(long)]
        rotate: Option<usize>,
        /// Start no kernel after so many seconds
        #[arg(long)]
        seconds: Option<u64>,
        /// Stop after so many have failed
        #[arg(long, default_value_t = 5)]
        failures: usize,
        #[arg(long, default_value = "target/findings")]
        folder: PathBuf,
    },
    /// Print a generated kernel as a file test
    Show { seed: u64 },
    #[command(hide = true)]
    Worker,
}

fn main() -> io::Result<ExitCode> {
    let Arguments { only, peer, command } = Arguments::parse();
    let mut settings = Setting::all();
    if !only.is_empty() || peer.is_some() {
        settings.extend(Setting::through_spirv());
        settings.retain(|setting| only.contains(&setting.name));
    }
    settings.extend(peer.map(Setting::on_peer));
    if settings.is_empty() {
        return Err(io::Error::other("this CPU has no such setting"));
    }
    let mut workers = Workers::new(&std::env::current_exe()?, settings);
    let mut failed = 0;
    match command {
        Command::Worker => serve()?,
        Command::Show { seed } => print!("{}", generator::show(seed)),
        Command::Files { paths } => {
            for path in paths {
                for failure in workers.run(&fs::read_to_string(&path)?) {
                    println!("{} {failure}", path.display());
                    failed += 1;
                }
            }
        }
        Command::Generate { seed, count, rotate, seconds, failures, folder } => {
            let (start, limit) = (Instant::now(), seconds.map_or(Duration::MAX, Duration::from_secs));
            let mut done = 0;
            while done < count && failed < failures && start.elapsed() < limit {
                if let Err(finding) = generator::check(seed + done, &mut workers, rotate.unwrap_or(usize::MAX)) {
                    let path = folder.join(format!("{}.cl", seed + done));
                    fs::create_dir_all(&folder)?;
                    fs::write(&path, finding.text)?;
                    println!("{} {}", path.display(), finding.failure);
                    failed += 1;
                }
                done += 1;
            }
            println!("{failed} of {done} kernels failed, in {:.0?}", start.elapsed());
            workers.settings().for_each(|(setting, passed)| println!("{passed:>8} passed at {}", setting.name));
        }
    }
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
