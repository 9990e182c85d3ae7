//! Statements. Each one is appended to [`Parser::statements`], so a block leaves no trace but its scope.

use cranecl_ir::Unroll;
use rustc_hash::FxHashMap;

use super::Parser;
use super::attribute::Attributes;
use crate::session::Result;
use crate::source::Span;
use crate::token::{Keyword, Kind, Token, Word};
use crate::tree::{Form, If, Label, Loop, Operand, Statement, Switch};
use crate::types::{Scalar, Type};

/// The most values that one `case first ... last` may cover.
const LONGEST_RANGE: i128 = 1 << 12;

/// Where the jumps of the current function lead.
#[derive(Default)]
pub(super) struct Jumps<'a> {
    label_count: u32,
    named: FxHashMap<*const Word<'a>, Named<'a>>,
    /// The `__label__`s of blocks that have ended.
    left_behind: Vec<Named<'a>>,
    on_break: Option<Label>,
    /// In a loop, its label for `continue` once there has been one.
    on_continue: Option<Option<Label>>,
    cases: Option<Cases>,
}

struct Named<'a> {
    label: Label,
    /// The definition, or until there is one the first use.
    token: Token<'a>,
    is_defined: bool,
}

struct Cases {
    ty: Scalar,
    labels: Vec<(u64, Label)>,
    seen: FxHashMap<u64, Span>,
    default: Option<(Label, Span)>,
}

impl<'a> Parser<'a> {
    /// Takes the statements that `read` appends.
    pub(super) fn collect(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<&'a [Statement<'a>]> {
        let start = self.statements.len();
        let outcome = read(self);
        let statements = self.session.arena.alloc_slice_copy(&self.statements[start..]);
        self.statements.truncate(start);
        outcome.map(|()| &*statements)
    }

    /// block: `{` (`__label__` names `;`)* (declaration | statement)* `}`, in a scope that the caller opens.
    pub(super) fn block_items(&mut self) -> Result<()> {
        // Moving to a token obeys the pragmas before it, so the state is saved and restored ahead of each brace.
        let contracts = self.check.contracts;
        self.expect(Kind::OpenBrace)?;
        let mut hidden_labels = Vec::new();
        while self.token.is_word("__label__") {
            self.advance();
            for name in self.names()? {
                hidden_labels.push((name.word, self.jumps.named.remove(&(name.word as *const _))));
            }
            self.expect(Kind::Semicolon)?;
        }
        while !self.at(Kind::CloseBrace) && !self.at(Kind::End) {
            self.recovering(Self::statement);
        }
        for (word, outer) in hidden_labels.into_iter().rev() {
            self.jumps.left_behind.extend(self.jumps.named.remove(&(word as *const _)));
            self.jumps.named.extend(outer.map(|outer| (word as *const _, outer)));
        }
        self.check.contracts = contracts;
        self.expect(Kind::CloseBrace).map(drop)
    }

    /// Reports labels that were never defined, and returns the number of the function's labels.
    pub(super) fn finish_jumps(&mut self) -> u32 {
        let jumps = std::mem::take(&mut self.jumps);
        let mut missing: Vec<_> =
            jumps.named.values().chain(&jumps.left_behind).filter(|named| !named.is_defined).collect();
        missing.sort_by_key(|named| named.label.0);
        for Named { token, .. } in missing {
            self.session.error(token.span, format!("there is no label {token} in this function"));
        }
        jumps.label_count
    }

    /// `(` block `)`, after the first parenthesis. Its value is that of its last statement.
    pub(super) fn statement_expression(&mut self) -> Result<Operand<'a>> {
        let span = self.token.span;
        if self.check.function.is_none() {
            return Err(self.session.error(span, "a statement expression must be in a function"));
        }
        let outer = self.check.tallest.replace(0);
        let (statements, last) = match self.collect(|parser| parser.scoped(Self::block_items))? {
            [before @ .., Statement::Expression(last)] => (before, Some(self.check.value(last)?)),
            all => (all, None),
        };
        let made = self.check.make(Form::Statements(statements, last), last.map_or(Type::Void, |last| last.ty), span);
        self.check.tallest.set(outer.max(self.check.tallest.get()));
        made
    }

    fn scoped(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outer = self.check.enter();
        let outcome = self.nested(read);
        self.check.leave(outer);
        outcome
    }

    /// As in C23, a declaration may stand wherever a statement may, and a label may end a block.
    fn statement(&mut self) -> Result<()> {
        let mut attributes = Attributes::default();
        let mut is_labelled = false;
        while self.attributes(&mut attributes).and_then(|()| self.label())? {
            is_labelled = true;
        }
        let unroll = std::mem::take(&mut self.unroll);
        while self.accept_keyword(Keyword::Extension) {}
        match self.token.kind {
            Kind::CloseBrace if is_labelled => Ok(()),
            Kind::OpenBrace => self.scoped(Self::block_items),
            Kind::Keyword(Keyword::If) => self.if_statement(),
            Kind::Keyword(Keyword::Switch) => self.switch_statement(),
            Kind::Keyword(Keyword::For | Keyword::While | Keyword::Do) => {
                self.scoped(|parser| parser.loop_statement(unroll))
            }
            Kind::Keyword(Keyword::Break | Keyword::Continue | Keyword::Goto | Keyword::Return) => {
                self.jump_statement()
            }
            Kind::Keyword(Keyword::Asm) => self.assembly(),
            _ => self.simple_statement(attributes),
        }
    }

    fn simple_statement(&mut self, attributes: Attributes<'a>) -> Result<()> {
        if self.starts_declaration() || self.at(Kind::Semicolon) {
            return self.attributed_declaration(attributes);
        }
        let expression = self.expression()?;
        self.statements.push(Statement::Expression(expression));
        self.expect(Kind::Semicolon).map(drop)
    }

    /// `__asm__` `volatile`? `(` `""` ... `)` `;`: programs use the empty one to restrain clang's optimiser.
    fn assembly(&mut self) -> Result<()> {
        let span = self.advance().span;
        self.accept_keyword(Keyword::Volatile);
        if !self.at(Kind::OpenParen) || self.peek().spelling() != b"\"\"" {
            return Err(self.session.error(span, "inline assembly is not supported"));
        }
        self.skip_parenthesised();
        self.expect(Kind::Semicolon).map(drop)
    }

    fn substatement(&mut self) -> Result<()> {
        self.scoped(Self::statement)
    }

    fn condition(&mut self) -> Result<Operand<'a>> {
        let operand = self.expression()?;
        self.check.condition(operand)
    }

    /// `if` `(` expression `)` statement (`else` statement)?
    fn if_statement(&mut self) -> Result<()> {
        self.advance();
        let condition = self.parenthesised(Self::condition)?;
        let then = self.collect(Self::substatement)?;
        let otherwise = if self.accept_keyword(Keyword::Else) { self.collect(Self::substatement)? } else { &[] };
        self.statements.push(Statement::If(self.session.arena.alloc(If { condition, then, otherwise })));
        Ok(())
    }

    /// `while` `(` expression `)` statement | `do` statement `while` `(` expression `)` `;`
    /// | `for` `(` (declaration | expression? `;`) expression? `;` expression? `)` statement
    fn loop_statement(&mut self, unroll: Unroll) -> Result<()> {
        let keyword = self.advance();
        let mut condition = self.check.integer(Scalar::Bool, 1, keyword.span);
        let mut step = None;
        if keyword.kind == Kind::Keyword(Keyword::While) {
            condition = self.parenthesised(Self::condition)?;
        } else if keyword.kind == Kind::Keyword(Keyword::For) {
            self.expect(Kind::OpenParen)?;
            self.simple_statement(Attributes::default())?;
            if !self.at(Kind::Semicolon) {
                condition = self.condition()?;
            }
            self.expect(Kind::Semicolon)?;
            if !self.at(Kind::CloseParen) {
                step = Some(Statement::Expression(self.expression()?));
            }
            self.expect(Kind::CloseParen)?;
        }
        let exit = self.new_label();
        let outer = (self.jumps.on_continue.replace(None), self.jumps.on_break.replace(exit));
        let body = self.collect(|parser| {
            parser.substatement()?;
            parser.statements.extend(parser.jumps.on_continue.flatten().map(Statement::Label).into_iter().chain(step));
            Ok(())
        });
        (self.jumps.on_continue, self.jumps.on_break) = outer;
        let (body, tests_first) = (body?, keyword.kind != Kind::Keyword(Keyword::Do));
        if !tests_first {
            if !self.accept_keyword(Keyword::While) {
                return Err(self.expected("`while`"));
            }
            condition = self.parenthesised(Self::condition)?;
            self.expect(Kind::Semicolon)?;
        }
        self.statements.push(Statement::Loop(self.session.arena.alloc(Loop {
            condition,
            tests_first,
            body,
            exit,
            unroll,
        })));
        Ok(())
    }

    /// `switch` `(` expression `)` statement
    fn switch_statement(&mut self) -> Result<()> {
        self.advance();
        let value = self.parenthesised(Self::expression).and_then(|value| self.check.integer_value(value))?;
        let value = if value.element().is_wide() { self.check.cast(value, Type::LONG, value.span)? } else { value };
        let (exit, place) = (self.new_label(), self.statements.len());
        self.statements.push(Statement::Goto(exit));
        let cases = Cases { ty: value.element(), labels: Vec::new(), seen: FxHashMap::default(), default: None };
        let (outer_cases, outer_break) = (self.jumps.cases.replace(cases), self.jumps.on_break.replace(exit));
        let outcome = self.substatement();
        self.jumps.on_break = outer_break;
        if let Some(Cases { labels, default, .. }) = std::mem::replace(&mut self.jumps.cases, outer_cases) {
            let (cases, default) =
                (self.session.arena.alloc_slice_copy(&labels), default.map_or(exit, |default| default.0));
            self.statements[place] = Statement::Switch(self.session.arena.alloc(Switch { value, cases, default }));
        }
        self.statements.push(Statement::Label(exit));
        outcome
    }

    fn jump_statement(&mut self) -> Result<()> {
        let keyword = self.advance();
        let session = self.session;
        let outside = |what: &str| session.error(keyword.span, format!("{keyword} is outside any {what}"));
        let statement = match keyword.kind {
            Kind::Keyword(Keyword::Break) => {
                Statement::Goto(self.jumps.on_break.ok_or_else(|| outside("loop or `switch`"))?)
            }
            Kind::Keyword(Keyword::Continue) => {
                let label = self.new_label();
                Statement::Goto(*self.jumps.on_continue.as_mut().ok_or_else(|| outside("loop"))?.get_or_insert(label))
            }
            Kind::Keyword(Keyword::Goto) => {
                let name = self.expect(Kind::Identifier)?;
                Statement::Goto(self.named_label(name).label)
            }
            _ => Statement::Return(self.returned(keyword.span)?),
        };
        self.statements.push(statement);
        self.expect(Kind::Semicolon).map(drop)
    }

    fn returned(&mut self, span: Span) -> Result<Option<Operand<'a>>> {
        let value = if self.at(Kind::Semicolon) { None } else { Some(self.expression()?) };
        let value = value.map(|value| self.check.value(value)).transpose()?;
        let result = self.check.settle_result(value.map_or(Type::Void, |value| value.ty), span)?;
        match (value, result) {
            (None, Type::Void) => Ok(None),
            (None, _) => Err(self.session.error(span, format!("this function must return `{result}`"))),
            (Some(value), Type::Void) if value.ty == Type::Void => Ok(Some(value)),
            (Some(value), Type::Void) => Err(self.session.error(value.span, "a `void` function cannot return a value")),
            (Some(value), _) => self.check.assigned(value, result).map(Some),
        }
    }

    /// label: (name | `default` | `case` constant (`...` constant)?) `:`
    ///
    /// False if there is none.
    fn label(&mut self) -> Result<bool> {
        let token = self.token;
        let label = match token.kind {
            Kind::Keyword(Keyword::Case | Keyword::Default) => self.case_label()?,
            Kind::Identifier if self.peek().kind == Kind::Colon => {
                self.advance();
                let named = self.named_label(token);
                let (label, earlier) = (named.label, std::mem::replace(&mut named.token, token));
                if std::mem::replace(&mut named.is_defined, true) {
                    self.check.conflict(format!("there are two labels named {token}"), token.span, earlier.span);
                }
                label
            }
            _ => return Ok(false),
        };
        self.statements.push(Statement::Label(label));
        self.expect(Kind::Colon).map(|_| true)
    }

    fn case_label(&mut self) -> Result<Label> {
        let keyword = self.advance();
        let (label, span) = (self.new_label(), keyword.span);
        let mut values = None;
        if keyword.kind == Kind::Keyword(Keyword::Case) {
            let first = self.integer_constant()?;
            let last = if self.accept(Kind::Ellipsis) { self.integer_constant()? } else { first };
            if last.saturating_sub(first) >= LONGEST_RANGE {
                return Err(self.session.error(span, format!("a range has at most {LONGEST_RANGE} values")));
            }
            values = Some(first..=last);
        }
        let cases = self
            .jumps
            .cases
            .as_mut()
            .ok_or_else(|| self.session.error(span, format!("{keyword} is outside any `switch`")))?;
        if values.is_none()
            && let Some((_, earlier)) = cases.default.replace((label, span))
        {
            self.check.conflict("there are two `default` labels".into(), span, earlier);
        }
        for value in values.into_iter().flatten().map(|value| cases.ty.wrap(value)) {
            match cases.seen.insert(value as u64, span) {
                Some(earlier) => {
                    return Err(self.check.conflict(format!("there are two cases for {value}"), span, earlier));
                }
                None => cases.labels.push((value as u64, label)),
            }
        }
        Ok(label)
    }

    fn named_label(&mut self, token: Token<'a>) -> &mut Named<'a> {
        let label = self.new_label();
        self.jumps.named.entry(token.word).or_insert(Named { label, token, is_defined: false })
    }

    fn new_label(&mut self) -> Label {
        self.jumps.label_count += 1;
        Label(self.jumps.label_count - 1)
    }
}
