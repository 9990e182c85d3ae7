//! The tree of a generated program. All nodes have one shape, so that a walk needs no case for each kind.

use smallvec::SmallVec;

use crate::number::Scalar;

#[derive(Clone, Default)]
pub struct Program {
    pub records: Vec<Record>,
    pub variables: Vec<Variable>,
    /// A function calls only earlier ones. The last is the kernel.
    pub functions: Vec<Function>,
    pub launches: Vec<Launch>,
    pub sub_group_size: Option<usize>,
    /// Whether it is OpenCL C 3.0 rather than 1.2.
    pub is_modern: bool,
}

/// A struct or a union, with no padding.
#[derive(Clone)]
pub struct Record {
    pub is_union: bool,
    /// Each with its offset.
    pub fields: Vec<(Type, usize)>,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub scalar: Scalar,
    pub width: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Plain(Type),
    Record(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
    Generic,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone)]
pub enum Kind {
    /// A parameter of the kernel or of a function.
    Parameter(Type),
    Value(Expression),
    /// A kernel's parameter in global or constant memory.
    Buffer {
        space: Space,
        element: Element,
        is_written: bool,
    },
    /// Private ones start as zeros, constant ones are random, and local ones may be parameters.
    Array {
        space: Space,
        element: Element,
        length: usize,
    },
    Pointer {
        space: Space,
        element: Element,
        initial: usize,
    },
}

/// Besides its parameters, a function is passed those of the kernel's variables that it uses, and cannot change them.
#[derive(Clone)]
pub struct Function {
    pub parameters: Vec<usize>,
    pub variables: Vec<usize>,
    pub body: Vec<Statement>,
    /// What it returns when its body ends. The kernel has none.
    pub result: Option<Expression>,
    pub is_noinline: bool,
}

#[derive(Clone, PartialEq)]
pub struct Launch {
    pub dimensions: usize,
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
    pub offset: [usize; 3],
    /// For each of the kernel's parameters.
    pub bindings: Vec<Binding>,
    pub is_fenced: bool,
}

#[derive(Clone, PartialEq)]
pub enum Binding {
    Value(Value),
    /// Random contents, as long as the kernel needs. Local memory ignores the seed.
    Memory {
        seed: u64,
    },
    /// An earlier parameter's buffer, from so many bytes on.
    Within {
        variable: usize,
        offset: usize,
    },
}

/// The bits of each component.
pub type Value = SmallVec<[u64; 4]>;

#[derive(Clone)]
pub struct Statement {
    pub id: usize,
    pub action: Action,
    pub operands: Vec<Expression>,
    pub blocks: Vec<Vec<Statement>>,
}

/// Each variant's comment lists its operands.
#[derive(Clone, PartialEq)]
pub enum Action {
    /// Place, value.
    Assign,
    /// The two indices of `to[i] = from[j]`.
    Copy {
        to: usize,
        from: usize,
    },
    /// Those of `pointer = (condition ? among[0] : among[1]) + offset`.
    Point {
        pointer: usize,
        among: [usize; 2],
    },
    /// Condition. It has two blocks.
    If,
    /// Counter, its start, the condition, its next value.
    Loop {
        tests_first: bool,
        is_unrolled: bool,
    },
    /// Selector. It has a block for each case; `None` is the default.
    Switch(Vec<Option<i32>>),
    Break,
    Continue,
    /// The result, if the function has one.
    Return,
    Goto(usize),
    Label(usize),
    Barrier {
        fences_global: bool,
    },
    SubGroupBarrier,
    /// Place, value. One that retries is a loop around a compare-and-swap.
    Atomic {
        update: Binary,
        retries: bool,
    },
    /// A counter. The number drawn from it says which of the next eight elements is incremented.
    Ticket,
    /// Place, value, and the work-item to read from.
    Collective(Scope, Collective),
    /// Place, arguments.
    Call(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Those of a sub-group that get here.
    Active,
    SubGroup,
    WorkGroup,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Collective {
    Reduce(Binary),
    InclusiveScan(Binary),
    ExclusiveSum,
    Broadcast,
    Shuffle,
    Ballot,
}

/// Expressions have no effects.
#[derive(Clone, PartialEq)]
pub struct Expression {
    pub ty: Type,
    pub operator: Operator,
    pub operands: Vec<Expression>,
}

#[derive(Clone, PartialEq)]
pub enum Operator {
    /// The same bits in every component.
    Constant(u64),
    Variable(usize),
    Query(Query, usize),
    /// Its first operand is the index.
    Load(usize, View),
    Unary(Unary),
    Binary(Binary),
    Compare(Compare),
    /// `&&` or `||`, of scalars.
    Logical {
        is_and: bool,
    },
    /// `?:`
    Choose,
    Fma,
    Convert {
        saturates: bool,
        rounding: Option<Rounding>,
    },
    Reinterpret,
    Swizzle(Vec<usize>),
    /// A vector literal, which repeats a lone scalar.
    Compose,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Nearest,
    Inward,
    Up,
    Down,
}

#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Element,
    Volatile,
    Field(usize),
    /// The array as bytes.
    Byte,
    /// `vloadN` or `vstoreN`, whose pointer is advanced by a second operand.
    Run,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Query {
    GlobalId,
    LocalId,
    GroupId,
    GlobalSize,
    LocalSize,
    GroupCount,
    GlobalOffset,
    SubGroupId,
    SubGroupLocalId,
    SubGroupSize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unary {
    Negate,
    Not,
    LeadingZeros,
    PopCount,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Rint,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Min,
    Max,
    Rotate,
    MultiplyHigh,
    AddSaturated,
    SubtractSaturated,
    Mean,
    MeanRoundedUp,
    Distance,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Compare {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Program {
    pub fn kernel(&self) -> &Function {
        self.functions.last().expect("a program has a kernel")
    }

    pub fn bytes(&self, element: Element) -> usize {
        match element {
            Element::Plain(ty) => ty.bytes(),
            Element::Record(record) => self.records[record].bytes,
        }
    }

    /// What an array, a buffer or a pointer holds, and where.
    pub fn contents(&self, variable: usize) -> (Space, Element) {
        match self.variables[variable].kind {
            Kind::Buffer { space, element, .. } | Kind::Array { space, element, .. } => (space, element),
            Kind::Pointer { space, element, .. } => (space, element),
            Kind::Parameter(_) | Kind::Value(_) => unreachable!("only memory has contents"),
        }
    }

    /// Whether other drivers can be held to its results. One may end a sub-group at the end of each row. And Intel's
    /// runs only the first work-item of a sub-group if a loop has two entries.
    pub fn suits_peers(&self) -> bool {
        fn has_label(block: &[Statement]) -> bool {
            block
                .iter()
                .any(|it| matches!(it.action, Action::Label(_)) || it.blocks.iter().any(|inner| has_label(inner)))
        }
        let Some(size) = self.sub_group_size else { return true };
        let has_ragged_rows = |launch: &Launch| {
            launch.local.is_some_and(|[x, y, z]| y * z > 1 && (x % size, launch.global[0] % size) != (0, 0))
        };
        !self.launches.iter().any(has_ragged_rows) && !self.functions.iter().any(|function| has_label(&function.body))
    }

    pub fn delete(&mut self, id: usize) {
        self.visit_blocks(&mut |block| block.retain(|statement| statement.id != id));
    }

    /// Visits every list of statements, each before those within it.
    pub fn visit_blocks(&mut self, visit: &mut impl FnMut(&mut Vec<Statement>)) {
        fn descend(block: &mut Vec<Statement>, visit: &mut impl FnMut(&mut Vec<Statement>)) {
            visit(block);
            block.iter_mut().flat_map(|statement| &mut statement.blocks).for_each(|inner| descend(inner, visit));
        }
        self.functions.iter_mut().rev().for_each(|function| descend(&mut function.body, visit));
    }
}

impl Type {
    pub const INT: Type = Type::of(Scalar::Int);
    pub const UINT: Type = Type::of(Scalar::UInt);
    pub const ULONG: Type = Type::of(Scalar::ULong);

    pub const fn of(scalar: Scalar) -> Type {
        Type { scalar, width: 1 }
    }

    pub fn with(self, scalar: Scalar) -> Type {
        Type { scalar, ..self }
    }

    pub fn bytes(self) -> usize {
        self.scalar.bytes() * self.width.next_power_of_two()
    }

    /// The type of a comparison's result.
    pub fn truth(self) -> Type {
        if self.width == 1 { Type::INT } else { self.with(self.scalar.signed()) }
    }
}

impl Action {
    /// Whether the first operand is a place.
    pub fn has_place(&self) -> bool {
        matches!(
            self,
            Action::Assign
                | Action::Loop { .. }
                | Action::Atomic { .. }
                | Action::Ticket
                | Action::Collective(..)
                | Action::Call(_)
        )
    }
}

impl Expression {
    pub fn new(ty: Type, operator: Operator, operands: impl Into<Vec<Expression>>) -> Expression {
        Expression { ty, operator, operands: operands.into() }
    }

    pub fn number(ty: Type, value: i128) -> Expression {
        Expression::new(ty, Operator::Constant(ty.scalar.of_integer(value)), [])
    }

    pub fn query(query: Query, dimension: usize) -> Expression {
        let is_narrow = matches!(query, Query::SubGroupId | Query::SubGroupLocalId | Query::SubGroupSize);
        Expression::new(if is_narrow { Type::UINT } else { Type::ULONG }, Operator::Query(query, dimension), [])
    }

    /// Converts to another element type.
    pub fn to(self, scalar: Scalar) -> Expression {
        let operator = Operator::Convert { saturates: self.ty.scalar.is_float() && !scalar.is_float(), rounding: None };
        if scalar == self.ty.scalar { self } else { Expression::new(self.ty.with(scalar), operator, [self]) }
    }

    /// The other operand is converted to this one's type.
    pub fn binary(self, operator: Binary, other: Expression) -> Expression {
        let ty = self.ty;
        Expression::new(ty, Operator::Binary(operator), [self, other.to(ty.scalar)])
    }

    pub fn by(self, operator: Binary, number: i128) -> Expression {
        let other = Expression::number(self.ty, number);
        self.binary(operator, other)
    }

    pub fn compare(self, operator: Compare, other: Expression) -> Expression {
        let ty = self.ty;
        Expression::new(ty.truth(), Operator::Compare(operator), [self, other.to(ty.scalar)])
    }

    pub fn compare_with(self, operator: Compare, number: i128) -> Expression {
        let other = Expression::number(self.ty, number);
        self.compare(operator, other)
    }

    pub fn and(self, other: Expression) -> Expression {
        Expression::new(Type::INT, Operator::Logical { is_and: true }, [self, other])
    }

    pub fn choose(self, then: Expression, otherwise: Expression) -> Expression {
        Expression::new(then.ty, Operator::Choose, [self, then, otherwise])
    }
}
