//! The instructions, and what each one means.
//!
//! No arithmetic traps, and none has undefined behaviour. Where a result is called *unspecified*, it is some value
//! that depends on the operands and the instruction-set level alone: it is the same for a scalar and for any vector.
//! Operations apply lane by lane unless they say otherwise. Floating point rounds to nearest even and keeps subnormals.

use smallvec::SmallVec;

use crate::{Lanes, Slot, Symbol, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// These bits, zero-extended, in every lane.
    Const(u64),
    /// A vector constant whose lanes differ.
    ConstLanes(Lanes),
    /// A value that nothing depends on. It may be anything, and something else at each use.
    Undef,
    /// A function's parameter, a loop's carried value, or a result of an `If`, `Loop` or `Call`.
    Bound,
    /// The address of a private variable.
    Slot(Slot),
    /// The address of a [`Global`](crate::Global).
    Address(Symbol),
    Query(Query),

    Unary(Unary, Value),
    /// Both operands have the result's type.
    Binary(Binary, Value, Value),
    /// Yields a `Bool` for each lane. Integer comparisons also take `Ptr`, and `Eq` and `Ne` take `Bool`.
    Compare(Compare, Value, Value),
    /// Converts to the result's type.
    Cast(Cast, Value),
    /// `condition ? a : b`. The condition is a scalar or has the result's lanes.
    Select(Value, Value, Value),
    /// `a * b + c`.
    MulAdd(Fusion, Value, Value, Value),
    /// A `Ptr` plus an `I64` count of bytes. It stays within the object that the pointer came from.
    PtrAdd(Value, Value),

    /// Reads the result's type from a scalar address; a vector's lanes are adjacent.
    /// Lanes that a mask turns off cannot fault, and are undefined.
    Load {
        address: Value,
        mask: Option<Value>,
        access: Access,
    },
    Store {
        address: Value,
        value: Value,
        mask: Option<Value>,
        access: Access,
    },
    /// Lane `i` reads `base + index[i] * scale`. The base is a scalar; an index is a signed `I32` or an `I64`; the
    /// scale is 1, 2, 4 or 8.
    Gather {
        base: Value,
        index: Value,
        scale: u8,
        mask: Option<Value>,
        access: Access,
    },
    /// Addressed like a gather. Where two lanes write one place, the higher one wins.
    Scatter {
        base: Value,
        index: Value,
        scale: u8,
        value: Value,
        mask: Option<Value>,
        access: Access,
    },
    /// Hints that a scalar address, which need not be valid, will be read soon.
    Prefetch(Value),
    /// A sequentially consistent update of a scalar `I32` or `I64`. Yields the old value.
    Atomic {
        update: Atomic,
        address: Value,
        value: Value,
        space: Space,
    },
    /// Stores `desired` if the place holds `expected`; otherwise like [`Op::Atomic`].
    CompareExchange {
        address: Value,
        expected: Value,
        desired: Value,
        space: Space,
    },
    /// Orders all memory accesses, streaming stores included, as other threads see them.
    Fence,
    /// Reads a fast counter that never goes back, as an `I64`.
    Clock,
    /// A place where a debugger can stop, and read or change any memory. The operand is the address of the
    /// [variable](crate::Site::variable) that the instruction's site names.
    Mark(Option<Value>),

    /// Waits for the whole work-group, and makes its writes visible within it.
    Barrier,
    /// A barrier that yields whether the `Bool` operand is true for any work-item of the group.
    Vote(Value),
    /// Makes the sub-group's writes visible within it.
    SubGroupBarrier,
    /// An `I32` with a bit set for each active work-item of the sub-group whose `Bool` operand is true.
    Ballot(Value),
    /// The first operand as the sub-group's work-item with the given `I32` number has it.
    Exchange(Value, Value),

    /// A scalar in every lane.
    Splat(Value),
    Extract(Value, u8),
    /// A vector with one lane replaced by a scalar.
    Insert(Value, Value, u8),
    /// Picks each lane of the result from two vectors of one type, numbered through both. The result may have more or
    /// fewer lanes than they do. [`Op::ANY_LANE`] leaves a lane undefined.
    Shuffle(Value, Value, Lanes),
    /// Lane `i` is `table[index[i] % lanes]`. The table has the result's type, and the index is its integer form.
    Permute(Value, Value),
    /// A mask as an `I32`, with lane 0 in bit 0.
    MaskBits(Value),
    /// The mask that an `I32`'s low bits describe.
    MaskFromBits(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Flips every bit of an integer or a `Bool`.
    Not,
    Neg,
    /// The most negative number stays as it is.
    Abs,
    /// The width, for zero.
    LeadingZeros,
    /// The width, for zero.
    TrailingZeros,
    PopCount,
    FNeg,
    FAbs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    /// To the nearest integer, ties to even.
    Rint,
    /// `1 / x` of an `F32`, to a relative error of 2^-11. A subnormal operand or result may count as zero.
    /// With [`Query::HasFloatParts`] it is good to 2^-14, and also takes an `F64`.
    RecipEstimate,
    /// `1 / sqrt(x)`, on the same terms.
    RsqrtEstimate,
    /// The floor of `log2(|x|)`, as a float. Needs [`Query::HasFloatParts`].
    Exponent,
    /// `x / 2^exponent`, but 1 for a zero or infinity, and NaN below zero. Needs [`Query::HasFloatParts`].
    Significand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// The upper half of the full product.
    SMulHigh,
    UMulHigh,
    /// Divisions take a divisor of 0, and the -1 in `MIN / -1`, as 1.
    SDiv,
    UDiv,
    SRem,
    URem,
    /// The three bitwise operations also take `Bool`.
    And,
    Or,
    Xor,
    /// Shifts and rotations take their count modulo the width.
    Shl,
    SShr,
    UShr,
    RotateLeft,
    SMin,
    SMax,
    UMin,
    UMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `a < b ? a : b`, so the second operand if either is NaN.
    FMin,
    /// `a > b ? a : b`.
    FMax,
    /// `a * 2^b` with one rounding, where `b` is a whole number or NaN. Needs [`Query::HasFloatParts`].
    Scale,
}

/// "Greater" is "less" with the operands swapped. With a NaN, only `FNe` and `FUnordered` hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    SLt,
    SLe,
    ULt,
    ULe,
    FEq,
    FNe,
    FLt,
    FLe,
    FUnordered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    /// To a narrower integer; not to `Bool`.
    Truncate,
    /// From a narrower integer, or from `Bool` to 0 or 1.
    ZeroExtend,
    /// From a narrower integer, or from `Bool` to 0 or -1.
    SignExtend,
    /// The same bits as another type of the same total size. Lane 0 is at the low end.
    Bits,
    /// From `I32` or `I64`.
    SignedToFloat,
    UnsignedToFloat,
    /// To `I32` or `I64`, towards zero. Unspecified for NaN and out of range.
    FloatToSigned,
    FloatToUnsigned,
    /// Between `F32` and `F64`.
    FloatResize,
    /// From a half's bits in an `I16` to `F32`.
    HalfToFloat,
    /// From `F32` to a half's bits in an `I16`.
    FloatToHalf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fusion {
    /// One rounding if the target [has FMA](crate::Target::has_fma), two if not.
    IfFast,
    /// One rounding on every target.
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Exchange,
    Add,
    Sub,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
}

/// A fact about the launch. Those with a dimension, which is 0, 1 or 2, are `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    GlobalId(u8),
    LocalId(u8),
    GroupId(u8),
    GlobalSize(u8),
    /// The size of this work-group, which may be a smaller one at the end of a non-uniform range.
    LocalSize(u8),
    EnqueuedLocalSize(u8),
    GroupCount(u8),
    GlobalOffset(u8),
    /// An `I32`.
    Dimensions,
    /// An `I32`: the size of a full sub-group. Sub-groups are runs of consecutive linear local ids.
    SubGroupSize,
    /// A `Bool`: whether [`Fusion::IfFast`] fuses.
    HasFma,
    /// A `Bool`: whether the target has [those instructions](crate::Target::has_float_parts).
    HasFloatParts,
    /// The `Ptr` at which a space's memory starts for this work-group: `Local` or `Private`.
    SpaceStart(Space),
    /// The `Ptr` at which it ends.
    SpaceEnd(Space),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Private,
    Local,
    Global,
    /// Never written while a kernel runs.
    Constant,
    /// Any of private, local and global.
    Generic,
}

/// How memory is touched. No access needs an aligned address, but for a streaming one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    /// Never removed, merged or moved past another access. A volatile scalar of up to 8 aligned bytes is also an atomic
    /// load with acquire order, or an atomic store with release order.
    pub volatile: bool,
    /// An unmasked vector store, aligned to its size, that should bypass the caches. It needs a later [`Op::Fence`].
    pub streaming: bool,
    /// Accesses to different objects never overlap. Front ends say [`Access::ANY_OBJECT`].
    pub object: u8,
}

impl Access {
    pub const ANY_OBJECT: u8 = 0;
    /// No system protects memory in smaller units. Those that hold private or local memory belong to one thread.
    pub const PAGE: u64 = 4096;

    pub const fn plain(space: Space) -> Access {
        Access { space, volatile: false, streaming: false, object: Access::ANY_OBJECT }
    }
}

impl Binary {
    #[inline]
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | SMulHigh | UMulHigh | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        use Binary::*;
        matches!(self, FAdd | FSub | FMul | FDiv | FMin | FMax | Scale)
    }
}

impl Compare {
    #[inline]
    pub fn is_float(self) -> bool {
        use Compare::*;
        matches!(self, FEq | FNe | FLt | FLe | FUnordered)
    }
}

impl Op {
    /// In a shuffle's lanes: any value will do.
    pub const ANY_LANE: u64 = 0xff;

    /// Whether the value stands in no statement and is visible everywhere in its function.
    #[inline]
    pub fn is_floating(self) -> bool {
        matches!(self, Op::Const(_) | Op::ConstLanes(_) | Op::Undef | Op::Slot(_) | Op::Address(_) | Op::Query(_))
    }

    /// Whether the instruction must run even if nothing uses its value.
    #[inline]
    pub fn has_effect(self) -> bool {
        match self {
            Op::Load { access, .. } | Op::Gather { access, .. } => access.volatile,
            Op::Store { .. } | Op::Scatter { .. } | Op::Prefetch(_) | Op::Atomic { .. } | Op::Mark(_) => true,
            Op::CompareExchange { .. } | Op::Fence | Op::Clock | Op::Barrier | Op::Vote(_) | Op::SubGroupBarrier => {
                true
            }
            _ => false,
        }
    }

    /// Whether the value depends on the operands alone, so that it may be computed anywhere and any number of times.
    #[inline]
    pub fn is_pure(self) -> bool {
        !self.has_effect()
            && !matches!(self, Op::Bound | Op::Load { .. } | Op::Gather { .. } | Op::Ballot(_) | Op::Exchange(..))
    }

    #[inline]
    pub fn operands(self) -> SmallVec<[Value; 4]> {
        let (mut operands, mut count) = ([Value::from_u32(0); 4], 0);
        self.map_operands(|operand| {
            (operands[count], count) = (operand, count + 1);
            operand
        });
        SmallVec::from_buf_and_len(operands, count)
    }

    /// The same instruction on other operands, which are visited in the order of their declaration.
    #[inline]
    pub fn map_operands(self, mut f: impl FnMut(Value) -> Value) -> Op {
        match self {
            Op::Const(_) | Op::ConstLanes(_) | Op::Undef | Op::Bound | Op::Slot(_) | Op::Address(_) => self,
            Op::Query(_) | Op::Fence | Op::Clock | Op::Barrier | Op::SubGroupBarrier => self,
            Op::Unary(op, a) => Op::Unary(op, f(a)),
            Op::Binary(op, a, b) => Op::Binary(op, f(a), f(b)),
            Op::Compare(op, a, b) => Op::Compare(op, f(a), f(b)),
            Op::Cast(op, a) => Op::Cast(op, f(a)),
            Op::Select(condition, a, b) => Op::Select(f(condition), f(a), f(b)),
            Op::MulAdd(fusion, a, b, c) => Op::MulAdd(fusion, f(a), f(b), f(c)),
            Op::PtrAdd(a, b) => Op::PtrAdd(f(a), f(b)),
            Op::Load { address, mask, access } => Op::Load { address: f(address), mask: mask.map(f), access },
            Op::Store { address, value, mask, access } => {
                Op::Store { address: f(address), value: f(value), mask: mask.map(f), access }
            }
            Op::Gather { base, index, scale, mask, access } => {
                Op::Gather { base: f(base), index: f(index), scale, mask: mask.map(f), access }
            }
            Op::Scatter { base, index, scale, value, mask, access } => {
                Op::Scatter { base: f(base), index: f(index), scale, value: f(value), mask: mask.map(f), access }
            }
            Op::Prefetch(a) => Op::Prefetch(f(a)),
            Op::Mark(address) => Op::Mark(address.map(f)),
            Op::Atomic { update, address, value, space } => {
                Op::Atomic { update, address: f(address), value: f(value), space }
            }
            Op::CompareExchange { address, expected, desired, space } => {
                Op::CompareExchange { address: f(address), expected: f(expected), desired: f(desired), space }
            }
            Op::Vote(a) => Op::Vote(f(a)),
            Op::Ballot(a) => Op::Ballot(f(a)),
            Op::Exchange(a, lane) => Op::Exchange(f(a), f(lane)),
            Op::Splat(a) => Op::Splat(f(a)),
            Op::Extract(a, lane) => Op::Extract(f(a), lane),
            Op::Insert(a, b, lane) => Op::Insert(f(a), f(b), lane),
            Op::Shuffle(a, b, lanes) => Op::Shuffle(f(a), f(b), lanes),
            Op::Permute(table, index) => Op::Permute(f(table), f(index)),
            Op::MaskBits(a) => Op::MaskBits(f(a)),
            Op::MaskFromBits(a) => Op::MaskFromBits(f(a)),
        }
    }
}
