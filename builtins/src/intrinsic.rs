//! The `__builtin_ir_*` functions that library source may call.

use cranecl_ir::{Atomic, Binary, Fusion, Op, Query, Space, Unary};

/// Operands are scalars, never `half` but for `Select` and `Exchange`. They are **not promoted**: unless a variant says
/// otherwise, the later ones convert to the type of the first, which is also the result's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// `abs`, `clz`, `ctz`, `popcount`, `fabs`, `sqrt`, `floor`, `ceil`, `trunc`, `rint`, `recip_estimate`,
    /// `rsqrt_estimate`, `exponent` and `significand`.
    Unary(Unary),
    /// `min`, `max`, `mul_high`, `rotate` and `scale`: the operation for a signed, an unsigned and a float operand.
    Binary { signed: Binary, unsigned: Binary, float: Option<Binary> },
    /// `mad` and `fma`.
    MulAdd(Fusion),
    /// `select(bool condition, T a, T b)` evaluates all three. `b` converts to the type of `a`, which may be a pointer.
    Select,
    /// `global_id(dimension)` and its kin take a literal 0, 1 or 2 and give a `size_t`: see [`Intrinsic::query`].
    DimensionQuery(Query),
    /// `uint dimensions()`, `uint sub_group_size()`, `bool has_fma()`, `bool has_float_parts()`, and
    /// `void *local_start()`, `local_end()`, `private_start()` and `private_end()`.
    Query(Query),
    /// `T atomic_add(volatile T *place, T value)` and its kin, for an integer `T` in any address space.
    Atomic { signed: Atomic, unsigned: Atomic },
    /// `T compare_exchange(volatile T *place, T expected, T desired)`.
    CompareExchange,
    /// `void prefetch(const void *)`, in any address space.
    Prefetch,
    /// `void fence()`, `void barrier()`, `void sub_group_barrier()` and `ulong clock()`.
    Nullary(Op),
    /// `uint ballot(bool)`.
    Ballot,
    /// `T exchange(T value, uint lane)`.
    Exchange,
}

impl Intrinsic {
    /// Looks up a full name, such as `__builtin_ir_sqrt`.
    pub fn named(name: &str) -> Option<Intrinsic> {
        let binary = |signed, unsigned, float| Intrinsic::Binary { signed, unsigned, float };
        let atomic = |signed, unsigned| Intrinsic::Atomic { signed, unsigned };
        Some(match name.strip_prefix("__builtin_ir_")? {
            "abs" => Intrinsic::Unary(Unary::Abs),
            "clz" => Intrinsic::Unary(Unary::LeadingZeros),
            "ctz" => Intrinsic::Unary(Unary::TrailingZeros),
            "popcount" => Intrinsic::Unary(Unary::PopCount),
            "fabs" => Intrinsic::Unary(Unary::FAbs),
            "sqrt" => Intrinsic::Unary(Unary::Sqrt),
            "floor" => Intrinsic::Unary(Unary::Floor),
            "ceil" => Intrinsic::Unary(Unary::Ceil),
            "trunc" => Intrinsic::Unary(Unary::Trunc),
            "rint" => Intrinsic::Unary(Unary::Rint),
            "recip_estimate" => Intrinsic::Unary(Unary::RecipEstimate),
            "rsqrt_estimate" => Intrinsic::Unary(Unary::RsqrtEstimate),
            "exponent" => Intrinsic::Unary(Unary::Exponent),
            "significand" => Intrinsic::Unary(Unary::Significand),
            "scale" => binary(Binary::Scale, Binary::Scale, Some(Binary::Scale)),
            "min" => binary(Binary::SMin, Binary::UMin, Some(Binary::FMin)),
            "max" => binary(Binary::SMax, Binary::UMax, Some(Binary::FMax)),
            "mul_high" => binary(Binary::SMulHigh, Binary::UMulHigh, None),
            "rotate" => binary(Binary::RotateLeft, Binary::RotateLeft, None),
            "mad" => Intrinsic::MulAdd(Fusion::IfFast),
            "fma" => Intrinsic::MulAdd(Fusion::Always),
            "select" => Intrinsic::Select,
            "global_id" => Intrinsic::DimensionQuery(Query::GlobalId(0)),
            "local_id" => Intrinsic::DimensionQuery(Query::LocalId(0)),
            "group_id" => Intrinsic::DimensionQuery(Query::GroupId(0)),
            "global_size" => Intrinsic::DimensionQuery(Query::GlobalSize(0)),
            "local_size" => Intrinsic::DimensionQuery(Query::LocalSize(0)),
            "enqueued_local_size" => Intrinsic::DimensionQuery(Query::EnqueuedLocalSize(0)),
            "num_groups" => Intrinsic::DimensionQuery(Query::GroupCount(0)),
            "global_offset" => Intrinsic::DimensionQuery(Query::GlobalOffset(0)),
            "dimensions" => Intrinsic::Query(Query::Dimensions),
            "sub_group_size" => Intrinsic::Query(Query::SubGroupSize),
            "has_fma" => Intrinsic::Query(Query::HasFma),
            "has_float_parts" => Intrinsic::Query(Query::HasFloatParts),
            "local_start" => Intrinsic::Query(Query::SpaceStart(Space::Local)),
            "local_end" => Intrinsic::Query(Query::SpaceEnd(Space::Local)),
            "private_start" => Intrinsic::Query(Query::SpaceStart(Space::Private)),
            "private_end" => Intrinsic::Query(Query::SpaceEnd(Space::Private)),
            "atomic_exchange" => atomic(Atomic::Exchange, Atomic::Exchange),
            "atomic_add" => atomic(Atomic::Add, Atomic::Add),
            "atomic_sub" => atomic(Atomic::Sub, Atomic::Sub),
            "atomic_and" => atomic(Atomic::And, Atomic::And),
            "atomic_or" => atomic(Atomic::Or, Atomic::Or),
            "atomic_xor" => atomic(Atomic::Xor, Atomic::Xor),
            "atomic_min" => atomic(Atomic::SMin, Atomic::UMin),
            "atomic_max" => atomic(Atomic::SMax, Atomic::UMax),
            "compare_exchange" => Intrinsic::CompareExchange,
            "prefetch" => Intrinsic::Prefetch,
            "fence" => Intrinsic::Nullary(Op::Fence),
            "barrier" => Intrinsic::Nullary(Op::Barrier),
            "sub_group_barrier" => Intrinsic::Nullary(Op::SubGroupBarrier),
            "clock" => Intrinsic::Nullary(Op::Clock),
            "ballot" => Intrinsic::Ballot,
            "exchange" => Intrinsic::Exchange,
            _ => return None,
        })
    }

    /// A [`Intrinsic::DimensionQuery`]'s query, for that dimension.
    pub fn query(query: Query, dimension: u8) -> Query {
        match query {
            Query::GlobalId(_) => Query::GlobalId(dimension),
            Query::LocalId(_) => Query::LocalId(dimension),
            Query::GroupId(_) => Query::GroupId(dimension),
            Query::GlobalSize(_) => Query::GlobalSize(dimension),
            Query::LocalSize(_) => Query::LocalSize(dimension),
            Query::EnqueuedLocalSize(_) => Query::EnqueuedLocalSize(dimension),
            Query::GroupCount(_) => Query::GroupCount(dimension),
            Query::GlobalOffset(_) => Query::GlobalOffset(dimension),
            _ => query,
        }
    }
}
