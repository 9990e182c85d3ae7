//! One run of a kernel: its sizes, its arguments and the code that suits them.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use cranecl_check::Findings;
use cranecl_workgroup::Tuning;

use crate::block::Block;
use crate::variant::Variant;

/// The work-items of a launch. Unused dimensions have offset 0 and size 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u8,
    pub offset: [u64; 3],
    /// No size is zero.
    pub global: [u64; 3],
    /// Need not divide the global size.
    pub local: [u32; 3],
}

/// The value of one of a kernel's parameters.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// A scalar, a vector, a struct or a sampler's flags.
    Bytes(&'a [u8]),
    /// A pointer to global or constant memory. `size` counts the bytes from there to the end of its object, if the
    /// pointer is known to be that object's start.
    Memory { address: u64, size: Option<u64>, is_read_only: bool },
    /// So many bytes of local memory.
    Local(u64),
    /// An image's descriptor, which must stay in place and unchanged until the launch ends.
    Image(&'a [u8]),
}

/// Why no code could be made for a launch.
#[derive(Clone, Debug)]
pub struct LaunchError(pub String);

/// Independent tasks that together are the launch. They may run in any order, on any threads.
pub struct Launch {
    first: Piece,
    /// The short groups at the range's ends.
    others: Vec<Piece>,
    /// In checked mode.
    pub(crate) findings: Option<Arc<Findings>>,
}

/// Groups of one size.
pub(crate) struct Piece {
    variant: Arc<Variant>,
    block: Block,
    tasks: u64,
}

impl Piece {
    #[inline]
    pub fn new(variant: Arc<Variant>, block: Block) -> Piece {
        Piece { tasks: variant.tasks.count(block.words()), variant, block }
    }

    fn scratch_bytes(&self) -> usize {
        self.block.scratch_offset() + (self.variant.scratch_bytes as usize).next_multiple_of(Launch::SCRATCH_ALIGN)
    }
}

impl Launch {
    /// Memory given to [`Launch::run`] starts at a multiple of this.
    pub const SCRATCH_ALIGN: usize = cranecl_ir::Access::PAGE as usize;

    #[inline]
    pub(crate) fn new(first: Piece, others: Vec<Piece>) -> Launch {
        Launch { first, others, findings: None }
    }

    /// There is at least one.
    pub(crate) fn of_pieces<E>(mut pieces: impl Iterator<Item = Result<Piece, E>>) -> Result<Launch, E> {
        Ok(Launch::new(pieces.next().expect("a range has a work-item")?, pieces.collect::<Result<_, E>>()?))
    }

    /// A launch of the same code, if that is optimised and serves the block.
    #[inline]
    pub(crate) fn again(&self, block: Block) -> Option<Launch> {
        let variant = &self.first.variant;
        let suits = variant.tuning != Tuning::QUICK && !block.is_partial() && variant.serves(&block);
        suits.then(|| Launch::new(Piece::new(variant.clone(), block), Vec::new()))
    }

    #[inline]
    fn pieces(&self) -> impl Iterator<Item = &Piece> {
        std::iter::once(&self.first).chain(&self.others)
    }

    pub(crate) fn choices(&self) -> impl Iterator<Item = (&Block, &Arc<Variant>)> {
        self.pieces().map(|piece| (&piece.block, &piece.variant))
    }

    #[inline]
    pub fn tasks(&self) -> u64 {
        self.pieces().map(|piece| piece.tasks).sum()
    }

    /// The working memory that each thread needs. It need not be cleared.
    #[inline]
    pub fn scratch_bytes(&self) -> usize {
        self.pieces().map(Piece::scratch_bytes).max().unwrap_or(0)
    }

    /// How long all tasks should take on one thread, judging by the code and by earlier launches.
    #[inline]
    pub fn expected_time(&self) -> Duration {
        let nanoseconds = self.pieces().map(|piece| piece.variant.item_nanoseconds() * piece.block.items() as f32);
        Duration::from_nanos(nanoseconds.sum::<f32>() as u64)
    }

    /// Whether the kernel has no loop whose length depends on data.
    #[inline]
    pub fn is_bounded(&self) -> bool {
        self.pieces().all(|piece| piece.variant.is_bounded)
    }

    /// Runs some of the tasks. Long runs of them are cheapest.
    ///
    /// # Safety
    /// The arguments' memory is alive, `scratch` is this thread's alone, the floating-point state is the default one,
    /// and the kernel's own behaviour is defined.
    #[inline]
    pub unsafe fn run(&self, mut tasks: Range<u64>, scratch: *mut u8) {
        for piece in self.pieces() {
            let own = tasks.start..tasks.end.min(piece.tasks);
            if !own.is_empty() {
                let scratch = scratch.wrapping_add(piece.block.scratch_offset());
                // SAFETY: the variant was chosen for this block, the tasks are its own, and the caller vouches for the rest.
                unsafe { piece.variant.run(piece.block.words(), scratch, own) };
            }
            tasks = tasks.start.saturating_sub(piece.tasks)..tasks.end.saturating_sub(piece.tasks);
        }
    }

    /// The faults that checked mode has found since the last call, as text for the user.
    #[inline]
    pub fn take_report(&self) -> Option<String> {
        self.findings.as_ref()?.take_report()
    }

    /// Reports the time that all threads together spent in one run of all tasks. It decides when better code pays.
    #[inline]
    pub fn record(&self, spent: Duration) {
        let items: u64 = self.pieces().map(|piece| piece.block.items()).sum();
        let item_nanoseconds = spent.as_nanos() as u64 as f32 / items as f32;
        self.pieces().for_each(|piece| piece.variant.record(item_nanoseconds));
    }
}
