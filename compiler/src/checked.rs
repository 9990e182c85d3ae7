//! Checked mode, in which a kernel's checked form runs in its place.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cranecl_check::{Addition, Checked, Extent, Findings};
use cranecl_ir::{Definition, Kernel, Resolver};
use cranecl_workgroup::Survey;

use crate::block::Block;
use crate::variant::Toolchain;
use crate::variants::Variants;
use crate::{Argument, Launch, LaunchError, NdRange};

static IS_ON: AtomicBool = AtomicBool::new(false);

/// Makes every kernel that is built from now on check itself: see [`Launch::take_report`].
pub fn check_kernels() {
    crate::keep_sites();
    IS_ON.store(true, Relaxed);
}

#[inline]
pub fn checks_kernels() -> bool {
    IS_ON.load(Relaxed)
}

pub(crate) struct CheckedKernel {
    checked: Arc<Checked>,
    variants: Variants,
}

/// A program's names, with a kernel's standing for its checked form.
struct Substitute<'a>(&'a Checked, &'a dyn Resolver);

impl Resolver for Substitute<'_> {
    fn resolve(&self, name: &str) -> Option<Definition<'_>> {
        if name == &*self.0.kernel.name { Some(Definition::Function(&self.0.function)) } else { self.1.resolve(name) }
    }
}

impl CheckedKernel {
    /// The error is a line for the build log.
    pub fn new(kernel: &Kernel, survey: &Survey, tools: &Toolchain) -> Result<CheckedKernel, String> {
        let checked = Checked::new(kernel, &survey.function, &*tools.names);
        let survey = Survey::new(&checked.kernel, &Substitute(&checked, &*tools.names), tools.target)?;
        Ok(CheckedKernel { checked: Arc::new(checked), variants: Variants::new(survey) })
    }

    pub fn prepare(
        &self,
        tools: &Toolchain,
        range: &NdRange,
        arguments: &[Argument<'_>],
        threads: usize,
    ) -> Result<Launch, LaunchError> {
        let extent = |argument: &Argument<'_>| match *argument {
            Argument::Memory { address, size: None, .. } => Extent::of_pointer(address),
            Argument::Memory { address, size, is_read_only } => Extent { address, size, before: 0, is_read_only },
            Argument::Local(size) => Extent { size: Some(size), ..Extent::default() },
            Argument::Bytes(_) | Argument::Image(_) => Extent::default(),
        };
        let findings =
            Findings::new(self.checked.clone(), arguments.iter().map(extent).collect(), range.offset, range.local);
        let additions = findings.additions();
        let added = additions.iter().map(|addition| match addition {
            Addition::Number(bytes) => Argument::Bytes(bytes),
            Addition::Local(size) => Argument::Local(*size),
        });
        let arguments: Vec<Argument<'_>> = arguments.iter().copied().chain(added).collect();
        let block = Block::new(&self.checked.kernel, &self.variants.survey, range, &arguments);
        let mut launch = self.variants.launch(tools, block, threads)?;
        launch.findings = Some(findings);
        Ok(launch)
    }
}
