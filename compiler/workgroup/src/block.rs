//! The *block*: the 64-bit words that tell generated code about its launch. Where a word is given for each dimension,
//! these constants name the first of three.

pub const DIMENSIONS: usize = 0;
pub const OFFSET: usize = 1;
pub const GLOBAL_SIZE: usize = 4;
pub const ENQUEUED_LOCAL_SIZE: usize = 7;
/// The size of the groups that this block runs. A range with short groups at its ends takes several blocks.
pub const LOCAL_SIZE: usize = 10;
pub const FIRST_GROUP: usize = 13;
pub const GROUPS: usize = 16;
/// Whether every global id is below [`SMALL_ID`].
pub const HAS_SMALL_IDS: usize = 19;
/// The [bits](pointer_bit) of the pointers whose objects may be larger than [`SMALL_OBJECT`].
pub const LARGE: usize = 20;
/// The bits of the pointers whose objects may overlap another's.
pub const OVERLAPPING: usize = 21;
/// Whether the whole range runs as one great group: see [`Survey::merges_groups`](crate::Survey::merges_groups).
pub const IS_MERGED: usize = 22;
/// How far the local arguments reach back from the scratch pointer.
pub const LOCAL_ARGUMENT_BYTES: usize = 23;
/// The size of all buffers together. It only guides choices.
pub const BUFFER_BYTES: usize = 24;
/// One word for each parameter of the kernel's function. A struct is given by its distance from the block, and local
/// memory by its distance from the scratch pointer. Then follow the sizes of the
/// [sized](crate::Survey::sized) buffers, and the [excerpts](crate::Excerpt).
pub const PARAMETERS: usize = 25;

/// Stands for all sizes of buffers from here on, which would make no difference to the code.
pub const ANY_LARGER_SIZE: u64 = (64 << 10) + 1;
pub const SMALL_ID: u64 = 1 << 30;
/// In an object of at most this size, 32-bit arithmetic finds every byte however it wraps on the way.
pub const SMALL_OBJECT: u64 = 5 << 28;
/// Local variables and arguments start at multiples of this, so that no aligned vector spans two of them.
pub const LOCAL_ALIGN: u64 = 128;

/// The bit for a kernel's `ordinal`th pointer to global or constant memory. The last bit serves all that remain.
pub fn pointer_bit(ordinal: usize) -> u64 {
    1 << ordinal.min(63)
}

/// The work-items of the whole range.
pub fn range_items(block: &[u64]) -> u64 {
    block[GLOBAL_SIZE..][..3].iter().product()
}

/// How a block's work is cut into tasks. They are numbered along `order[0]` first.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Tasks {
    /// The first of the three words that give the extent: work-items, or groups.
    pub(crate) extent: usize,
    /// The extent, where it is known and the words may not give it.
    pub(crate) known: [Option<u64>; 3],
    pub(crate) size: [u64; 3],
    pub(crate) order: [usize; 3],
}

impl Tasks {
    #[inline]
    pub fn count(&self, block: &[u64]) -> u64 {
        (0..3).map(|axis| self.known[axis].unwrap_or(block[self.extent + axis]).div_ceil(self.size[axis])).product()
    }
}
