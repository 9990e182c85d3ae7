//! A suite's results in a file. Each line has a sub-test, its status and the reason for that, between tabs.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::outcome::{Outcome, Status};

pub struct Table {
    path: PathBuf,
    pub outcomes: BTreeMap<String, Outcome>,
}

impl Table {
    /// A missing file is an empty table.
    pub fn open(path: PathBuf) -> Result<Table> {
        let text = if path.exists() { fs::read_to_string(&path)? } else { String::new() };
        let parse = |line: &str| {
            let mut fields = line.split('\t');
            let (test, status) = (fields.next()?, fields.next()?);
            let status = Status::ALL.into_iter().find(|known| known.to_string() == status)?;
            Some((test.to_owned(), Outcome { status, reason: fields.collect() }))
        };
        let outcomes = text.lines().map(|line| parse(line).with_context(|| format!("{}: {line}", path.display())));
        Ok(Table { outcomes: outcomes.collect::<Result<_>>()?, path })
    }

    pub fn status(&self, test: &str) -> Option<Status> {
        self.outcomes.get(test).map(|outcome| outcome.status)
    }

    /// Also writes the file, so that an interrupted run loses nothing.
    pub fn set(&mut self, test: &str, outcome: Outcome) -> Result<()> {
        self.outcomes.insert(test.to_owned(), outcome);
        let line = |(test, outcome): (&String, &Outcome)| {
            format!("{test}\t{}\t{}", outcome.status, outcome.reason).trim_end().to_owned() + "\n"
        };
        Ok(fs::write(&self.path, self.outcomes.iter().map(line).collect::<String>())?)
    }
}
