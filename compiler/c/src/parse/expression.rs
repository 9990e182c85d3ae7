//! Expressions.

use smallvec::SmallVec;

use super::Parser;
use crate::literal;
use crate::session::Result;
use crate::source::Span;
use crate::token::{Keyword, Kind, Token};
use crate::tree::{Form, Operand, Operator, Part};
use crate::types::{Qualified, Scalar, Type};

impl<'a> Parser<'a> {
    /// expression: assignment (`,` assignment)*
    pub(super) fn expression(&mut self) -> Result<Operand<'a>> {
        let mut left = self.assignment()?;
        while self.at(Kind::Comma) {
            let span = self.advance().span;
            let right = self.assignment()?;
            left = self.check.comma(left, right, span)?;
        }
        Ok(left)
    }

    /// assignment: conditional (assignment-operator assignment)?
    pub(super) fn assignment(&mut self) -> Result<Operand<'a>> {
        let target = self.conditional()?;
        // Every plain binary operator has been consumed, so one that remains is a compound assignment.
        if !self.at(Kind::Equal) && Operator::of(self.token.kind).is_none() {
            return Ok(target);
        }
        let operator = self.advance();
        let value = self.nested(Self::assignment)?;
        self.check.assign(operator, target, value)
    }

    pub(super) fn integer_constant(&mut self) -> Result<i128> {
        let operand = self.conditional()?;
        self.check.integer_constant(operand)
    }

    /// Calls in an operand that never runs are no recursion.
    pub(super) fn unevaluated(
        &mut self,
        operand: impl FnOnce(&mut Self) -> Result<Operand<'a>>,
    ) -> Result<Operand<'a>> {
        let calls = self.check.calls.len();
        let operand = self.nested(operand);
        self.check.calls.truncate(calls);
        operand
    }

    /// conditional: binary (`?` expression? `:` conditional)?
    fn conditional(&mut self) -> Result<Operand<'a>> {
        let condition = self.binary(1)?;
        if !self.at(Kind::Question) {
            return Ok(condition);
        }
        let question = self.advance();
        self.nested(|parser| {
            let (condition, then) = match parser.token.kind {
                Kind::Colon => parser.check.remembered(condition)?,
                _ => (condition, parser.expression()?),
            };
            parser.expect(Kind::Colon)?;
            let otherwise = parser.conditional()?;
            parser.check.conditional(question, condition, then, otherwise)
        })
    }

    /// Operands and the operators that bind at least this tightly.
    fn binary(&mut self, weakest: u8) -> Result<Operand<'a>> {
        let mut left = self.unary()?;
        while let Some(precedence) = self.token.kind.precedence()
            && precedence >= weakest
        {
            let operator = self.advance();
            let right = self.binary(precedence + 1)?;
            left = self.check.binary(operator, left, right)?;
        }
        Ok(left)
    }

    /// unary: unary-operator unary | `(` type-name `)` unary | `sizeof` operand | primary suffix*
    fn unary(&mut self) -> Result<Operand<'a>> {
        let kind = self.token.kind;
        match kind {
            Kind::Plus
            | Kind::Minus
            | Kind::Tilde
            | Kind::Bang
            | Kind::Star
            | Kind::Amp
            | Kind::PlusPlus
            | Kind::MinusMinus
            | Kind::Keyword(Keyword::Extension) => self.nested(Self::prefixed),
            Kind::Keyword(keyword @ (Keyword::Sizeof | Keyword::Alignof | Keyword::VecStep)) => self.measure(keyword),
            Kind::OpenParen if self.opens_type_name() => self.nested(Self::cast),
            _ => {
                let primary = self.primary()?;
                self.suffixes(primary)
            }
        }
    }

    fn prefixed(&mut self) -> Result<Operand<'a>> {
        let operator = self.advance();
        let operand = self.unary()?;
        match operator.kind {
            Kind::Star => self.check.dereference(operand, operator.span),
            Kind::Amp => self.check.address_of(operand, operator.span),
            Kind::PlusPlus | Kind::MinusMinus => self.check.step(operator, operand, false),
            Kind::Keyword(_) => Ok(operand),
            _ => self.check.unary(operator, operand),
        }
    }

    fn opens_type_name(&mut self) -> bool {
        self.at(Kind::OpenParen) && {
            let next = self.peek();
            self.starts_type(next)
        }
    }

    /// cast: `(` type-name `)` (unary | braced suffix* | `(` components `)` suffix*)
    fn cast(&mut self) -> Result<Operand<'a>> {
        let span = self.token.span;
        let target = self.parenthesised(Self::type_name)?;
        if self.at(Kind::OpenBrace) {
            return self.compound_literal(target, span);
        }
        if target.ty.is_vector()
            && self.at(Kind::OpenParen)
            && !self.opens_type_name()
            && self.peek().kind != Kind::OpenBrace
        {
            let parts = self.arguments()?;
            let vector = self.check.vector(target.ty, &parts, false, span)?;
            return self.suffixes(vector);
        }
        let operand = self.unary()?;
        if let Type::Record(union) = target.ty
            && union.is_union
        {
            let value = self.check.value(operand)?;
            if union.fields().iter().any(|field| field.declared.ty == value.ty) {
                let parts = self.session.arena.alloc([Part { offset: 0, value }]);
                let literal = self.check.compound_literal(target, parts, span)?;
                return self.check.cast(literal, target.ty, span);
            }
        }
        self.check.cast(operand, target.ty, span)
    }

    fn compound_literal(&mut self, declared: Qualified<'a>, span: Span) -> Result<Operand<'a>> {
        let (ty, parts) = self.initialiser(declared.ty)?;
        let literal = self.check.compound_literal(Qualified { ty, ..declared }, parts, span)?;
        self.suffixes(literal)
    }

    /// (`sizeof` | `_Alignof` | `vec_step`) (`(` type-name `)` | unary)
    fn measure(&mut self, keyword: Keyword) -> Result<Operand<'a>> {
        let operator = self.advance();
        let span = operator.span;
        let measured = if self.opens_type_name() {
            let named = self.parenthesised(Self::type_name)?;
            if self.at(Kind::OpenBrace) {
                self.unevaluated(|parser| parser.compound_literal(named, span))?.ty.unqualified()
            } else {
                named
            }
        } else {
            let operand = self.unevaluated(Self::unary)?;
            if let Form::Variable(variable) = operand.kind { variable.declared.get() } else { operand.ty.unqualified() }
        };
        let (ty, number) = match (keyword, measured.ty.shape()) {
            (Keyword::VecStep, Some((_, lanes))) => (Scalar::Int, lanes.next_power_of_two().into()),
            (Keyword::Sizeof, _) if measured.ty.is_complete() || measured.ty == Type::Void => {
                (Scalar::ULong, measured.ty.size())
            }
            (Keyword::Alignof, _) if measured.ty.innermost_element().is_complete() => {
                (Scalar::ULong, measured.align().into())
            }
            _ => return Err(self.session.error(span, format!("{operator} cannot be applied to `{}`", measured.ty))),
        };
        Ok(self.check.integer(ty, number.into(), span))
    }

    /// suffix: `[` expression `]` | `.` name | `->` name | `++` | `--`
    fn suffixes(&mut self, mut operand: Operand<'a>) -> Result<Operand<'a>> {
        loop {
            let token = self.token;
            operand = match token.kind {
                Kind::OpenBracket => {
                    self.advance();
                    let index = self.nested(Self::expression)?;
                    self.expect(Kind::CloseBracket)?;
                    self.check.subscript(operand, index, token.span)?
                }
                Kind::Dot | Kind::Arrow => {
                    self.advance();
                    let whole =
                        if token.kind == Kind::Arrow { self.check.dereference(operand, token.span)? } else { operand };
                    let name = self.expect(Kind::Identifier)?;
                    self.check.member(whole, name)?
                }
                Kind::PlusPlus | Kind::MinusMinus => {
                    self.advance();
                    self.check.step(token, operand, true)?
                }
                Kind::OpenParen if operand.ty.block().is_some() => {
                    let arguments = self.arguments()?;
                    self.check.call_block(operand, &arguments, token.span)?
                }
                Kind::OpenParen => {
                    return Err(self.session.error(token.span, format!("`{}` cannot be called", operand.ty)));
                }
                _ => return Ok(operand),
            };
        }
    }

    /// primary: name | name `(` arguments `)` | number | character | string+ | `(` expression `)` | `(` block `)`
    fn primary(&mut self) -> Result<Operand<'a>> {
        let token = self.token;
        let session = self.session;
        let fail = |reason: &str| session.error(token.span, reason);
        match token.kind {
            Kind::Identifier => {
                self.advance();
                self.name(token)
            }
            Kind::Number => {
                self.advance();
                let unsuffixed =
                    if session.options.single_precision_constants { Scalar::Float } else { Scalar::Double };
                let (ty, constant) = literal::number(token.word.text, unsuffixed).map_err(fail)?;
                Ok(self.check.constant(Type::Scalar(ty), constant, token.span))
            }
            Kind::Character => {
                self.advance();
                Ok(self.check.integer(
                    Scalar::Int,
                    literal::character(token.word.text).map_err(fail)?.into(),
                    token.span,
                ))
            }
            Kind::String => {
                let bytes = self.string_bytes()?;
                self.check.string(&bytes, token.span)
            }
            Kind::Keyword(keyword @ (Keyword::True | Keyword::False)) => {
                self.advance();
                Ok(self.check.integer(Scalar::Bool, (keyword == Keyword::True).into(), token.span))
            }
            Kind::Keyword(Keyword::Selection) => self.generic_selection(),
            Kind::Keyword(Keyword::Asm) => Err(fail("inline assembly is not supported")),
            Kind::Caret => self.block_literal(),
            Kind::OpenParen => self.group(),
            _ => Err(self.expected("an expression")),
        }
    }

    fn group(&mut self) -> Result<Operand<'a>> {
        self.advance();
        // `(min)(a, b)` is how a program gets past a macro named `min`.
        if self.at(Kind::Identifier) && self.peek().kind == Kind::CloseParen {
            let name = self.advance();
            self.advance();
            return self.name(name);
        }
        let inner =
            self.nested(if self.at(Kind::OpenBrace) { Self::statement_expression } else { Self::expression })?;
        self.expect(Kind::CloseParen).map(|_| inner)
    }

    fn name(&mut self, name: Token<'a>) -> Result<Operand<'a>> {
        if self.at(Kind::OpenParen) {
            if let Some(callable) = self.check.callable(name.word) {
                let mut arguments = self.arguments()?;
                return self.check.call(name, callable, &mut arguments);
            } else if super::is_builtin_form(name.word.as_str()) {
                return self.parenthesised(|parser| parser.builtin_form(name));
            }
        }
        self.check.identifier(name)
    }

    /// `(` (assignment (`,` assignment)*)? `)`
    fn arguments(&mut self) -> Result<SmallVec<[Operand<'a>; 8]>> {
        self.parenthesised(|parser| {
            let mut arguments = SmallVec::new();
            while if arguments.is_empty() { !parser.at(Kind::CloseParen) } else { parser.accept(Kind::Comma) } {
                arguments.push(parser.assignment()?);
            }
            Ok(arguments)
        })
    }

    /// Adjacent strings, joined.
    pub(super) fn string_bytes(&mut self) -> Result<Vec<u8>> {
        if !self.at(Kind::String) {
            return Err(self.expected("a string"));
        }
        let mut bytes = Vec::new();
        while self.at(Kind::String) {
            let token = self.advance();
            bytes.extend(literal::unescape(token.word.text).map_err(|reason| self.session.error(token.span, reason))?);
        }
        Ok(bytes)
    }
}
