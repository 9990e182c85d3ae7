//! The rules of the language. The parser calls one method for each construct that it has read, and gets back a piece of
//! the typed [tree](crate::tree) or an error.

mod access;
mod block;
mod builtin;
mod call;
mod convert;
mod data;
mod enqueue;
mod function;
mod kernel;
mod operator;
mod scope;
mod variable;

use std::cell::{Cell, OnceCell};

pub use builtin::is_compiler_builtin;
use cranecl_ir::Space;
pub use data::evaluate;
pub use function::{FunctionDeclaration, Parameter};
use rustc_hash::FxHashMap;
pub use scope::{Binding, Meaning};
pub use variable::StorageClass;

use crate::constant::Constant;
use crate::limits;
use crate::session::{Origin, Reported, Result, Session};
use crate::source::Span;
use crate::token::Word;
use crate::tree::{Expression, Form, Function, Operand, Unit, Variable};
use crate::types::{Array, Qualified, Qualifiers, Scalar, Type};

pub struct Checker<'a> {
    session: &'a Session<'a>,
    /// `#pragma OPENCL FP_CONTRACT`.
    pub contracts: bool,
    /// Whether `#pragma OPENCL EXTENSION` has disabled `cl_khr_fp64`.
    pub avoids_double: bool,
    /// The function whose body is being read.
    pub function: Option<&'a Function<'a>>,
    /// Its calls so far.
    pub calls: Vec<(&'a Function<'a>, Span)>,
    /// The greatest height of the expressions so far, which a statement expression takes on.
    pub tallest: Cell<u16>,
    unit: Unit<'a>,
    /// The block literals around this point, the innermost last.
    blocks: Vec<block::OpenBlock<'a>>,
    ndrange: OnceCell<Type<'a>>,
    /// What each open scope has bound, the innermost last.
    bindings: Vec<&'a Binding<'a>>,
    depth: u32,
    /// The functions and variables with linkage, whatever scope declared them.
    linked: FxHashMap<*const Word<'a>, Meaning<'a>>,
    variable_count: u32,
    initialised_bytes: u64,
}

impl<'a> Checker<'a> {
    pub fn new(session: &'a Session<'a>) -> Checker<'a> {
        Checker {
            session,
            contracts: session.origin != Origin::Library,
            avoids_double: false,
            function: None,
            calls: Vec::new(),
            tallest: Cell::new(0),
            unit: Unit::default(),
            blocks: Vec::new(),
            ndrange: OnceCell::new(),
            bindings: Vec::new(),
            depth: scope::FILE,
            linked: FxHashMap::default(),
            variable_count: 0,
            initialised_bytes: 0,
        }
    }

    pub fn finish(self) -> Result<Unit<'a>> {
        self.check_calls();
        self.unit.variables.iter().for_each(|variable| self.check_definition(variable));
        self.session.status().map(|()| self.unit)
    }

    /// The space of a pointee whose type names none.
    pub fn default_space(&self) -> Space {
        if self.session.options.version >= 200 { Space::Generic } else { Space::Private }
    }

    pub fn pointer_to(&self, mut pointee: Qualified<'a>) -> Type<'a> {
        pointee.qualifiers.space.get_or_insert(self.default_space());
        Type::Pointer(self.session.arena.alloc(pointee))
    }

    pub fn array_of(&self, element: Type<'a>, length: Option<u64>, span: Span) -> Result<Type<'a>> {
        if !element.is_complete() || element.is_opaque() {
            return Err(self.error(span, format!("there can be no array of `{element}`")));
        }
        self.check_size(element.size().saturating_mul(length.unwrap_or(0)), span)?;
        Ok(Type::Array(self.session.arena.alloc(Array { element, length })))
    }

    pub fn check_size(&self, size: u64, span: Span) -> Result<()> {
        if size <= limits::OBJECT_BYTES {
            return Ok(());
        }
        Err(self.error(span, format!("this type is too large: the limit is {} bytes", limits::OBJECT_BYTES)))
    }

    pub fn constant(&self, ty: Type<'a>, constant: Constant, span: Span) -> Operand<'a> {
        self.leaf(Form::Constant(constant), ty, span)
    }

    pub fn integer(&self, ty: Scalar, value: i128, span: Span) -> Operand<'a> {
        self.constant(Type::Scalar(ty), Constant::Int(ty.wrap(value)), span)
    }

    /// A value that is not an lvalue.
    pub fn make(&self, kind: Form<'a>, ty: Type<'a>, span: Span) -> Result<Operand<'a>> {
        Ok(self.session.arena.alloc(self.summarise(kind, ty, span)?))
    }

    fn leaf(&self, kind: Form<'a>, ty: Type<'a>, span: Span) -> Operand<'a> {
        self.session.arena.alloc(bare(kind, ty, span))
    }

    fn make_place(&self, kind: Form<'a>, object: Qualified<'a>, is_lvalue: bool, span: Span) -> Result<Operand<'a>> {
        let mut place = self.summarise(kind, object.ty, span)?;
        (place.qualifiers, place.is_lvalue) = (object.qualifiers, is_lvalue);
        place.is_simple &= !object.qualifiers.is_volatile;
        Ok(self.session.arena.alloc(place))
    }

    /// Derives what an expression says of its whole subtree.
    #[inline]
    fn summarise(&self, kind: Form<'a>, ty: Type<'a>, span: Span) -> Result<Expression<'a>> {
        use crate::tree::Operator::{Div, Rem};
        const HIGHEST_SIMPLE: u16 = 8;
        let mut made = bare(kind, ty, span);
        let mut absorb = |operands: &[Operand<'a>]| {
            for operand in operands {
                made.height = made.height.max(operand.height + 1);
                made.is_simple &= operand.is_simple;
                made.has_statements |= operand.has_statements;
            }
        };
        match kind {
            Form::Constant(_) | Form::Variable(_) | Form::Old => {}
            Form::CompoundLiteral(variable) => {
                variable.initialiser.get().into_iter().flatten().for_each(|part| absorb(&[part.value]));
            }
            Form::Dereference(a) | Form::Member(a, _) | Form::Swizzle(a, _) | Form::AddressOf(a) => absorb(&[a]),
            Form::Convert(a) | Form::Reinterpret(a) | Form::Splat(a) | Form::Negate(a) | Form::Not(a) => absorb(&[a]),
            Form::Element(a, b) | Form::Component(a, b) | Form::Advance(a, b, _) | Form::Comma(a, b) => absorb(&[a, b]),
            Form::Binary(_, a, b) | Form::Contracted(_, a, b) | Form::Logical(_, a, b) => absorb(&[a, b]),
            Form::Compare(_, a, b) | Form::Assign(a, b) | Form::Update { target: a, value: b, .. } => absorb(&[a, b]),
            Form::Conditional(a, b, c) => absorb(&[a, b, c]),
            Form::Vector(parts) => absorb(parts),
            Form::Call(call) => absorb(call.arguments),
            Form::Statements(..) => (made.height, made.has_statements) = (self.tallest.get() + 1, true),
        }
        self.tallest.set(self.tallest.get().max(made.height));
        made.is_simple &= made.height <= HIGHEST_SIMPLE
            && match kind {
                Form::Variable(variable) => variable.qualifiers().space() == Space::Private,
                Form::Binary(Div | Rem, _, divisor) => divisor.integer().is_some(),
                Form::CompoundLiteral(_) | Form::Dereference(_) | Form::Element(..) | Form::Component(..) => false,
                Form::Assign(..) | Form::Update { .. } | Form::Call(_) | Form::Statements(..) => false,
                _ => true,
            };
        if made.height > limits::EXPRESSION_HEIGHT {
            let message = format!("this expression is too deep: the limit is {} operators", limits::EXPRESSION_HEIGHT);
            return Err(self.session.fatal(span, message));
        }
        Ok(made)
    }

    fn designate(&self, variable: &'a Variable<'a>, span: Span) -> Result<Operand<'a>> {
        self.make_place(Form::Variable(variable), variable.declared.get(), true, span)
    }

    #[cold]
    fn error(&self, span: Span, message: impl Into<String>) -> Reported {
        self.session.error(span, message)
    }
}

fn bare<'a>(kind: Form<'a>, ty: Type<'a>, span: Span) -> Expression<'a> {
    let qualifiers = Qualifiers::default();
    Expression { kind, ty, qualifiers, is_lvalue: false, is_simple: true, has_statements: false, height: 0, span }
}
