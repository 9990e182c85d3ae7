//! `__attribute__((...))` and `[[...]]`.

use cranecl_ir::Unroll;

use super::Parser;
use crate::limits;
use crate::session::Result;
use crate::source::Span;
use crate::token::{Keyword, Kind, Token};
use crate::tree::KernelAttributes;
use crate::types::{Scalar, Type};

/// What `aligned` without a number gives: the alignment of the widest built-in type.
const LARGEST_ALIGNMENT: u32 = 128;

#[derive(Clone, Copy, Default)]
pub(super) struct Attributes<'a> {
    pub alignment: Option<u32>,
    pub is_packed: bool,
    pub is_overloadable: bool,
    pub is_weak: bool,
    pub resize: Option<Resize>,
    pub kernel: KernelAttributes<'a>,
}

/// What an attribute makes of a scalar type.
#[derive(Clone, Copy)]
pub(super) enum Resize {
    VectorLanes(u32),
    VectorBytes(u32),
    IntegerBytes(u32),
}

const OBEYED: &str = "aligned packed overloadable weak ext_vector_type vector_size mode reqd_work_group_size \
    work_group_size_hint intel_reqd_sub_group_size vec_type_hint opencl_unroll_hint";

/// These change nothing here.
const ACCEPTED: &str = "always_inline noinline flatten unused used maybe_unused const pure nothrow noreturn convergent \
    noduplicate nodebug optnone hot cold deprecated fallthrough may_alias nonnull warn_unused_result visibility \
    gnu_inline artificial format annotate endian nosvm internal_linkage align_value assume_aligned noescape leaf \
    malloc nodiscard";

pub fn is_known_attribute(name: &str) -> bool {
    OBEYED.split(' ').chain(ACCEPTED.split(' ')).any(|known| known == plain(name))
}

fn plain(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

impl<'a> Parser<'a> {
    /// attributes: (`__attribute__` `(` `(` attribute? (`,` attribute?)* `)` `)` | `[` `[` ... `]` `]`)*
    pub(super) fn attributes(&mut self, attributes: &mut Attributes<'a>) -> Result<()> {
        loop {
            let (open, close) = if self.accept_keyword(Keyword::Attribute) {
                (Kind::OpenParen, Kind::CloseParen)
            } else if self.opens_bracketed_attributes() {
                (Kind::OpenBracket, Kind::CloseBracket)
            } else {
                return Ok(());
            };
            self.expect(open).and_then(|_| self.expect(open))?;
            self.nested(|parser| parser.attribute_list(attributes))?;
            self.expect(close).and_then(|_| self.expect(close))?;
        }
    }

    pub(super) fn opens_bracketed_attributes(&mut self) -> bool {
        self.at(Kind::OpenBracket) && self.peek().kind == Kind::OpenBracket
    }

    /// A prefix such as `gnu::` makes no difference.
    fn attribute_list(&mut self, attributes: &mut Attributes<'a>) -> Result<()> {
        loop {
            if matches!(self.token.kind, Kind::Identifier | Kind::Keyword(_)) {
                let name = self.advance();
                if self.accept(Kind::Colon) {
                    self.expect(Kind::Colon)?;
                    continue;
                }
                self.attribute(name, attributes)?;
            }
            if !self.accept(Kind::Comma) {
                return Ok(());
            }
        }
    }

    fn attribute(&mut self, name: Token<'a>, attributes: &mut Attributes<'a>) -> Result<()> {
        let has_arguments = self.at(Kind::OpenParen);
        match plain(name.word.as_str()) {
            "aligned" => {
                let alignment = if has_arguments { self.parenthesised(Self::alignment)? } else { LARGEST_ALIGNMENT };
                attributes.alignment = attributes.alignment.max(Some(alignment));
            }
            "packed" => attributes.is_packed = true,
            "overloadable" => attributes.is_overloadable = true,
            "weak" => attributes.is_weak = true,
            "ext_vector_type" => attributes.resize = Some(Resize::VectorLanes(self.parenthesised(Self::positive)?)),
            "vector_size" => attributes.resize = Some(Resize::VectorBytes(self.parenthesised(Self::positive)?)),
            "mode" => attributes.resize = Some(Resize::IntegerBytes(self.parenthesised(Self::integer_mode)?)),
            "reqd_work_group_size" => attributes.kernel.group_size = Some(self.parenthesised(Self::three_sizes)?),
            "work_group_size_hint" => attributes.kernel.group_size_hint = Some(self.parenthesised(Self::three_sizes)?),
            "intel_reqd_sub_group_size" => attributes.kernel.sub_group_size = Some(self.parenthesised(Self::positive)?),
            "vec_type_hint" => attributes.kernel.type_hint = Some(self.parenthesised(Self::type_name)?.ty),
            "opencl_unroll_hint" => {
                let is_wanted = !has_arguments || self.parenthesised(Self::positive)? > 1;
                self.unroll = if is_wanted { Unroll::Wanted } else { Unroll::Unwanted };
            }
            other => {
                if !is_known_attribute(other) {
                    self.session.warn(name.span, format!("the attribute {name} is unknown, and is ignored"));
                }
                self.skip_parenthesised();
            }
        }
        Ok(())
    }

    pub(super) fn skip_parenthesised(&mut self) {
        let outside = self.parentheses;
        if self.accept(Kind::OpenParen) {
            while self.parentheses > outside && self.advance().kind != Kind::End {}
        }
    }

    pub(super) fn alignment(&mut self) -> Result<u32> {
        let span = self.token.span;
        let alignment = self.positive()?;
        if !alignment.is_power_of_two() || u64::from(alignment) > limits::ALIGNMENT {
            return Err(self
                .session
                .error(span, format!("an alignment is a power of two up to {}", limits::ALIGNMENT)));
        }
        Ok(alignment)
    }

    fn positive(&mut self) -> Result<u32> {
        let span = self.token.span;
        let number = u32::try_from(self.integer_constant()?).ok().filter(|&number| number > 0);
        number.ok_or_else(|| self.session.error(span, "expected a positive number of at most 32 bits"))
    }

    /// GCC's name for a size of integer.
    fn integer_mode(&mut self) -> Result<u32> {
        let name = self.expect(Kind::Identifier)?;
        let log = ["QI", "HI", "SI", "DI", "TI"].iter().position(|&mode| mode == plain(name.word.as_str()));
        log.map(|log| 1 << log).ok_or_else(|| self.session.error(name.span, "expected `QI`, `HI`, `SI`, `DI` or `TI`"))
    }

    fn three_sizes(&mut self) -> Result<[u32; 3]> {
        let mut sizes = [self.positive()?; 3];
        for size in &mut sizes[1..] {
            self.expect(Kind::Comma)?;
            *size = self.positive()?;
        }
        Ok(sizes)
    }

    pub(super) fn resized(&self, ty: Type<'a>, resize: Resize, span: Span) -> Result<Type<'a>> {
        let scalar = if let Type::Scalar(scalar) = ty { Some(scalar).filter(|&it| it != Scalar::Bool) } else { None };
        let lanes = match resize {
            Resize::VectorLanes(lanes) => lanes,
            Resize::VectorBytes(bytes) => bytes / scalar.map_or(1, Scalar::bytes),
            Resize::IntegerBytes(bytes) => {
                let is_signed = scalar.filter(|scalar| !scalar.is_float()).map(Scalar::is_signed);
                let suits = |it: &&Scalar| it.bytes() == bytes && Some(it.is_signed()) == is_signed;
                let integer = Scalar::ALL[1..].iter().find(suits).map(|&integer| Type::Scalar(integer));
                return integer.ok_or_else(|| self.session.error(span, "only an integer type can have a `mode`"));
            }
        };
        match scalar {
            Some(element) if !element.is_wide() && (2..=16).contains(&lanes) => Ok(Type::Vector(element, lanes as u8)),
            _ => Err(self.session.error(span, "a vector has 2 to 16 components of a built-in scalar type")),
        }
    }
}
