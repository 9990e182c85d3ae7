//! What Cranelift IR cannot say. Each of these travels to the wide emitter as a call; for Cranelift's own emitters the
//! lowering expands it instead.

use cranecl_ir::Binary;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{Type, types};

/// Cranelift has no type for AVX-512's mask registers, so they borrow vectors of this lane, which nothing else uses.
pub const MASK_LANE: Type = types::F16;

/// In a shuffle's picks: any value will do.
pub const ANY: u8 = cranecl_ir::Op::ANY_LANE as u8;

/// A mask is a vector of [`MASK_LANE`] with AVX-512, and otherwise has all or no bits set in lanes as wide as the data's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    /// `a, b`, to a mask register.
    CompareIntegers(IntCC),
    CompareFloats(FloatCC),
    /// `mask, a, b`
    Blend,
    /// `bits`, to a mask register.
    MaskFromBits,

    /// `a, counts`: a shift by less than the width, or a rotation, with a count for each lane.
    Shift(Binary),
    /// `a, b`: the full products of the low halves of 64-bit lanes.
    MultiplyHalves {
        signed: bool,
    },
    /// `a, b`: the sums of the products of each lane's signed 16-bit halves.
    MultiplyPairs,
    /// `a, b`: for each 64-bit lane, the sum of the absolute differences of its bytes.
    SumDifferences,
    /// `a < b ? a : b`
    Lesser,
    /// `a > b ? a : b`
    Greater,
    RecipEstimate,
    RsqrtEstimate,
    Exponent,
    Significand,
    Scale,

    Extend {
        signed: bool,
    },
    Truncate,
    FloatResize,
    /// Without a trap.
    FloatToUnsigned,
    HalfToFloat,
    FloatToHalf,

    /// The low (0) or high (1) half of the lanes.
    Half(u8),
    /// `low, high`
    Concatenate,
    /// `a, b`: picks lanes, which are numbered through both.
    Shuffle([u8; 16]),
    /// `table, index`: bytes, within each sixteen.
    PickBytes,
    /// `table, index`: at least four lanes, modulo their number.
    Permute,

    /// `address, mask`
    MaskedLoad,
    /// `address, value, mask`
    MaskedStore,
    /// `address, value`
    StreamingStore,
    /// `base, index` and perhaps `mask`, with this scale.
    Gather(u8),
    /// `base, index, value` and perhaps `mask`.
    Scatter(u8),
    Prefetch,
}

impl Intrinsic {
    pub fn has_effect(self) -> bool {
        matches!(self, Intrinsic::MaskedStore | Intrinsic::StreamingStore | Intrinsic::Scatter(_) | Intrinsic::Prefetch)
    }
}
