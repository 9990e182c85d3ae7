//! One of the Khronos suite's programs: listing and running its sub-tests.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cranecl_cts_subset::library::{driver, loader_variables};
use wait_timeout::ChildExt;

use crate::outcome::Outcome;

const SUITES: &str = include_str!("../../../khronos/suites.txt");

#[derive(Clone)]
pub struct Suite {
    pub name: &'static str,
    program: PathBuf,
    options: Vec<&'static str>,
    /// Starts of sub-tests' names: if any is given, only those run.
    chosen: Vec<&'static str>,
    omitted: Vec<&'static str>,
    variables: Vec<(&'static str, &'static str)>,
}

impl Suite {
    /// The suites with these names, or all if there is none.
    pub fn select(folder: &Path, names: &[String]) -> Result<Vec<Suite>> {
        let folder = std::path::absolute(folder)?.join("test_conformance");
        let parse = |line: &'static str| {
            let mut words = line.split_whitespace();
            let (name, program) = (words.next()?, folder.join(words.next()?));
            let variables = words.clone().filter_map(|word| word.split_once('=')).collect();
            let [chosen, omitted] =
                ['+', '!'].map(|sign| words.clone().filter_map(|it| it.strip_prefix(sign)).collect());
            let options = words.filter(|word| !word.contains(['=', '+', '!'])).collect();
            Some(Suite { name, program, options, chosen, omitted, variables })
        };
        let all: Vec<Suite> = SUITES.lines().filter(|line| !line.starts_with('#')).filter_map(parse).collect();
        let find = |name: &String| match all.iter().find(|suite| suite.name == name) {
            Some(suite) => Ok(suite.clone()),
            None => bail!("`{name}` is not one of {}", all.iter().map(|it| it.name).collect::<Vec<_>>().join(", ")),
        };
        if names.is_empty() { Ok(all) } else { names.iter().map(find).collect() }
    }

    pub fn tests(&self) -> Result<Vec<String>> {
        if self.chosen == [self.name] {
            return Ok(vec![self.name.to_owned()]);
        }
        let output = self.command().arg("--list").output();
        let output = output.with_context(|| format!("can't start {}", self.program.display()))?;
        let listing = String::from_utf8_lossy(&output.stdout);
        let names = listing.lines().filter_map(|line| line.strip_prefix('\t')).filter(|name| !name.contains(' '));
        let is_among = |name: &str, starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let names = names
            .filter(|name| (self.chosen.is_empty() || is_among(name, &self.chosen)) && !is_among(name, &self.omitted));
        let names: Vec<String> = names.map(str::to_owned).collect();
        if names.is_empty() {
            bail!("{} lists no sub-test:\n{listing}", self.program.display());
        }
        Ok(names)
    }

    pub fn run(&self, test: &str, options: &[String], log: &Path, limit: Duration) -> Result<Outcome> {
        let file = File::create(log)?;
        let mut command = self.command();
        // Some programs take options only after a test's name. One whose only test has its own name takes no name.
        command
            .args((test != self.name).then_some(test))
            .args(&self.options)
            .args(options)
            .stdout(file.try_clone()?)
            .stderr(file);
        let mut child = command.spawn()?;
        let exit = child.wait_timeout(limit)?;
        if exit.is_none() {
            child.kill()?;
            child.wait()?;
        }
        Ok(Outcome::judge(test, exit, &String::from_utf8_lossy(&fs::read(log)?)))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("--wimpy").envs(loader_variables(driver())).stdin(Stdio::null());
        // The caller's own values prevail. Huge pages spare the programs most of their page faults.
        let defaults = self.variables.iter().copied().chain([("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")]);
        command.envs(defaults.filter(|(name, _)| std::env::var_os(name).is_none()));
        // Some find their files from there.
        command.current_dir(self.program.parent().unwrap_or(Path::new(".")));
        command
    }
}

/// The time that the programs have used so far, which unlike the clock's does not depend on the machine's load.
pub fn processor_seconds() -> f64 {
    // SAFETY: zeros are a valid `rusage`, and the call only writes to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}
