//! The optimisation report: what a variant does with each line of the source, and why, in the programmer's terms.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use cranecl_ir::{Isa, Site};

use crate::{Draft, LaneChoice, Request, Tuning, draft, emit};

pub(crate) type Notes = RefCell<Vec<(Arc<Site>, Finding)>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Finding {
    Load(Layout),
    Store(Layout),
    Guess,
    Gather,
    Scatter,
    /// It has a cause if it diverges.
    Branch {
        is_loop: bool,
        cause: Option<Cause>,
    },
    Serial,
    /// So many of a loop's rounds run together.
    Rounds(u8),
}

/// Where the work-items in a vector's lanes access memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Layout {
    Shared,
    Contiguous,
    /// In bytes.
    Strided(i64),
    Patterned,
    Irregular(Cause),
}

/// Why work-items differ. The later ones say more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    Id,
    Arithmetic,
    Product,
    Flow,
    /// With the line that reads it.
    Memory(Option<u32>),
}

impl Draft<'_> {
    /// Lines of text. Those about the source need a kernel that was compiled with its sites.
    pub fn report(&self) -> Result<String, String> {
        let lanes: u32 = self.plan.lanes.into_iter().map(u32::from).product();
        let segments = self.stages.segments.iter().zip(&self.plan.parts).filter(|(segment, _)| !segment.is_idle);
        let parts: Vec<u32> = segments.map(|(_, parts)| parts.iter().copied().map(u32::from).product()).collect();
        let axes: Vec<String> = (0..3).filter(|&axis| self.plan.lanes[axis] > 1).map(|it| it.to_string()).collect();
        let mut text = match lanes {
            1 => format!("  lanes: 1, since {}\n", self.why_scalar()),
            _ => format!("  lanes: {lanes}, along dimension {}\n", axes.join(" and ")),
        };
        text += &format!("  vectors in flight: {}\n", parts.iter().max().unwrap_or(&1));
        text += &format!("  barrier regions: {}\n", parts.len());
        text += &format!("  values saved across barriers, for each work-item: {}\n", self.stages.saved.len());
        if lanes > 1 || !self.plan.spread_loops.is_empty() {
            return Ok(text + &self.lines()?);
        }
        let tuning = Tuning { lanes: LaneChoice::Vector, ..self.kernel.request.tuning };
        let lines = draft(&Request { tuning, ..*self.kernel.request }, |with_lanes| with_lanes.lines())?;
        Ok(if lines.is_empty() { text } else { text + "  With lanes, this is what would happen:\n" + &lines })
    }

    fn why_scalar(&self) -> &'static str {
        let Request { survey, target, tuning, .. } = self.kernel.request;
        match () {
            _ if target.isa == Isa::Scalar => "the instruction-set level is `scalar`",
            _ if *tuning == Tuning::PLAIN => "the program is built without optimisation",
            _ if !self.plan.spread_loops.is_empty() => "it looks faster to put loops' rounds into the lanes",
            _ if survey.may_spin => "a work-item may wait for another, which lanes in lockstep would never get past",
            _ => "lanes look no faster for this kernel and these sizes",
        }
    }

    fn lines(&self) -> Result<String, String> {
        let notes = Notes::default();
        emit::emit(self.kernel, self.stages, &self.plan, Some(&notes))?;
        let mut lines: BTreeMap<_, BTreeSet<(u32, Finding)>> = BTreeMap::new();
        for (site, finding) in notes.into_inner() {
            let line = (site.file.name.clone(), site.line, site.line_text.clone());
            lines.entry(line).or_default().insert((site.column, finding));
        }
        let mut text = String::new();
        for ((file, line, source), mut findings) in lines {
            // Code is emitted several times, and what diverges once diverges.
            for (column, finding) in findings.clone() {
                if let Finding::Branch { is_loop, cause: Some(_) } = finding {
                    findings.remove(&(column, Finding::Branch { is_loop, cause: None }));
                }
            }
            text += &format!("  {file}:{line}: {}\n", source.trim());
            text.extend(findings.into_iter().map(|(column, finding)| format!("      column {column}: {finding}\n")));
        }
        Ok(text)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Finding::Load(layout) => write!(f, "load, {layout}"),
            Finding::Store(layout) => write!(f, "store, {layout}"),
            Finding::Guess => f.write_str("each vector is first tested for evenly spaced addresses, which are cheap"),
            Finding::Gather => f.write_str("gathered: each lane is read by itself"),
            Finding::Scatter => f.write_str("scattered: each lane is written by itself"),
            Finding::Rounds(lanes) => write!(f, "loop, vectorised: {lanes} of its rounds run at a time"),
            Finding::Serial => f.write_str("runs for one work-item at a time"),
            Finding::Branch { is_loop: false, cause: None } => {
                f.write_str("branch, uniform: all lanes go the same way")
            }
            Finding::Branch { is_loop: true, cause: None } => f.write_str("loop, uniform: all lanes leave together"),
            Finding::Branch { is_loop: false, cause: Some(cause) } => {
                write!(f, "branch, diverges: both sides may run, since the condition depends on {cause}")
            }
            Finding::Branch { is_loop: true, cause: Some(cause) } => {
                write!(f, "loop, diverges: it runs until the last lane leaves, since the condition depends on {cause}")
            }
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Layout::Shared => f.write_str("uniform: all lanes use one address"),
            Layout::Contiguous => f.write_str("contiguous"),
            Layout::Strided(bytes) => write!(f, "strided: neighbouring work-items are {bytes} bytes apart"),
            Layout::Patterned => f.write_str("strided: the lanes lie at fixed but uneven distances"),
            Layout::Irregular(cause) => write!(f, "irregular: the address depends on {cause}"),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Cause::Id => f.write_str("the work-item's id"),
            Cause::Arithmetic => f.write_str("a function of the work-item's id that is not linear"),
            Cause::Product => f.write_str("the work-item's id times a value that is not known when compiling"),
            Cause::Flow => f.write_str("a variable that a loop or a branch sets for each work-item"),
            Cause::Memory(Some(line)) => write!(f, "data that line {line} reads from memory"),
            Cause::Memory(None) => f.write_str("data from memory"),
        }
    }
}
