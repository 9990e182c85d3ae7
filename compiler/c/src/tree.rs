//! The checked program: every name is resolved, every conversion is explicit, and scalar constants are folded.

use std::cell::Cell;

use cranecl_builtins::{Intrinsic, Overload};
use cranecl_ir::{Kernel, Linkage, Unroll};

use crate::constant::Constant;
use crate::source::Span;
use crate::token::{Kind, Word};
use crate::types::{Qualified, Qualifiers, Scalar, Type};

#[derive(Default)]
pub struct Unit<'a> {
    /// Those that have a body.
    pub functions: Vec<&'a Function<'a>>,
    /// Program-scope variables.
    pub variables: Vec<&'a Variable<'a>>,
    pub kernels: Vec<Kernel>,
}

pub struct Function<'a> {
    pub name: &'a Word<'a>,
    /// Its name in the IR, which for an overloadable function includes the parameters' types.
    pub symbol: &'a str,
    pub span: Span,
    pub result: Type<'a>,
    pub parameters: &'a [Type<'a>],
    pub is_overloadable: bool,
    pub linkage: Cell<Linkage>,
    pub attributes: Cell<KernelAttributes<'a>>,
    pub body: Cell<Option<&'a Body<'a>>>,
    /// The function of the same name that was declared before it.
    pub previous: Option<&'a Function<'a>>,
}

/// What all declarations of a function have said.
#[derive(Clone, Copy, Default)]
pub struct KernelAttributes<'a> {
    pub is_kernel: bool,
    pub group_size: Option<[u32; 3]>,
    pub group_size_hint: Option<[u32; 3]>,
    pub sub_group_size: Option<u32>,
    pub type_hint: Option<Type<'a>>,
}

pub struct Body<'a> {
    pub parameters: &'a [&'a Variable<'a>],
    pub statements: &'a [Statement<'a>],
    pub label_count: u32,
    /// The program's own functions that it calls, and where.
    pub calls: &'a [(&'a Function<'a>, Span)],
}

pub struct Variable<'a> {
    pub name: &'a Word<'a>,
    pub span: Span,
    /// Unique in the unit.
    pub number: u32,
    /// An initialiser or a later declaration may give an array its length.
    pub declared: Cell<Qualified<'a>>,
    pub duration: Cell<Duration>,
    /// Whether a pointer to it, or into it, is ever made. A subscript makes none.
    pub is_addressed: Cell<bool>,
    /// Whether it is assigned to, apart from its initialiser.
    pub is_written: Cell<bool>,
    pub initialiser: Cell<Option<&'a [Part<'a>]>>,
    /// The initial bytes of a variable that is not automatic.
    pub data: Cell<Option<&'a Data<'a>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duration {
    Automatic,
    /// Defined here, outside private memory.
    Static(Linkage),
    /// Declared `extern`, and not defined so far.
    Imported,
    /// The array behind a string literal.
    String,
}

/// A value within an initialiser. Later parts override earlier ones, and what none covers is zero.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub offset: u64,
    pub value: &'a Expression<'a>,
}

pub struct Data<'a> {
    /// The rest is zero.
    pub bytes: &'a [u8],
    pub addresses: &'a [(u64, Address<'a>)],
}

#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub variable: &'a Variable<'a>,
    pub offset: i64,
}

/// A place to jump to, numbered within its function. `break`, `continue` and `case` use these too.
#[derive(Clone, Copy)]
pub struct Label(pub u32);

#[derive(Clone, Copy)]
pub enum Statement<'a> {
    Expression(&'a Expression<'a>),
    /// Starts an automatic variable's life, and runs its initialiser.
    Declare(&'a Variable<'a>),
    /// Shows a debugger a variable that outlives the function.
    Describe(&'a Variable<'a>),
    If(&'a If<'a>),
    Loop(&'a Loop<'a>),
    /// Only the jump: the body and its labels follow as further statements.
    Switch(&'a Switch<'a>),
    Label(Label),
    Goto(Label),
    Return(Option<&'a Expression<'a>>),
}

pub struct If<'a> {
    pub condition: &'a Expression<'a>,
    pub then: &'a [Statement<'a>],
    pub otherwise: &'a [Statement<'a>],
}

pub struct Loop<'a> {
    pub condition: &'a Expression<'a>,
    /// False for `do`.
    pub tests_first: bool,
    /// With the label of `continue` and the step of `for` at its end.
    pub body: &'a [Statement<'a>],
    pub exit: Label,
    pub unroll: Unroll,
}

pub struct Switch<'a> {
    pub value: &'a Expression<'a>,
    pub cases: &'a [(u64, Label)],
    pub default: Label,
}

#[derive(Clone, Copy)]
pub struct Expression<'a> {
    pub kind: Form<'a>,
    pub ty: Type<'a>,
    /// Those of the object that it designates, if any.
    pub qualifiers: Qualifiers,
    pub is_lvalue: bool,
    /// Cheap, without effects and without memory accesses that could fault, so that it may run when it need not.
    pub is_simple: bool,
    /// It contains a statement expression, and so cannot be emitted twice.
    pub has_statements: bool,
    pub height: u16,
    pub span: Span,
}

pub type Operand<'a> = &'a Expression<'a>;

/// Operations on vectors apply to each component.
#[derive(Clone, Copy)]
pub enum Form<'a> {
    /// A scalar, a sampler, an event or a pointer's address.
    Constant(Constant),

    Variable(&'a Variable<'a>),
    /// Initialises an unnamed automatic variable, and designates it.
    CompoundLiteral(&'a Variable<'a>),
    Dereference(Operand<'a>),
    /// The member at this offset.
    Member(Operand<'a>, u64),
    /// An element of an array, by a `long`.
    Element(Operand<'a>, Operand<'a>),
    /// Components of a vector, with four bits for the number of each.
    Swizzle(Operand<'a>, u64),
    /// A component of a vector, by an `int`.
    Component(Operand<'a>, Operand<'a>),

    AddressOf(Operand<'a>),
    /// A pointer, plus a `long` times this many bytes.
    Advance(Operand<'a>, Operand<'a>, i64),
    /// To the expression's type, with as many components. To `void`, it discards.
    Convert(Operand<'a>),
    /// The same bits.
    Reinterpret(Operand<'a>),
    Splat(Operand<'a>),
    /// The components of scalars and vectors, in order.
    Vector(&'a [Operand<'a>]),

    Negate(Operand<'a>),
    /// Both operands have the result's type.
    Binary(Operator, Operand<'a>, Operand<'a>),
    /// A floating-point sum or difference that may be fused with a product among its operands.
    Contracted(Operator, Operand<'a>, Operand<'a>),
    /// A `bool` for each component, like the next two.
    Compare(Relation, Operand<'a>, Operand<'a>),
    Not(Operand<'a>),
    /// `&&` or `||`, as `And` or `Or`. Vectors evaluate both sides.
    Logical(Operator, Operand<'a>, Operand<'a>),
    /// A condition of one `bool` evaluates one side, and a vector of them both.
    Conditional(Operand<'a>, Operand<'a>, Operand<'a>),
    Comma(Operand<'a>, Operand<'a>),

    Assign(Operand<'a>, Operand<'a>),
    /// Stores a value that is computed from [`Form::Old`].
    Update {
        target: Operand<'a>,
        value: Operand<'a>,
        yields_old: bool,
    },
    /// What the target of the innermost update holds.
    Old,

    Call(&'a Call<'a>),
    /// `({ ... })`, with the expression that ends it.
    Statements(&'a [Statement<'a>], Option<Operand<'a>>),
}

pub struct Call<'a> {
    pub callee: Callee<'a>,
    pub arguments: &'a [Operand<'a>],
}

#[derive(Clone, Copy)]
pub enum Callee<'a> {
    Function(&'a Function<'a>),
    Library(&'static Overload),
    Intrinsic(Intrinsic),
    Printf,
    /// `memcpy`, or `memmove` if the ranges may overlap.
    CopyBytes {
        may_overlap: bool,
    },
    SetBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl Operator {
    /// Also of a compound assignment.
    pub fn of(kind: Kind) -> Option<Operator> {
        Some(match kind {
            Kind::Plus | Kind::PlusEqual => Operator::Add,
            Kind::Minus | Kind::MinusEqual => Operator::Sub,
            Kind::Star | Kind::StarEqual => Operator::Mul,
            Kind::Slash | Kind::SlashEqual => Operator::Div,
            Kind::Percent | Kind::PercentEqual => Operator::Rem,
            Kind::Amp | Kind::AmpEqual => Operator::And,
            Kind::Bar | Kind::BarEqual => Operator::Or,
            Kind::Caret | Kind::CaretEqual => Operator::Xor,
            Kind::ShiftLeft | Kind::ShiftLeftEqual => Operator::ShiftLeft,
            Kind::ShiftRight | Kind::ShiftRightEqual => Operator::ShiftRight,
            _ => return None,
        })
    }
}

impl Relation {
    pub fn of(kind: Kind) -> Option<Relation> {
        Some(match kind {
            Kind::EqualEqual => Relation::Equal,
            Kind::BangEqual => Relation::NotEqual,
            Kind::Less => Relation::Less,
            Kind::LessEqual => Relation::LessEqual,
            Kind::Greater => Relation::Greater,
            Kind::GreaterEqual => Relation::GreaterEqual,
            _ => return None,
        })
    }
}

impl<'a> Variable<'a> {
    pub fn ty(&self) -> Type<'a> {
        self.declared.get().ty
    }

    pub fn qualifiers(&self) -> Qualifiers {
        self.declared.get().qualifiers
    }
}

impl<'a> Expression<'a> {
    pub fn constant(&self) -> Option<Constant> {
        if let Form::Constant(constant) = self.kind { Some(constant) } else { None }
    }

    pub fn integer(&self) -> Option<i128> {
        match self.kind {
            Form::Constant(Constant::Int(value)) if self.ty.is_integer() => Some(value),
            _ => None,
        }
    }

    /// The type of one component. Pointers and handles count as the unsigned integer of their size.
    pub fn element(&self) -> Scalar {
        match self.ty {
            Type::Scalar(scalar) | Type::Vector(scalar, _) | Type::Atomic(scalar) => scalar,
            Type::Sampler => Scalar::UInt,
            _ => Scalar::ULong,
        }
    }

    pub fn lanes(&self) -> u8 {
        if let Type::Vector(_, lanes) = self.ty { lanes } else { 1 }
    }

    /// The variable that this designates, or designates a part of.
    pub fn root(&self) -> Option<&'a Variable<'a>> {
        match self.kind {
            Form::Variable(variable) | Form::CompoundLiteral(variable) => Some(variable),
            Form::Member(whole, _) | Form::Element(whole, _) | Form::Swizzle(whole, _) | Form::Component(whole, _) => {
                whole.root()
            }
            _ => None,
        }
    }
}

/// The component numbers of a [`Form::Swizzle`].
pub fn swizzled(picks: u64, lanes: u8) -> impl Iterator<Item = usize> {
    (0..lanes).map(move |lane| (picks >> (4 * lane) & 15) as usize)
}
