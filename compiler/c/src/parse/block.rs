//! Block literals.

use super::Parser;
use super::attribute::Attributes;
use super::declarator::Place;
use crate::check::Parameter;
use crate::session::Result;
use crate::token::Kind;
use crate::tree::{Operand, Statement};

impl<'a> Parser<'a> {
    /// block-literal: `^` type-name? (`(` parameters `)`)? block
    pub(super) fn block_literal(&mut self) -> Result<Operand<'a>> {
        let span = self.advance().span;
        self.require_blocks(span)?;
        let (jumps, depth, tallest) = (std::mem::take(&mut self.jumps), self.check.enter(), self.check.tallest.get());
        self.check.begin_block(span);
        let body = self.nested(Self::block_definition);
        let label_count = self.finish_jumps();
        self.jumps = jumps;
        self.check.leave(depth);
        self.check.tallest.set(tallest);
        self.check.end_block(body, label_count)
    }

    pub(super) fn require_blocks(&self, span: crate::source::Span) -> Result<()> {
        let has_blocks = self.session.options.version >= 200;
        if has_blocks { Ok(()) } else { Err(self.session.error(span, "blocks need OpenCL C 2.0: see `-cl-std`")) }
    }

    fn block_definition(&mut self) -> Result<(&'a [Parameter<'a>], &'a [Statement<'a>])> {
        let mut parameters = &[][..];
        if self.at(Kind::OpenParen) {
            parameters = self.parenthesised(|parser| parser.parameters(parser.session.empty_word))?;
        } else if !self.at(Kind::OpenBrace) {
            let specifiers = self.specifiers(Attributes::default())?;
            let head = self.declarator(&specifiers, Place::TypeName)?;
            parameters = head.parameters.unwrap_or_default();
            parameters.iter().try_for_each(|parameter| self.check.bind_parameter(parameter.variable))?;
            self.check.settle_result(head.declared.ty, head.span)?;
        }
        Ok((parameters, self.collect(Self::block_items)?))
    }
}
