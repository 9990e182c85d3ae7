//! The structured SSA form that every compiler stage shares.
//!
//! A [`Function`] is a tree of [`Statement`]s: instructions, two-way [`If`]s and tail-tested [`Loop`]s. There are no
//! jumps, so unrolling, masking and cutting at barriers are each a plain recursion over the tree. A value is visible
//! from its definition to the end of the enclosing list of statements, and leaves that list only as a result.
//!
//! Front ends produce scalars only: a `float4` is four values. Vector types appear when the work-group passes put
//! work-items into lanes. [`Op`] settles what each instruction means, and [`verify`] what is well formed.

mod function;
mod module;
mod op;
mod print;
mod resolve;
mod site;
mod target;
mod types;
mod verify;

pub use function::{
    Arm, Call, Callee, Function, If, Lanes, Loop, MAX_DEPTH, MAX_VALUES, Slot, SlotData, Statement, Symbol, Unroll,
    Value, table_for,
};
pub use module::{
    Global, ImageAccess, ImageShape, Kernel, Linkage, Module, Name, Parameter, ParameterKind, Qualifiers, Relocation,
};
pub use op::{Access, Atomic, Binary, Cast, Compare, Fusion, Op, Query, Space, Unary};
pub use resolve::{Definition, Resolver};
pub use site::{DataKind, DataType, Demands, Member, Scope, Site, SourceFile, Variable};
pub use target::{Isa, Target};
pub use types::{Scalar, Type, little_endian};
pub use verify::verify;
