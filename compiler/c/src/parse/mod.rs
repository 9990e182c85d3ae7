//! Recursive descent over the preprocessor's tokens. C's grammar depends on what names mean, so each construct goes to
//! the [`Checker`] as soon as it is read.
//!
//! An error abandons the statement or declaration that it is in, and parsing goes on with the next one.

mod attribute;
mod block;
mod declaration;
mod declarator;
mod expression;
mod form;
mod initialiser;
mod pragma;
mod record;
mod specifier;
mod statement;

pub use attribute::is_known_attribute;
use cranecl_ir::Unroll;
pub use form::is_builtin_form;

use crate::check::Checker;
use crate::preprocess::Preprocessor;
use crate::session::{Reported, Result, Session};
use crate::source::Span;
use crate::token::{Keyword, Kind, Token};
use crate::tree::{Statement, Unit};

/// Returns the checked unit and its preprocessed text.
pub fn parse<'a>(session: &'a Session<'a>, tokens: Preprocessor<'a>) -> Result<(Unit<'a>, Vec<u8>)> {
    let span = Span::default();
    let start = Token {
        kind: Kind::End,
        starts_line: false,
        follows_space: false,
        is_painted: false,
        word: session.empty_word,
        span,
    };
    let mut parser = Parser {
        session,
        tokens,
        check: Checker::new(session),
        token: start,
        previous: span,
        peeked: Vec::new(),
        braces: 0,
        parentheses: 0,
        nesting: 0,
        statements: Vec::new(),
        jumps: statement::Jumps::default(),
        unroll: Unroll::Unspecified,
        packing: None,
        pushed_packings: Vec::new(),
    };
    parser.advance();
    while parser.token.kind != Kind::End {
        if parser.token.kind == Kind::CloseBrace {
            session.error(parser.advance().span, "this `}` closes nothing");
        }
        parser.recovering(Parser::declaration);
    }
    Ok((parser.check.finish()?, parser.tokens.into_output()))
}

struct Parser<'a> {
    session: &'a Session<'a>,
    tokens: Preprocessor<'a>,
    check: Checker<'a>,
    token: Token<'a>,
    previous: Span,
    /// The token after this one, then the pragmas between the two.
    peeked: Vec<Token<'a>>,
    /// How many are open before `token`.
    braces: u32,
    parentheses: u32,
    nesting: u32,
    /// Those of all open blocks, the innermost last.
    statements: Vec<Statement<'a>>,
    jumps: statement::Jumps<'a>,
    /// What a pragma or an attribute asks of the next loop.
    unroll: Unroll,
    /// `#pragma pack`.
    packing: Option<u32>,
    pushed_packings: Vec<Option<u32>>,
}

impl<'a> Parser<'a> {
    /// Returns the token that it leaves.
    fn advance(&mut self) -> Token<'a> {
        let left = self.token;
        match left.kind {
            Kind::OpenBrace => self.braces += 1,
            Kind::CloseBrace => self.braces = self.braces.saturating_sub(1),
            Kind::OpenParen => self.parentheses += 1,
            Kind::CloseParen => self.parentheses = self.parentheses.saturating_sub(1),
            _ => {}
        }
        self.previous = left.span;
        loop {
            self.token = self.peeked.pop().unwrap_or_else(|| self.read());
            if self.token.kind != Kind::Pragma {
                return left;
            }
            self.pragma(self.token);
        }
    }

    #[inline]
    fn read(&mut self) -> Token<'a> {
        let mut token = self.tokens.next();
        if let (Kind::Identifier, Some(keyword)) = (token.kind, token.word.keyword) {
            token.kind = Kind::Keyword(keyword);
        }
        token
    }

    fn peek(&mut self) -> Token<'a> {
        if self.peeked.is_empty() {
            while self.peeked.last().is_none_or(|token| token.kind == Kind::Pragma) {
                let token = self.read();
                self.peeked.push(token);
            }
            self.peeked.reverse();
        }
        self.peeked[0]
    }

    fn at(&self, kind: Kind) -> bool {
        self.token.kind == kind
    }

    fn accept(&mut self, kind: Kind) -> bool {
        let is_there = self.at(kind);
        if is_there {
            self.advance();
        }
        is_there
    }

    fn accept_keyword(&mut self, keyword: Keyword) -> bool {
        self.accept(Kind::Keyword(keyword))
    }

    fn expect(&mut self, kind: Kind) -> Result<Token<'a>> {
        if self.at(kind) {
            return Ok(self.advance());
        }
        let expected = kind.punctuation().map_or("a name".into(), |text| format!("`{text}`"));
        if kind == Kind::Semicolon && (self.token.starts_line || self.at(Kind::CloseBrace)) {
            // The next line is most likely sound, so carry on as if the semicolon were there.
            self.session.error(self.previous, "expected `;` after this");
            return Ok(self.token);
        }
        Err(self.expected(&expected))
    }

    #[cold]
    fn expected(&self, what: &str) -> Reported {
        let span = if self.at(Kind::End) { self.previous } else { self.token.span };
        match self.token.spelling() {
            [b'"' | b'\'', ..] if self.at(Kind::Stray) => self.session.error(span, "this quote is never closed"),
            _ => self.session.error(span, format!("expected {what}, found {}", self.token)),
        }
    }

    fn parenthesised<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Kind::OpenParen)?;
        let result = self.nested(inner)?;
        self.expect(Kind::CloseParen).map(|_| result)
    }

    /// Every cycle of the grammar passes through here.
    #[inline]
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.session.check_nesting(self.nesting + 1, self.token.span)?;
        self.nesting += 1;
        let result = inner(self);
        self.nesting -= 1;
        result
    }

    /// Parses a statement or a declaration, and after an error skips to its end.
    fn recovering(&mut self, item: impl FnOnce(&mut Self) -> Result<()>) {
        let (braces, parentheses, depth) = (self.braces, self.parentheses, self.check.depth());
        let is_for = self.at(Kind::Keyword(Keyword::For));
        if item(self).is_ok() {
            return;
        }
        self.check.leave(depth);
        while !(self.at(Kind::End) || (self.at(Kind::CloseBrace) && self.braces <= braces)) {
            let left = self.advance().kind;
            let is_in_head = is_for && self.parentheses > parentheses;
            let goes_on = matches!(self.token.kind, Kind::Keyword(Keyword::Else) | Kind::Comma | Kind::CloseParen);
            if matches!(left, Kind::Semicolon | Kind::CloseBrace) && self.braces <= braces && !is_in_head && !goes_on {
                break;
            }
        }
        self.parentheses = parentheses;
    }
}
