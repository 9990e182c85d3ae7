//! Times host operations on this workspace's driver and on others. Each group has a process for each driver and round.

mod features;
mod transfers;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use cranecl_cts_subset::Session;
use cranecl_cts_subset::library::{DRIVER_VARIABLE, driver};

/// Prints each operation's time in microseconds, and the faster peer's time divided by CraneCL's.
#[derive(Parser)]
struct Arguments {
    /// The other drivers' libraries.
    peers: Vec<PathBuf>,
    /// The groups to run, in place of all.
    #[arg(long, value_delimiter = ',')]
    only: Vec<Group>,
    /// The median of so many runs counts.
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    #[arg(long, hide = true)]
    worker: Option<Group>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Group {
    Small,
    Medium,
    Large,
    Enqueue,
    Pipes,
    Replay,
}

fn main() {
    let arguments = Arguments::parse();
    if let Some(group) = arguments.worker {
        return work(group);
    }
    let drivers: Vec<&Path> = [driver()].into_iter().chain(arguments.peers.iter().map(PathBuf::as_path)).collect();
    let names = drivers.iter().map(|path| format!("{:>16}", path.file_name().unwrap_or_default().display()));
    println!("{:32}{}{:>8}", "", names.collect::<String>(), "ratio");
    for &group in if arguments.only.is_empty() { Group::value_variants() } else { &arguments.only } {
        compare(group, &drivers, arguments.rounds);
    }
}

fn compare(group: Group, drivers: &[&Path], rounds: usize) {
    let (mut rows, mut times) = (Vec::new(), HashMap::<(String, usize), Vec<f64>>::new());
    for (column, driver) in drivers.iter().enumerate().cycle().take(rounds * drivers.len()) {
        let mut worker = Command::new(std::env::current_exe().expect("the program has a path"));
        worker.args(["--worker", &format!("{group:?}").to_lowercase()]).env(DRIVER_VARIABLE, driver);
        let output = worker.output().expect("the program starts again");
        if !output.status.success() {
            eprintln!("{group:?} fails on {}: {}", driver.display(), String::from_utf8_lossy(&output.stderr));
        }
        for (row, time) in String::from_utf8_lossy(&output.stdout).lines().filter_map(|line| line.split_once('\t')) {
            rows.extend((!rows.iter().any(|known| known == row)).then(|| row.to_owned()));
            times.entry((row.to_owned(), column)).or_default().extend(time.parse::<f64>());
        }
    }
    for row in rows {
        let medians: Vec<_> =
            (0..drivers.len()).map(|column| times.remove(&(row.clone(), column)).map(median)).collect();
        let ratio =
            medians[1..].iter().flatten().copied().reduce(f64::min).zip(medians[0]).map(|(peer, own)| peer / own);
        let show = |value: Option<f64>| value.map_or("-".to_owned(), |value| format!("{value:.2}"));
        let cells: String = medians.into_iter().map(|time| format!("{:>16}", show(time))).collect();
        println!("{row:32}{cells}{:>8}", show(ratio));
    }
}

fn work(group: Group) {
    let mut session = Session::new();
    session.queue = session.queue_with(0);
    match group {
        Group::Small => transfers::run(&session, "4 KiB", 32),
        Group::Medium => transfers::run(&session, "1 MiB", 512),
        Group::Large => transfers::run(&session, "64 MiB", 4096),
        Group::Enqueue => features::enqueue(&session),
        Group::Pipes => features::pipes(&session),
        Group::Replay => features::replay(&session),
    }
}

/// Reports the median time from the start of `operation` until the queue is finished, after warming up for as long.
fn measure(session: &Session, row: &str, mut operation: impl FnMut()) {
    let mut once = || {
        let started = Instant::now();
        operation();
        session.finish();
        started.elapsed().as_secs_f64() * 1e6
    };
    let mut samples = || {
        let started = Instant::now();
        let wants_more = |&count: &usize| count < 4 || (count < 5000 && started.elapsed() < Duration::from_millis(150));
        (0..).take_while(wants_more).map(|_| once()).collect()
    };
    let [_warming, timed] = [samples(), samples()];
    println!("{row}\t{}", median(timed));
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
