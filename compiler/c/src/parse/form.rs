//! Expressions that look like calls, but take types.

use super::Parser;
use crate::session::Result;
use crate::token::{Keyword, Kind, Token};
use crate::tree::Operand;
use crate::types::{Scalar, Type};

pub fn is_builtin_form(name: &str) -> bool {
    matches!(
        name.strip_prefix("__builtin_"),
        Some("astype" | "bit_cast" | "convertvector" | "offsetof" | "types_compatible_p")
    )
}

impl<'a> Parser<'a> {
    /// What stands between the parentheses.
    pub(super) fn builtin_form(&mut self, name: Token<'a>) -> Result<Operand<'a>> {
        let span = name.span;
        if matches!(name.word.text, b"__builtin_astype" | b"__builtin_convertvector") {
            let operand = self.assignment()?;
            self.expect(Kind::Comma)?;
            let ty = self.type_name()?.ty;
            return if name.is_word("__builtin_astype") {
                self.check.reinterpret(operand, ty, span)
            } else {
                self.check.convert_vector(operand, ty, span)
            };
        }
        let first = self.type_name()?.ty;
        self.expect(Kind::Comma)?;
        if name.is_word("__builtin_bit_cast") {
            let operand = self.assignment()?;
            return self.check.reinterpret(operand, first, span);
        } else if name.is_word("__builtin_offsetof") {
            let offset = self.member_offset(first)?;
            return Ok(self.check.integer(Scalar::ULong, offset, span));
        }
        let second = self.type_name()?.ty;
        Ok(self.check.integer(Scalar::Int, (first == second).into(), span))
    }

    /// name (`.` name | `[` constant `]`)*
    fn member_offset(&mut self, mut ty: Type<'a>) -> Result<i128> {
        let mut offset: i128 = 0;
        loop {
            let name = self.expect(Kind::Identifier)?;
            let field = self.check.field(ty, name)?;
            (ty, offset) = (field.declared.ty, offset.wrapping_add(field.offset.into()));
            while let Type::Array(array) = ty
                && self.accept(Kind::OpenBracket)
            {
                ty = array.element;
                offset = offset.wrapping_add(self.integer_constant()?.wrapping_mul(ty.size().into()));
                self.expect(Kind::CloseBracket)?;
            }
            if !self.accept(Kind::Dot) {
                return Ok(offset);
            }
        }
    }

    /// `_Generic` `(` assignment (`,` (type-name | `default`) `:` assignment)+ `)`
    pub(super) fn generic_selection(&mut self) -> Result<Operand<'a>> {
        let span = self.advance().span;
        self.parenthesised(|parser| {
            let control = parser.unevaluated(Self::assignment).and_then(|control| parser.check.value(control))?.ty;
            let (mut chosen, mut default) = (None, None);
            while parser.accept(Kind::Comma) {
                let ty = if parser.accept_keyword(Keyword::Default) { None } else { Some(parser.type_name()?.ty) };
                parser.expect(Kind::Colon)?;
                match ty {
                    None => default = Some(parser.assignment()?),
                    Some(ty) if ty == control && chosen.is_none() => chosen = Some(parser.assignment()?),
                    Some(_) => _ = parser.unevaluated(Self::assignment)?,
                }
            }
            chosen.or(default).ok_or_else(|| parser.session.error(span, format!("there is no choice for `{control}`")))
        })
    }
}
