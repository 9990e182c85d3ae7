//! Fills in the words that tell generated code about a launch.

use cranecl_ir::{Kernel, ParameterKind, little_endian};
use cranecl_workgroup::Survey;
use cranecl_workgroup::block::*;
use smallvec::SmallVec;

use crate::{Argument, Launch, NdRange};

/// The words, and after them the bytes of struct arguments.
#[derive(Clone)]
pub(crate) struct Block(SmallVec<[u64; 36]>);

impl Block {
    /// Covers the whole range if its groups are merged, and otherwise its full groups, of which there may be none.
    #[inline]
    pub fn new(kernel: &Kernel, survey: &Survey, range: &NdRange, arguments: &[Argument<'_>]) -> Block {
        let mut block = Block(SmallVec::from_elem(0, survey.dependence.len()));
        let (words, is_merged) = (&mut block.0[..PARAMETERS], survey.merges_groups(range.global, range.local));
        (words[DIMENSIONS], words[IS_MERGED], words[HAS_SMALL_IDS]) = (range.dimensions.into(), is_merged.into(), 1);
        for axis in 0..3 {
            let (offset, global, local) = (range.offset[axis], range.global[axis], u64::from(range.local[axis]));
            (words[OFFSET + axis], words[GLOBAL_SIZE + axis]) = (offset, global);
            (words[ENQUEUED_LOCAL_SIZE + axis], words[LOCAL_SIZE + axis]) = (local, local);
            words[GROUPS + axis] = if is_merged || global == 1 && local == 1 { 1 } else { global / local };
            words[HAS_SMALL_IDS] &= u64::from(offset.saturating_add(global) <= SMALL_ID);
        }
        block.add_arguments(kernel, survey, arguments);
        block
    }

    #[inline]
    fn add_arguments(&mut self, kernel: &Kernel, survey: &Survey, arguments: &[Argument<'_>]) {
        let (mut next, mut next_extra) = (PARAMETERS, PARAMETERS + survey.function.parameters.len());
        let mut buffers = SmallVec::<[(u64, u64); 16]>::new();
        for (parameter, argument) in kernel.parameters.iter().zip(arguments) {
            if let Argument::Bytes(bytes) | Argument::Image(bytes) = argument {
                for excerpt in survey.excerpts.iter().filter(|excerpt| PARAMETERS + excerpt.parameter == next) {
                    self.0[excerpt.word] =
                        bytes.get(excerpt.offset..).and_then(|it| it.get(..excerpt.bytes)).map_or(0, little_endian);
                }
            }
            self.0[next] = match (*argument, parameter.kind) {
                (Argument::Bytes(bytes), ParameterKind::Scalars { ty, count, .. }) => {
                    for element in bytes.chunks(ty.bytes() as usize).take(count.into()) {
                        self.0[next] = little_endian(element);
                        next += 1;
                    }
                    continue;
                }
                (Argument::Bytes(bytes), ParameterKind::Aggregate { .. }) => {
                    let distance = 8 * self.0.len() as u64;
                    self.0.extend(bytes.chunks(8).map(little_endian));
                    distance
                }
                (Argument::Bytes(bytes), _) => little_endian(bytes),
                (Argument::Memory { address, size, .. }, _) => {
                    // A pointer into the middle of an object may be used to reach back.
                    let (start, end) = size.map_or((0, u64::MAX), |size| (address, address + size));
                    let (start, end) = if address == 0 { (0, 0) } else { (start, end) };
                    self.0[LARGE] |= if end - start > SMALL_OBJECT { pointer_bit(buffers.len()) } else { 0 };
                    for (ordinal, _) in buffers.iter().enumerate().filter(|(_, other)| other.0 < end && start < other.1)
                    {
                        self.0[OVERLAPPING] |= pointer_bit(ordinal) | pointer_bit(buffers.len());
                    }
                    if survey.sized & pointer_bit(buffers.len()) != 0 {
                        self.0[next_extra] = (end - start).min(ANY_LARGER_SIZE);
                        next_extra += 1;
                    }
                    self.0[BUFFER_BYTES] = self.0[BUFFER_BYTES].saturating_add(end - start);
                    buffers.push((start, end));
                    address
                }
                (Argument::Local(size), _) => {
                    self.0[LOCAL_ARGUMENT_BYTES] += size.max(1).next_multiple_of(LOCAL_ALIGN);
                    self.0[LOCAL_ARGUMENT_BYTES].wrapping_neg()
                }
                (Argument::Image(descriptor), _) => descriptor.as_ptr().expose_provenance() as u64,
            };
            next += 1;
        }
    }

    /// Whether some groups at the range's ends are short, and so not covered.
    #[inline]
    pub fn is_partial(&self) -> bool {
        let is_short = |axis| self.0[GROUPS + axis] * self.0[LOCAL_SIZE + axis] != self.0[GLOBAL_SIZE + axis];
        self.0[IS_MERGED] == 0 && (0..3).any(is_short)
    }

    /// A block for each size of group.
    pub fn pieces(self) -> impl Iterator<Item = Block> {
        let piece = move |short_axes: u8| {
            let mut piece = self.clone();
            for axis in (0..3).filter(|axis| short_axes >> axis & 1 != 0) {
                piece.0[LOCAL_SIZE + axis] = self.0[GLOBAL_SIZE + axis] % self.0[LOCAL_SIZE + axis];
                (piece.0[FIRST_GROUP + axis], piece.0[GROUPS + axis]) = (self.0[GROUPS + axis], 1);
            }
            piece
        };
        (0..8).map(piece).filter(|piece| piece.items() > 0)
    }

    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.0
    }

    #[inline]
    pub fn items(&self) -> u64 {
        let words = self.words();
        let extent = |axis| {
            if words[IS_MERGED] != 0 {
                words[GLOBAL_SIZE + axis]
            } else {
                words[GROUPS + axis] * words[LOCAL_SIZE + axis]
            }
        };
        (0..3).map(extent).product()
    }

    /// From the start of a thread's working memory to the scratch pointer.
    #[inline]
    pub fn scratch_offset(&self) -> usize {
        (self.0[LOCAL_ARGUMENT_BYTES] as usize).next_multiple_of(Launch::SCRATCH_ALIGN)
    }
}
