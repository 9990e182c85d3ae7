//! Random kernels, each with the one right result.
//!
//! `invent` makes a program that is probably well defined. `evaluate` runs it, sharing no code with the driver, and
//! refuses whatever the language leaves open: a race, an overflow, a divergent barrier, a NaN's bits. Refused statements
//! are deleted until it passes. For the same reason `shrink` may make any change: the evaluator has the last word.

mod arithmetic;
mod evaluate;
mod invent;
mod memory;
mod print;
mod program;
mod shrink;

use fastrand::Rng;

use self::program::Program;
use crate::{Case, Failure, Workers};

/// Longer results are written as hashes.
const LONGEST_LIST: usize = 128;

pub struct Finding {
    pub failure: Failure,
    /// A file test that fails in this way.
    pub text: String,
}

/// Runs the kernel of this seed under so many of the settings, which take turns, and shrinks it if it fails on our
/// driver.
pub fn check(seed: u64, workers: &mut Workers, turns: usize) -> Result<(), Finding> {
    let (program, case) = generate(seed);
    let (text, count) = (case.text(0), workers.settings().count());
    let turns = turns.min(count);
    let mut chosen: Vec<usize> = (0..turns).map(|turn| (seed as usize % count * turns + turn) % count).collect();
    if !program.suits_peers() {
        chosen.retain(|&worker| workers.settings().nth(worker).is_some_and(|(setting, _)| setting.peer.is_none()));
    }
    let Some(failure) = chosen.into_iter().find_map(|worker| workers.run_on(worker, &text).err()) else {
        return Ok(());
    };
    let is_hang = failure.message.starts_with("hang");
    // A peer takes minutes over it.
    let is_peer = workers.settings().nth(failure.worker).is_some_and(|(setting, _)| setting.peer.is_some());
    let fails = |case: &Case| workers.run_on(failure.worker, &case.text(0)).is_err_and(|new| new.is_like(&failure));
    let case = if is_hang || is_peer { case } else { shrink::shrink(program, case, fails) };
    // With whole lists, the message names the wrong elements.
    let detailed = if is_hang { None } else { workers.run_on(failure.worker, &case.text(usize::MAX)).err() };
    Err(Finding { failure: detailed.unwrap_or(failure), text: case.text(LONGEST_LIST) })
}

/// The kernel of this seed, as a file test.
pub fn show(seed: u64) -> String {
    generate(seed).1.text(LONGEST_LIST)
}

fn generate(seed: u64) -> (Program, Case) {
    let mut random = Rng::with_seed(seed);
    loop {
        let mut program = invent::program(&mut random);
        if let Some(mut case) = repair(&mut program) {
            let mut overlapping = program.clone();
            if invent::overlap_buffers(&mut overlapping, &mut random)
                && let Ok(valid) = evaluate::case(&overlapping)
            {
                (program, case) = (overlapping, valid);
            }
            return (program, case);
        }
    }
}

fn repair(program: &mut Program) -> Option<Case> {
    for _ in 0..12 {
        match evaluate::case(program) {
            Ok(case) => return Some(case),
            Err(undefined) => program.delete(undefined.statement?),
        }
    }
    None
}
