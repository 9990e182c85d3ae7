//! The types of OpenCL C, with their sizes and alignments.

use std::cell::OnceCell;
use std::fmt;

use cranecl_ir::{ImageAccess, ImageShape, Space};

use crate::source::Span;
use crate::token::Word;
use crate::tree::Function;

/// Two types are compatible if they are equal. An enumeration is its underlying integer type.
#[derive(Clone, Copy, PartialEq)]
pub enum Type<'a> {
    Void,
    Scalar(Scalar),
    Vector(Scalar, u8),
    Atomic(Scalar),
    Pointer(&'a Qualified<'a>),
    Array(&'a Array<'a>),
    Record(&'a Record<'a>),
    Image(ImageShape, ImageAccess),
    Sampler,
    Event,
    /// Its packets, and whether this is the end that writes.
    Pipe(&'a Qualified<'a>, bool),
    Handle(Handle),
}

/// The 64-bit opaque types of OpenCL C 2.0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handle {
    Queue,
    Event,
    Reservation,
}

/// In order of conversion rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    /// 128 bits.
    LongLong,
    ULongLong,
    Half,
    Float,
    Double,
}

/// An array's qualifiers are those of its elements.
#[derive(Clone, Copy)]
pub struct Qualified<'a> {
    pub ty: Type<'a>,
    pub qualifiers: Qualifiers,
    /// What a typedef's `aligned` attribute asked for.
    pub alignment: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Qualifiers {
    /// Always known for what a pointer points to, and for a variable.
    pub space: Option<Space>,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
}

#[derive(PartialEq)]
pub struct Array<'a> {
    pub element: Type<'a>,
    pub length: Option<u64>,
}

/// A struct, a union or the captures of a block.
#[derive(Default)]
pub struct Record<'a> {
    pub tag: Option<&'a Word<'a>>,
    /// The first typedef of it, by which messages know one that has no tag.
    pub alias: OnceCell<&'a Word<'a>>,
    pub is_union: bool,
    pub layout: OnceCell<Layout<'a>>,
    pub block: OnceCell<Block<'a>>,
}

pub struct Block<'a> {
    pub result: Type<'a>,
    pub parameters: &'a [Type<'a>],
    /// None if the type is a declarator's rather than a literal's.
    pub function: Option<&'a Function<'a>>,
}

pub struct Layout<'a> {
    pub fields: &'a [Field<'a>],
    pub size: u64,
    pub align: u32,
    pub depth: u32,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// None for an anonymous struct or union.
    pub name: Option<&'a Word<'a>>,
    pub declared: Qualified<'a>,
    pub offset: u64,
    pub span: Span,
}

impl Scalar {
    pub const ALL: [Scalar; 14] = {
        use Scalar::*;
        [Bool, Char, UChar, Short, UShort, Int, UInt, Long, ULong, LongLong, ULongLong, Half, Float, Double]
    };

    pub fn name(self) -> &'static str {
        match self {
            Scalar::Bool => "bool",
            Scalar::Char => "char",
            Scalar::UChar => "uchar",
            Scalar::Short => "short",
            Scalar::UShort => "ushort",
            Scalar::Int => "int",
            Scalar::UInt => "uint",
            Scalar::Long => "long",
            Scalar::ULong => "ulong",
            Scalar::LongLong => "long long",
            Scalar::ULongLong => "unsigned long long",
            Scalar::Half => "half",
            Scalar::Float => "float",
            Scalar::Double => "double",
        }
    }

    pub fn bytes(self) -> u32 {
        use Scalar::*;
        match self {
            Bool | Char | UChar => 1,
            Short | UShort | Half => 2,
            Int | UInt | Float => 4,
            Long | ULong | Double => 8,
            LongLong | ULongLong => 16,
        }
    }

    pub fn bits(self) -> u32 {
        self.bytes() * 8
    }

    pub fn is_float(self) -> bool {
        self >= Scalar::Half
    }

    pub fn is_wide(self) -> bool {
        self.bytes() == 16
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Scalar::Char | Scalar::Short | Scalar::Int | Scalar::Long | Scalar::LongLong)
    }

    /// The integer promotions.
    pub fn promoted(self) -> Scalar {
        self.max(Scalar::Int)
    }

    /// The usual arithmetic conversions. Each signed type is wider than all of lower rank, so the higher rank wins.
    pub fn common(self, other: Scalar) -> Scalar {
        self.max(other).promoted()
    }

    /// The signed integer of the same size, which a comparison of vectors yields.
    pub fn mask(self) -> Scalar {
        [Scalar::Char, Scalar::Short, Scalar::Int, Scalar::Long, Scalar::LongLong][self.bytes().ilog2() as usize]
    }

    /// The value that an integer type keeps of a number.
    pub fn wrap(self, value: i128) -> i128 {
        let unused = 128 - self.bits();
        if self.is_signed() { value << unused >> unused } else { ((value as u128) << unused >> unused) as i128 }
    }

    pub fn holds(self, value: i128) -> bool {
        self.wrap(value) == value
    }
}

impl<'a> Type<'a> {
    pub const BOOL: Type<'a> = Type::Scalar(Scalar::Bool);
    pub const INT: Type<'a> = Type::Scalar(Scalar::Int);
    pub const LONG: Type<'a> = Type::Scalar(Scalar::Long);
    pub const SIZE: Type<'a> = Type::Scalar(Scalar::ULong);

    /// A scalar for one lane.
    pub fn of_lanes(element: Scalar, lanes: u8) -> Type<'a> {
        if lanes == 1 { Type::Scalar(element) } else { Type::Vector(element, lanes) }
    }

    /// The element and the lanes of a scalar or a vector.
    pub fn shape(self) -> Option<(Scalar, u8)> {
        match self {
            Type::Scalar(scalar) => Some((scalar, 1)),
            Type::Vector(element, lanes) => Some((element, lanes)),
            _ => None,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Type::Scalar(scalar) if !scalar.is_float())
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Type::Vector(..))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, Type::Array(_) | Type::Record(_))
    }

    /// Whether a value of it can only be passed on: there is no pointer to it, and no array or member of it.
    pub fn is_opaque(self) -> bool {
        matches!(self, Type::Image(..) | Type::Sampler | Type::Pipe(..)) || self.block().is_some()
    }

    pub fn block(self) -> Option<&'a Block<'a>> {
        if let Type::Record(record) = self { record.block.get() } else { None }
    }

    pub fn is_complete(self) -> bool {
        match self {
            Type::Void => false,
            Type::Array(array) => array.length.is_some(),
            Type::Record(record) => record.layout.get().is_some(),
            _ => true,
        }
    }

    /// One for `void`, as in clang, and zero for other incomplete types.
    pub fn size(self) -> u64 {
        match self {
            Type::Void => 1,
            Type::Scalar(scalar) | Type::Atomic(scalar) => scalar.bytes().into(),
            Type::Vector(element, lanes) => u64::from(element.bytes()) * u64::from(lanes.next_power_of_two()),
            Type::Sampler => 4,
            Type::Pointer(_) | Type::Image(..) | Type::Event | Type::Pipe(..) | Type::Handle(_) => 8,
            Type::Array(array) => array.element.size() * array.length.unwrap_or(0),
            Type::Record(record) => record.layout.get().map_or(0, |layout| layout.size),
        }
    }

    pub fn align(self) -> u32 {
        match self {
            Type::Array(array) => array.element.align(),
            Type::Record(record) => record.layout.get().map_or(1, |layout| layout.align),
            _ => self.size() as u32,
        }
    }

    /// How many types lie within one another, which bounds every recursion over this one.
    pub fn depth(self) -> u32 {
        match self {
            Type::Pointer(inner) | Type::Pipe(inner, _) => inner.ty.depth() + 1,
            Type::Array(array) => array.element.depth() + 1,
            Type::Record(record) => record.layout.get().map_or(0, |layout| layout.depth),
            _ => 0,
        }
    }

    /// What an array of any dimension is made of; any other type itself.
    pub fn innermost_element(self) -> Type<'a> {
        if let Type::Array(array) = self { array.element.innermost_element() } else { self }
    }

    pub fn with(self, qualifiers: Qualifiers) -> Qualified<'a> {
        Qualified { ty: self, qualifiers, alignment: None }
    }

    pub fn unqualified(self) -> Qualified<'a> {
        self.with(Qualifiers::default())
    }
}

impl Qualified<'_> {
    pub fn align(&self) -> u32 {
        self.alignment.unwrap_or_else(|| self.ty.align())
    }
}

impl Qualifiers {
    pub fn in_space(self, space: Space) -> Qualifiers {
        Qualifiers { space: Some(space), ..self }
    }

    pub fn space(self) -> Space {
        self.space.unwrap_or(Space::Private)
    }

    /// Both sets together, in this one's address space if it has any.
    pub fn union(self, other: Qualifiers) -> Qualifiers {
        Qualifiers {
            space: self.space.or(other.space),
            is_const: self.is_const | other.is_const,
            is_volatile: self.is_volatile | other.is_volatile,
            is_restrict: self.is_restrict | other.is_restrict,
        }
    }
}

impl<'a> Record<'a> {
    pub fn fields(&self) -> &'a [Field<'a>] {
        self.layout.get().map_or(&[], |layout| layout.fields)
    }

    /// The number of the field that has this name, or of the anonymous one that contains it.
    pub fn position(&self, name: &'a Word<'a>) -> Option<usize> {
        self.fields().iter().position(|field| match (field.name, field.declared.ty) {
            (None, Type::Record(inner)) => inner.position(name).is_some(),
            (own, _) => own == Some(name),
        })
    }

    /// A field, also of an anonymous member, with its offset from the start of this record.
    pub fn field(&self, name: &'a Word<'a>) -> Option<Field<'a>> {
        let field = self.fields()[self.position(name)?];
        match (field.name, field.declared.ty) {
            (None, Type::Record(inner)) => {
                inner.field(name).map(|inner| Field { offset: field.offset + inner.offset, ..inner })
            }
            _ => Some(field),
        }
    }
}

/// Whether a pointer into `inner` converts to a pointer into `outer` without a cast.
pub fn encloses(outer: Space, inner: Space) -> bool {
    outer == inner || (outer == Space::Generic && inner != Space::Constant)
}

pub fn space_name(space: Space) -> &'static str {
    match space {
        Space::Private => "private",
        Space::Local => "local",
        Space::Global => "global",
        Space::Constant => "constant",
        Space::Generic => "generic",
    }
}

impl PartialEq for Qualified<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty && self.qualifiers == other.qualifiers
    }
}

impl PartialEq for Record<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Block { result, parameters, .. }) = self.block() {
            return write!(
                f,
                "{result} (^)({})",
                parameters.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
            );
        }
        match *self {
            Type::Void => f.write_str("void"),
            Type::Scalar(scalar) => f.write_str(scalar.name()),
            Type::Vector(element, lanes) => write!(f, "{}{lanes}", element.name()),
            Type::Atomic(scalar) => write!(f, "atomic_{}", scalar.name()),
            Type::Pointer(pointee) => write!(f, "{pointee} *"),
            Type::Array(_) => {
                write!(f, "{}", self.innermost_element())?;
                let mut rest = *self;
                while let Type::Array(array) = rest {
                    write!(f, "[{}]", array.length.map(|length| length.to_string()).unwrap_or_default())?;
                    rest = array.element;
                }
                Ok(())
            }
            Type::Record(Record { tag: None, alias, .. }) if alias.get().is_some() => {
                alias.get().iter().try_for_each(|alias| write!(f, "{alias}"))
            }
            Type::Record(record) => {
                f.write_str(if record.is_union { "union " } else { "struct " })?;
                if let Some(tag) = record.tag { write!(f, "{tag}") } else { f.write_str("{...}") }
            }
            Type::Image(shape, ImageAccess::ReadOnly) => write!(f, "read_only {}", shape.name()),
            Type::Image(shape, ImageAccess::WriteOnly) => write!(f, "write_only {}", shape.name()),
            Type::Image(shape, ImageAccess::ReadWrite) => write!(f, "read_write {}", shape.name()),
            Type::Sampler => f.write_str("sampler_t"),
            Type::Event => f.write_str("event_t"),
            Type::Pipe(packet, false) => write!(f, "read_only pipe {}", packet.ty),
            Type::Pipe(packet, true) => write!(f, "write_only pipe {}", packet.ty),
            Type::Handle(handle) => f.write_str(["queue_t", "clk_event_t", "reserve_id_t"][handle as usize]),
        }
    }
}

impl fmt::Display for Qualified<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Qualifiers { space, is_const, is_volatile, .. } = self.qualifiers;
        let mut words = [is_const.then_some("const"), is_volatile.then_some("volatile"), space.map(space_name)]
            .into_iter()
            .flatten();
        if let Type::Pointer(_) = self.ty {
            write!(f, "{}", self.ty)?;
            words.try_for_each(|word| write!(f, " {word}"))
        } else {
            words.try_for_each(|word| write!(f, "{word} "))?;
            write!(f, "{}", self.ty)
        }
    }
}
