//! The expressions of `#if`, in 64-bit arithmetic.

use super::Preprocessor;
use crate::constant::{Constant, fold_binary, fold_compare};
use crate::literal;
use crate::session::{Result, Session};
use crate::source::Span;
use crate::token::{Kind, Token};
use crate::tree::{Operator, Relation};
use crate::types::Scalar;

impl<'a> Preprocessor<'a> {
    pub(super) fn condition(&mut self, line: &[Token<'a>], span: Span) -> Result<bool> {
        self.is_in_condition = true;
        let tokens = self.expand_alone(line, span);
        self.is_in_condition = false;
        let mut evaluator = Evaluator { session: self.session, tokens: &tokens?, span, nesting: 0 };
        let number = evaluator.conditional(true)?;
        match evaluator.tokens.first() {
            Some(extra) => Err(self.session.error(extra.span, format!("expected an operator, found {extra}"))),
            None => Ok(number.value != 0),
        }
    }
}

struct Evaluator<'a, 't> {
    session: &'a Session<'a>,
    tokens: &'t [Token<'a>],
    span: Span,
    nesting: u32,
}

#[derive(Clone, Copy)]
struct Number {
    /// `Long` or `ULong`.
    ty: Scalar,
    value: i128,
}

impl Number {
    fn new(is_signed: bool, value: i128) -> Number {
        let ty = if is_signed { Scalar::Long } else { Scalar::ULong };
        Number { ty, value: ty.wrap(value) }
    }

    fn truth(holds: bool) -> Number {
        Number::new(true, holds.into())
    }
}

/// `is_live` is false in an operand that `&&`, `||` or `?:` skips.
impl<'a> Evaluator<'a, '_> {
    fn conditional(&mut self, is_live: bool) -> Result<Number> {
        let condition = self.binary(1, is_live)?;
        if self.tokens.first().is_none_or(|token| token.kind != Kind::Question) {
            return Ok(condition);
        }
        self.take()?;
        let then = self.nested(|this| this.conditional(is_live && condition.value != 0))?;
        self.expect(Kind::Colon)?;
        let otherwise = self.nested(|this| this.conditional(is_live && condition.value == 0))?;
        let chosen = if condition.value != 0 { then } else { otherwise };
        Ok(Number::new(then.ty.is_signed() && otherwise.ty.is_signed(), chosen.value))
    }

    fn binary(&mut self, weakest: u8, is_live: bool) -> Result<Number> {
        let mut left = self.nested(|this| this.unary(is_live))?;
        while let Some(precedence) = self.tokens.first().and_then(|token| token.kind.precedence())
            && precedence >= weakest
        {
            let token = self.take()?;
            let is_decided = token.kind == if left.value == 0 { Kind::AmpAmp } else { Kind::BarBar };
            let right = self.binary(precedence + 1, is_live && !is_decided)?;
            let is_shift = matches!(token.kind, Kind::ShiftLeft | Kind::ShiftRight);
            let is_signed = left.ty.is_signed() && (is_shift || right.ty.is_signed());
            let [a, b] = [left, right].map(|number| Number::new(is_signed, number.value));
            let operands = (Constant::Int(a.value), Constant::Int(b.value));
            left = match (Operator::of(token.kind), Relation::of(token.kind)) {
                (Some(operator), _) => match fold_binary(operator, a.ty, operands.0, operands.1) {
                    Some(Constant::Int(value)) => Number::new(is_signed, value),
                    _ if is_live => return Err(self.session.error(token.span, "division by zero")),
                    _ => a,
                },
                (_, Some(relation)) => Number::truth(fold_compare(relation, a.ty, operands.0, operands.1)),
                _ => Number::truth(if is_decided { left.value != 0 } else { right.value != 0 }),
            };
        }
        Ok(left)
    }

    fn unary(&mut self, is_live: bool) -> Result<Number> {
        let token = self.take()?;
        let fail = |reason: &str| self.session.error(token.span, reason);
        match token.kind {
            Kind::Identifier => Ok(Number::truth(token.is_word("true"))),
            Kind::Character => Ok(Number::new(true, literal::character(token.word.text).map_err(fail)?.into())),
            Kind::Number => match literal::number(token.word.text, Scalar::Double).map_err(fail)? {
                (_, Constant::Int(value)) => {
                    let has_suffix = token.word.text.iter().any(|byte| matches!(byte, b'u' | b'U'));
                    Ok(Number::new(!has_suffix && Scalar::Long.holds(value), value))
                }
                _ => Err(fail("the preprocessor cannot compute with floating-point numbers")),
            },
            Kind::OpenParen => {
                let inner = self.conditional(is_live)?;
                self.expect(Kind::CloseParen).map(|()| inner)
            }
            Kind::Plus | Kind::Minus | Kind::Tilde | Kind::Bang => {
                let operand = self.nested(|this| this.unary(is_live))?;
                Ok(match token.kind {
                    Kind::Minus => Number::new(operand.ty.is_signed(), -operand.value),
                    Kind::Tilde => Number::new(operand.ty.is_signed(), !operand.value),
                    Kind::Bang => Number::truth(operand.value == 0),
                    _ => operand,
                })
            }
            _ => Err(fail(&format!("expected a value, found {token}"))),
        }
    }

    fn nested(&mut self, evaluate: impl FnOnce(&mut Self) -> Result<Number>) -> Result<Number> {
        self.nesting += 1;
        self.session.check_nesting(self.nesting, self.span)?;
        let number = evaluate(self);
        self.nesting -= 1;
        number
    }

    fn take(&mut self) -> Result<Token<'a>> {
        self.tokens.split_off_first().copied().ok_or_else(|| self.session.error(self.span, "the condition ends early"))
    }

    fn expect(&mut self, kind: Kind) -> Result<()> {
        let token = self.take()?;
        if token.kind == kind {
            return Ok(());
        }
        let expected = kind.punctuation().unwrap_or_default();
        Err(self.session.error(token.span, format!("expected `{expected}`, found {token}")))
    }
}
