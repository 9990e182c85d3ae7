//! A linked program, and the code that its kernels have needed so far.

use std::sync::Arc;

use cranecl_ir::{Kernel, Target};
use cranecl_workgroup::Survey;
use once_cell::race::OnceBox;

use crate::block::Block;
use crate::cache::Shelf;
use crate::checked::{CheckedKernel, checks_kernels};
use crate::variant::Toolchain;
use crate::variants::Variants;
use crate::{Argument, Launch, LaunchError, Linked, NdRange, Policy, Tier, guarded};

pub struct Program {
    kernels: Vec<Kernel>,
    /// Threads race to fill these rather than wait, which a forked child could do for ever.
    variants: Vec<OnceBox<Variants>>,
    /// Empty, but in checked mode.
    checked: Vec<OnceBox<CheckedKernel>>,
    tools: Toolchain,
}

/// What the host may ask about a kernel's code.
#[derive(Clone, Copy, Debug)]
pub struct KernelFacts {
    /// For the variables that the kernel declares, without its arguments.
    pub local_bytes: u64,
    /// For each work-item.
    pub private_bytes: u64,
    pub sub_group_size: u32,
    pub preferred_group_multiple: u32,
}

impl Program {
    /// `names` defines all that the kernels reach.
    pub(crate) fn new(
        names: Arc<Linked>,
        kernels: Vec<Kernel>,
        target: Target,
        optimises: bool,
        policy: Policy,
    ) -> Program {
        let variants = kernels.iter().map(|_| OnceBox::new()).collect();
        let checked = kernels.iter().filter(|_| checks_kernels()).map(|_| OnceBox::new()).collect();
        let is_observed =
            !optimises || checks_kernels() || policy.tier == Tier::Random || cranecl_backend::is_recording_for_perf();
        let shelf = policy.cache.filter(|_| !is_observed).map(|cache| Shelf::new(cache, names.clone(), target));
        Program { kernels, variants, checked, tools: Toolchain { names, shelf, target, optimises, policy } }
    }

    /// Other methods name a kernel by its place here.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    #[inline]
    fn variants(&self, kernel: usize) -> Result<&Variants, LaunchError> {
        let survey = || guarded(|| Survey::new(&self.kernels[kernel], &*self.tools.names, self.tools.target)).flatten();
        // A failure is not kept, since it may be for want of memory.
        self.variants[kernel].get_or_try_init(|| Ok(Box::new(Variants::new(survey().map_err(LaunchError)?))))
    }

    /// Whether a kernel's first use still has to inline it, as [`Program::facts`] does.
    pub fn needs_survey(&self, kernel: usize) -> bool {
        self.variants[kernel].get().is_none()
    }

    pub fn facts(&self, kernel: usize) -> Result<KernelFacts, LaunchError> {
        let Survey { local_bytes, private_bytes, sub_group_size, .. } = self.variants(kernel)?.survey;
        let preferred_group_multiple = self.tools.target.vector_bytes() / 4;
        Ok(KernelFacts { local_bytes, private_bytes, sub_group_size, preferred_group_multiple })
    }

    /// A local size that divides `global` and runs well on so many threads.
    #[inline]
    pub fn suggest_local_size(&self, kernel: usize, global: [u64; 3], threads: usize) -> [u32; 3] {
        let can_tell = self.variants(kernel).is_ok_and(|it| it.survey.cooperates || it.survey.knows_groups);
        let items = global.into_iter().fold(1, u64::saturating_mul);
        let mut room = if can_tell { (items / threads as u64).clamp(16, 256) } else { 256 };
        global.map(|size| {
            let power = 1 << size.trailing_zeros().min(room.ilog2());
            let is_good = !can_tell || power >= room.min(16);
            let local =
                if is_good { power } else { (1..=room.min(size)).rfind(|&it| size.is_multiple_of(it)).unwrap_or(1) };
            room /= local;
            local as u32
        })
    }

    /// Finds or makes the code for a launch. It copies `Bytes` arguments, and the launch keeps the program's code and
    /// variables alive.
    #[inline]
    pub fn prepare(
        &self,
        kernel: usize,
        range: &NdRange,
        arguments: &[Argument<'_>],
        threads: usize,
    ) -> Result<Launch, LaunchError> {
        let variants = self.variants(kernel)?;
        if let Some(checked) = self.checked.get(kernel) {
            let make =
                || guarded(|| CheckedKernel::new(&self.kernels[kernel], &variants.survey, &self.tools)).flatten();
            let checked = checked.get_or_try_init(|| make().map(Box::new).map_err(LaunchError))?;
            return checked.prepare(&self.tools, range, arguments, threads);
        }
        variants.launch(&self.tools, Block::new(&self.kernels[kernel], &variants.survey, range, arguments), threads)
    }

    /// The same launch with the code that is best by now, for one that has waited behind others.
    pub fn renew(&self, kernel: usize, launch: &Launch, threads: usize) -> Option<Launch> {
        self.adaptive_variants(kernel)?.renew(&self.tools, launch, threads).ok()
    }

    /// Like [`Program::prepare`], but only if the code of an earlier launch of this kernel will do. It takes no lock.
    #[inline]
    pub fn prepare_like(
        &self,
        earlier: &Launch,
        kernel: usize,
        range: &NdRange,
        arguments: &[Argument<'_>],
    ) -> Option<Launch> {
        earlier.again(Block::new(&self.kernels[kernel], &self.adaptive_variants(kernel)?.survey, range, arguments))
    }

    fn adaptive_variants(&self, kernel: usize) -> Option<&Variants> {
        self.variants(kernel).ok().filter(|_| self.tools.policy.tier == Tier::Adaptive && self.checked.is_empty())
    }
}
