//! The words that start a declaration: its storage class, its qualifiers and its base type.

use cranecl_ir::{ImageAccess, Space};

use super::Parser;
use super::attribute::Attributes;
use crate::check::{Meaning, Parameter, StorageClass};
use crate::session::Result;
use crate::source::Span;
use crate::token::{Keyword, Kind, Token};
use crate::types::{Qualified, Qualifiers, Scalar, Type};

#[derive(Clone, Copy)]
pub(super) struct Specifiers<'a> {
    pub base: Qualified<'a>,
    /// Those of a typedef of a function, whose result is the base.
    pub parameters: Option<&'a [Parameter<'a>]>,
    pub class: StorageClass,
    pub is_inline: bool,
    /// `__auto_type`: the initialiser gives the type.
    pub is_inferred: bool,
    pub attributes: Attributes<'a>,
    /// The typedef or enumeration that names the base type.
    pub spelling: Option<&'a str>,
}

/// The keywords of an arithmetic type, which may come in any order.
#[derive(Default)]
struct Arithmetic {
    core: Option<Keyword>,
    sign: Option<Keyword>,
    shorts: u32,
    longs: u32,
    is_started: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn starts_type(&self, token: Token<'a>) -> bool {
        match token.kind {
            Kind::Keyword(keyword) => keyword >= Keyword::Const,
            Kind::Identifier => self.check.typedef(token.word).is_some(),
            _ => false,
        }
    }

    pub(super) fn starts_declaration(&self) -> bool {
        matches!(self.token.kind, Kind::Keyword(keyword) if keyword >= Keyword::Typedef) || self.starts_type(self.token)
    }

    /// specifiers: (storage-class | qualifier | type-specifier | function-specifier | attributes)+
    pub(super) fn specifiers(&mut self, attributes: Attributes<'a>) -> Result<Specifiers<'a>> {
        use Keyword::*;
        let span = self.token.span;
        let mut read = Specifiers {
            base: Type::Void.unqualified(),
            parameters: None,
            class: StorageClass::None,
            is_inline: false,
            is_inferred: false,
            attributes,
            spelling: None,
        };
        if self.opens_bracketed_attributes() {
            self.attributes(&mut read.attributes)?;
        }
        let (mut arithmetic, mut named, mut access) = (Arithmetic::default(), None, None);
        let (mut qualifiers, mut is_pipe) = (Qualifiers::default(), false);
        loop {
            let has_type = named.is_some() || arithmetic.is_started;
            let keyword = match self.token.kind {
                Kind::Keyword(keyword) if keyword >= Typedef || keyword == Extension => keyword,
                Kind::Identifier if !has_type => {
                    let Some((ty, parameters)) = self.check.typedef(self.token.word) else { break };
                    read.parameters = parameters;
                    (named, read.spelling) = (Some(ty), Some(self.advance().word.as_str()));
                    continue;
                }
                _ => break,
            };
            if self.qualifier(&mut qualifiers)? {
                continue;
            }
            match keyword {
                Attribute => self.attributes(&mut read.attributes)?,
                Alignas => read.attributes.alignment = read.attributes.alignment.max(Some(self.alignas()?)),
                Struct | Union | Enum | Typeof | Atomic | AutoType | Void if !has_type => {
                    read.is_inferred = keyword == AutoType;
                    named = Some(self.named_type(keyword, &mut read.spelling)?);
                }
                _ => {
                    match keyword {
                        Typedef if read.class == StorageClass::None => read.class = StorageClass::Typedef,
                        Extern if matches!(read.class, StorageClass::None | StorageClass::Extern) => {
                            read.class = StorageClass::Extern
                        }
                        Static if matches!(read.class, StorageClass::None | StorageClass::Static) => {
                            read.class = StorageClass::Static
                        }
                        Auto | Register | Noreturn | Extension => {}
                        Inline => read.is_inline = true,
                        Kernel => read.attributes.kernel.is_kernel = true,
                        Pipe => is_pipe = true,
                        ReadOnly => access = Some(ImageAccess::ReadOnly),
                        WriteOnly => access = Some(ImageAccess::WriteOnly),
                        ReadWrite => access = Some(ImageAccess::ReadWrite),
                        _ if named.is_none() && arithmetic.add(keyword) => {}
                        _ => {
                            return Err(self
                                .session
                                .error(self.token.span, format!("{} does not fit what precedes it", self.token)));
                        }
                    }
                    self.advance();
                }
            }
        }
        read.base = match named {
            Some(named) => named,
            None if arithmetic.is_started => {
                let scalar = arithmetic.scalar().ok_or_else(|| self.session.error(span, "these words name no type"))?;
                Type::Scalar(scalar).unqualified()
            }
            None if self.token.span != span && self.at(Kind::Identifier) && self.ends_name() => {
                self.session.warn(self.token.span, format!("{} has no type, and is taken to be `int`", self.token));
                Type::INT.unqualified()
            }
            None => return Err(self.missing_type()),
        };
        if is_pipe {
            if !read.base.ty.is_complete() || read.base.ty.is_opaque() || read.base.ty.size() > u32::MAX.into() {
                return Err(self.session.error(span, format!("a pipe cannot carry `{}`", read.base.ty)));
            }
            read.base = Type::Pipe(self.session.arena.alloc(read.base), false).unqualified();
        }
        self.qualify(&mut read.base, qualifiers, access, span)?;
        if let Some(resize) = read.attributes.resize.take() {
            read.base.ty = self.resized(read.base.ty, resize, span)?;
        }
        Ok(read)
    }

    fn ends_name(&mut self) -> bool {
        matches!(self.peek().kind, Kind::Equal | Kind::Comma | Kind::Semicolon | Kind::OpenBracket | Kind::CloseParen)
    }

    fn missing_type(&mut self) -> crate::session::Reported {
        match (self.token.kind, self.check.lookup(self.token.word)) {
            (Kind::Identifier, None) => self.check.undeclared(self.token),
            (Kind::Identifier, Some(Meaning::Faulty(reported))) => reported,
            _ => self.expected("a type"),
        }
    }

    /// Reads one of `const`, `volatile`, `restrict` and the address spaces, if it is there.
    pub(super) fn qualifier(&mut self, qualifiers: &mut Qualifiers) -> Result<bool> {
        let Kind::Keyword(keyword) = self.token.kind else { return Ok(false) };
        let earlier = qualifiers.space;
        match keyword {
            Keyword::Const => qualifiers.is_const = true,
            Keyword::Volatile => qualifiers.is_volatile = true,
            Keyword::Restrict => qualifiers.is_restrict = true,
            Keyword::Global => qualifiers.space = Some(Space::Global),
            Keyword::Local => qualifiers.space = Some(Space::Local),
            Keyword::Constant => qualifiers.space = Some(Space::Constant),
            Keyword::Private => qualifiers.space = Some(Space::Private),
            Keyword::Generic => qualifiers.space = Some(Space::Generic),
            _ => return Ok(false),
        }
        if earlier.is_some() && earlier != qualifiers.space {
            return Err(self.session.error(self.token.span, TWO_SPACES));
        }
        self.advance();
        Ok(true)
    }

    fn qualify(
        &self,
        base: &mut Qualified<'a>,
        added: Qualifiers,
        access: Option<ImageAccess>,
        span: Span,
    ) -> Result<()> {
        if added.space.zip(base.qualifiers.space).is_some_and(|(new, old)| new != old) {
            return Err(self.session.error(span, TWO_SPACES));
        }
        base.qualifiers = base.qualifiers.union(added);
        match (base.ty, access) {
            (Type::Image(..), Some(ImageAccess::ReadWrite)) if self.session.options.version < 200 => {
                return Err(self.session.error(span, "`read_write` images need OpenCL C 2.0: see `-cl-std`"));
            }
            (Type::Image(shape, _), Some(access)) => base.ty = Type::Image(shape, access),
            (Type::Pipe(..), Some(ImageAccess::ReadWrite)) => {
                return Err(self.session.error(span, "a pipe is either `read_only` or `write_only`"));
            }
            (Type::Pipe(packet, _), Some(access)) => base.ty = Type::Pipe(packet, access == ImageAccess::WriteOnly),
            (_, Some(_)) => {
                return Err(self.session.error(span, "only an image or a pipe can have an access qualifier"));
            }
            (_, None) => {}
        }
        Ok(())
    }

    fn named_type(&mut self, keyword: Keyword, spelling: &mut Option<&'a str>) -> Result<Qualified<'a>> {
        let span = self.advance().span;
        Ok(match keyword {
            Keyword::Struct | Keyword::Union => {
                self.nested(|parser| parser.record(keyword == Keyword::Union))?.unqualified()
            }
            Keyword::Enum => self.nested(|parser| parser.enumeration(spelling))?.unqualified(),
            Keyword::Typeof => self.parenthesised(|parser| {
                if parser.starts_type(parser.token) {
                    return parser.type_name();
                }
                let operand = parser.unevaluated(Self::expression)?;
                // So that `typeof(a[0]) x` declares a variable in a function, wherever `a` points.
                Ok(operand.ty.with(Qualifiers { space: None, ..operand.qualifiers }))
            })?,
            Keyword::Atomic => match self.parenthesised(Self::type_name)?.ty {
                Type::Scalar(scalar) if matches!(scalar.bytes(), 4 | 8) => Type::Atomic(scalar).unqualified(),
                ty => return Err(self.session.error(span, format!("`{ty}` has no atomic form"))),
            },
            _ => Type::Void.unqualified(),
        })
    }

    fn alignas(&mut self) -> Result<u32> {
        self.advance();
        self.parenthesised(|parser| {
            if parser.starts_type(parser.token) { Ok(parser.type_name()?.align()) } else { parser.alignment() }
        })
    }
}

const TWO_SPACES: &str = "a type can be in only one address space";

impl Arithmetic {
    /// False if the keyword does not fit.
    fn add(&mut self, keyword: Keyword) -> bool {
        use Keyword::*;
        self.is_started = true;
        match keyword {
            Short => self.shorts += 1,
            Long => self.longs += 1,
            Signed | Unsigned => return self.sign.replace(keyword).is_none_or(|earlier| earlier == keyword),
            Bool | Char | Int | Int128 | Half | Float | Double => return self.core.replace(keyword).is_none(),
            _ => return false,
        }
        true
    }

    fn scalar(&self) -> Option<Scalar> {
        let (signed, unsigned) = match (self.core.unwrap_or(Keyword::Int), self.shorts, self.longs, self.sign) {
            (Keyword::Bool, 0, 0, None) => return Some(Scalar::Bool),
            (Keyword::Half, 0, 0, None) => return Some(Scalar::Half),
            (Keyword::Float, 0, 0, None) => return Some(Scalar::Float),
            (Keyword::Double, 0, 0 | 1, None) => return Some(Scalar::Double),
            (Keyword::Char, 0, 0, _) => (Scalar::Char, Scalar::UChar),
            (Keyword::Int, 1, 0, _) => (Scalar::Short, Scalar::UShort),
            (Keyword::Int, 0, 0, _) => (Scalar::Int, Scalar::UInt),
            (Keyword::Int, 0, 1, _) => (Scalar::Long, Scalar::ULong),
            (Keyword::Int, 0, 2, _) | (Keyword::Int128, 0, 0, _) => (Scalar::LongLong, Scalar::ULongLong),
            _ => return None,
        };
        Some(if self.sign == Some(Keyword::Unsigned) { unsigned } else { signed })
    }
}
