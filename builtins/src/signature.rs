//! The types that library functions take and return.

use cranecl_ir::{ImageAccess, ImageShape, Space};

/// One of a name's signatures.
#[derive(Clone, Debug)]
pub struct Overload {
    pub result: Type,
    pub parameters: Box<[Type]>,
    /// The function to call.
    pub symbol: &'static str,
    /// A faster function to call in the same way under `-cl-fast-relaxed-math` or `-cl-unsafe-math-optimizations`.
    pub relaxed_symbol: Option<&'static str>,
    /// Whether the symbol computes one component of a vector result. It is then called once for each, with that
    /// component of every vector argument, with scalar arguments repeated, and with every pointer advanced to that
    /// component of its pointee. Never set when the result is a scalar.
    pub is_lanewise: bool,
    /// The first language version that has it, such as 120 for OpenCL C 1.2.
    pub since: u16,
}

/// `size_t` is `ulong`, `cl_mem_fence_flags` is `uint`, and `memory_order` and `memory_scope` are `int`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    /// A scalar, of width 1, or a vector, which is passed as its 2, 3, 4, 8 or 16 components.
    Number(Element, u8),
    Pointer(Pointer),
    /// Passed as a `Ptr` to an [`ImageDescriptor`](crate::ImageDescriptor).
    Image(ImageShape, ImageAccess),
    /// Passed as an `I32` of `CLK_` flags.
    Sampler,
    /// `event_t`, passed as an `I64`. A literal 0 converts to it.
    Event,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    pub pointee: Pointee,
    pub space: Space,
    pub is_const: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pointee {
    Void,
    Number(Element, u8),
    /// `atomic_int` and its kin. `atomic_flag` is `atomic_int`.
    Atomic(Element),
    Event,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// Passed as a `Bool`.
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

impl Element {
    pub const ALL: [Element; 12] = {
        use Element::*;
        [Bool, Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double]
    };

    pub fn name(self) -> &'static str {
        ["bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"]
            [self as usize]
    }

    pub fn bits(self) -> u32 {
        [8, 8, 8, 16, 16, 32, 32, 64, 64, 16, 32, 64][self as usize]
    }

    pub fn is_float(self) -> bool {
        matches!(self, Element::Half | Element::Float | Element::Double)
    }

    pub fn is_signed_integer(self) -> bool {
        matches!(self, Element::Char | Element::Short | Element::Int | Element::Long)
    }

    pub(crate) fn named(name: &str) -> Option<Element> {
        Element::ALL.into_iter().find(|element| element.name() == name)
    }
}

impl Type {
    /// Reads a type as the library's templates spell it.
    pub(crate) fn parse(text: &str) -> Option<Type> {
        let (text, is_pointer) = text.strip_suffix('*').map_or((text, false), |pointee| (pointee, true));
        let mut pointer =
            Pointer { pointee: Pointee::Void, space: Space::Generic, is_const: false, is_volatile: false };
        let mut access = ImageAccess::ReadOnly;
        let mut words = text.split_ascii_whitespace();
        let name = words.next_back()?;
        for qualifier in words {
            match qualifier {
                "const" => pointer.is_const = true,
                "volatile" => pointer.is_volatile = true,
                "private" => pointer.space = Space::Private,
                "local" => pointer.space = Space::Local,
                "global" => pointer.space = Space::Global,
                "constant" => pointer.space = Space::Constant,
                "generic" => pointer.space = Space::Generic,
                "read_only" => access = ImageAccess::ReadOnly,
                "write_only" => access = ImageAccess::WriteOnly,
                "read_write" => access = ImageAccess::ReadWrite,
                _ => return None,
            }
        }
        if !is_pointer {
            return Type::named(name, access);
        }
        pointer.pointee = match name.strip_prefix("atomic_") {
            Some(element) => Pointee::Atomic(Element::named(element)?),
            None => match Type::named(name, access)? {
                Type::Void => Pointee::Void,
                Type::Number(element, width) => Pointee::Number(element, width),
                Type::Event => Pointee::Event,
                _ => return None,
            },
        };
        Some(Type::Pointer(pointer))
    }

    fn named(name: &str, access: ImageAccess) -> Option<Type> {
        Some(match name {
            "void" => Type::Void,
            "size_t" => Type::Number(Element::ULong, 1),
            "cl_mem_fence_flags" => Type::Number(Element::UInt, 1),
            "memory_order" | "memory_scope" => Type::Number(Element::Int, 1),
            "sampler_t" => Type::Sampler,
            "event_t" => Type::Event,
            _ if name.starts_with("image") => Type::Image(ImageShape::named(name)?, access),
            _ => {
                let element = name.trim_end_matches(|c: char| c.is_ascii_digit());
                Type::Number(Element::named(element)?, name[element.len()..].parse().unwrap_or(1))
            }
        })
    }

    /// The plain C type that is passed in the same way, which is what a library function's body sees.
    pub(crate) fn representation(self) -> String {
        match self {
            Type::Void => "void".into(),
            Type::Number(element, 1) => element.name().into(),
            Type::Number(element, width) => format!("{}{width}", element.name()),
            Type::Image(..) => "constant uint *".into(),
            Type::Sampler => "uint".into(),
            Type::Event => "ulong".into(),
            Type::Pointer(Pointer { pointee, space, is_const, is_volatile }) => {
                let pointee = match pointee {
                    Pointee::Void => Type::Void,
                    Pointee::Number(element, width) => Type::Number(element, width),
                    Pointee::Atomic(element) => Type::Number(element, 1),
                    Pointee::Event => Type::Event,
                };
                let space = match space {
                    Space::Private => "private ",
                    Space::Local => "local ",
                    Space::Global => "global ",
                    Space::Constant => "constant ",
                    Space::Generic => "",
                };
                let constness = if is_const { "const " } else { "" };
                let volatility = if is_volatile { "volatile " } else { "" };
                format!("{constness}{volatility}{space}{} *", pointee.representation())
            }
        }
    }

    /// The same number, or pointer to a number, at another width.
    pub(crate) fn widened(self, width: u8) -> Type {
        match self {
            Type::Number(element, _) => Type::Number(element, width),
            Type::Pointer(pointer @ Pointer { pointee: Pointee::Number(element, _), .. }) => {
                Type::Pointer(Pointer { pointee: Pointee::Number(element, width), ..pointer })
            }
            _ => self,
        }
    }
}
