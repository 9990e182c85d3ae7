//! What became of a sub-test, judged from its exit status and its log.

use std::fmt;
use std::process::ExitStatus;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Pass,
    Skip,
    Timeout,
    Fail,
    Crash,
}

impl Status {
    pub const ALL: [Status; 5] = [Status::Pass, Status::Skip, Status::Timeout, Status::Fail, Status::Crash];
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone)]
pub struct Outcome {
    pub status: Status,
    /// One line. Empty for a pass.
    pub reason: String,
}

impl Outcome {
    /// There is no exit status if time ran out.
    pub fn judge(test: &str, exit: Option<ExitStatus>, log: &str) -> Outcome {
        let Some(exit) = exit else { return Outcome::new(Status::Timeout, "") };
        let own_part = log.split_once(&format!("\n{test}...")).map_or(log, |(_, rest)| rest);
        let (own_part, has_passed) = match own_part.rsplit_once(&format!("{test} passed")) {
            Some((before, _)) => (before, true),
            None => (own_part, false),
        };
        let lines: Vec<&str> = own_part.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let find = |lines: &[&str], words: &[&str]| {
            let found = lines.iter().find(|line| words.iter().any(|word| line.to_lowercase().contains(word)));
            found.map(|line| line.to_string())
        };
        let skip_words = ["skip", "not supported", "unsupported", "not support"];
        match exit.code() {
            None => Outcome::new(Status::Crash, &exit.to_string()),
            Some(1..) => Outcome::new(Status::Fail, &find(&lines, &["error", "fail"]).unwrap_or_default()),
            _ if !has_passed => {
                let reason = find(&lines, &skip_words).unwrap_or_default();
                Outcome::new(Status::Skip, &reason.replace(&format!("{test} test not supported"), "does not apply"))
            }
            // Some sub-tests say that they skip, and then report success.
            _ => match find(if lines.len() <= 2 { &lines } else { &[] }, &skip_words) {
                Some(reason) => Outcome::new(Status::Skip, &reason),
                None => Outcome::new(Status::Pass, ""),
            },
        }
    }

    fn new(status: Status, reason: &str) -> Outcome {
        // The place in the suite's source, which follows many messages, depends on where it was built.
        let words = reason.split_whitespace().take_while(|word| !word.trim_start_matches('(').starts_with('/'));
        Outcome { status, reason: words.take(24).collect::<Vec<_>>().join(" ") }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[test]
    fn logs_are_judged() {
        let judge = |raw, log: &str| Outcome::judge("t", Some(ExitStatus::from_raw(raw)), log).status;
        assert_eq!(judge(0, "device\nt...\nt passed\nPASSED test.\n"), Status::Pass);
        assert_eq!(judge(0, "device\nt...\nNo fp16. Skipping test.\nt passed\n"), Status::Skip);
        assert_eq!(judge(0, "device\nt...\nt test not supported\nPASSED test.\n"), Status::Skip);
        assert_eq!(judge(1 << 8, "device\nt...\nt FAILED\n"), Status::Fail);
        assert_eq!(judge(libc::SIGSEGV, "device\nt...\n"), Status::Crash);
        assert_eq!(Outcome::judge("t", None, "").status, Status::Timeout);
    }
}
