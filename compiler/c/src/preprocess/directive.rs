//! The lines that start with `#`.

use std::cell::Cell;

use super::{Conditional, Macro, MacroState, Preprocessor, spell};
use crate::session::Result;
use crate::source::Span;
use crate::token::{Kind, Token, Word};
use crate::{limits, literal};

impl<'a> Preprocessor<'a> {
    /// Obeys the directive whose `#` has just been read. Returns a pragma that is meant for the parser.
    pub(super) fn directive(&mut self) -> Option<Token<'a>> {
        let name = self.file.lexer.next_on_line();
        let angled = if name.is_word("include") { self.file.lexer.angled_name() } else { None };
        let mut line = self.file.lexer.rest_of_line();
        // An error is in the log, and the next line is read as usual.
        let _: Result<()> = match name.spelling() {
            b"" => Ok(()),
            b"define" => self.define(name, &mut line),
            b"undef" => self.macro_name(name, &line).map(|word| word.definition.set(MacroState::Undefined)),
            b"include" => self.include(name.span, angled, &line),
            b"if" | b"ifdef" | b"ifndef" => {
                self.file.conditionals.push(Conditional { span: name.span, has_else: false });
                if !self.holds(name, &line) {
                    self.skip_groups(true);
                }
                Ok(())
            }
            b"elif" | b"elifdef" | b"elifndef" | b"else" => self.alternative(name).map(|()| self.skip_groups(false)),
            b"endif" => self.file.conditionals.pop().map(drop).ok_or_else(|| self.session.error(name.span, NO_IF)),
            b"line" => self.expand_alone(&line, name.span).and_then(|line| self.renumber(name.span, &line)),
            b"error" => Err(self.session.error(name.span, String::from_utf8_lossy(&spell(&line)))),
            b"warning" => {
                self.session.warn(name.span, String::from_utf8_lossy(&spell(&line)));
                Ok(())
            }
            b"pragma" => return self.pragma(&line, name.span),
            b"ident" => Ok(()),
            // The line markers that other preprocessors leave.
            _ if name.kind == Kind::Number => self.renumber(name.span, &[&[name], &line[..]].concat()),
            _ => Err(self.session.error(name.span, format!("{name} is not a preprocessing directive"))),
        };
        None
    }

    pub(super) fn macro_name(&self, directive: Token<'a>, line: &[Token<'a>]) -> Result<&'a Word<'a>> {
        match line.first() {
            Some(name) if name.kind == Kind::Identifier => Ok(name.word),
            name => Err(self.session.error(name.unwrap_or(&directive).span, "expected the name of a macro")),
        }
    }

    fn define(&mut self, directive: Token<'a>, line: &mut [Token<'a>]) -> Result<()> {
        let name = self.macro_name(directive, line)?;
        if name.text == b"defined" {
            return Err(self.session.error(line[0].span, "`defined` cannot be the name of a macro"));
        }
        let definition = self.parse_macro(&mut line[1..])?;
        if let MacroState::Defined(old) = name.definition.get() {
            let is_predefined = old.body.first().is_some_and(|token| token.span.offset == 0);
            if !is_predefined && (old.parameter_count != definition.parameter_count || !same(old.body, definition.body))
            {
                self.session.warn(line[0].span, format!("macro `{name}` is redefined"));
            }
        }
        name.definition.set(MacroState::Defined(definition));
        Ok(())
    }

    /// Reads what follows a macro's name.
    pub(super) fn parse_macro(&self, tokens: &mut [Token<'a>]) -> Result<&'a Macro<'a>> {
        let (mut parameter_count, mut is_variadic, mut body_start) = (None, false, 0);
        if tokens.first().is_some_and(|first| first.kind == Kind::OpenParen && !first.follows_space) {
            let close = tokens.iter().position(|token| token.kind == Kind::CloseParen);
            let close = close.ok_or_else(|| self.session.error(tokens[0].span, "the parameters are never closed"))?;
            let parameters = self.parse_parameters(&tokens[1..close], tokens[0].span)?;
            (parameter_count, body_start) = (Some(parameters.len()), close + 1);
            is_variadic = tokens[close - 1].kind == Kind::Ellipsis;
            for token in tokens[body_start..].iter_mut().filter(|token| token.kind == Kind::Identifier) {
                if let Some(number) = parameters.iter().position(|&parameter| parameter == token.word) {
                    token.kind = Kind::Parameter(number as u8);
                }
            }
        }
        let body = &*self.session.arena.alloc_slice_copy(&tokens[body_start..]);
        if let Some(end) = body.first().into_iter().chain(body.last()).find(|end| end.kind == Kind::HashHash) {
            return Err(self.session.error(end.span, "`##` cannot be at either end of a macro"));
        }
        for (at, token) in body.iter().enumerate() {
            let has_operand = || matches!(body.get(at + 1), Some(Token { kind: Kind::Parameter(_), .. }));
            if token.kind == Kind::Hash && parameter_count.is_some() && !has_operand() {
                return Err(self.session.error(token.span, "`#` must be followed by a parameter of the macro"));
            }
        }
        Ok(self.session.arena.alloc(Macro { parameter_count, is_variadic, body, is_active: Cell::new(false) }))
    }

    fn parse_parameters(&self, list: &[Token<'a>], open: Span) -> Result<Vec<&'a Word<'a>>> {
        let mut parameters = Vec::new();
        let mut parts = list.split(|token| token.kind == Kind::Comma).filter(|_| !list.is_empty()).peekable();
        while let Some(part) = parts.next() {
            let span = part.first().map_or(open, |token| token.span);
            let kind = |at: usize| part.get(at).map(|token| token.kind);
            let name = match (kind(0), kind(1), kind(2), parts.peek()) {
                (Some(Kind::Identifier), None, ..) | (Some(Kind::Identifier), Some(Kind::Ellipsis), None, None) => {
                    part[0].word
                }
                (Some(Kind::Ellipsis), None, _, None) => self.session.word(b"__VA_ARGS__"),
                _ => return Err(self.session.error(span, "expected the name of a macro parameter")),
            };
            if parameters.contains(&name) {
                return Err(self.session.error(span, format!("there are two parameters named `{name}`")));
            }
            if parameters.len() == limits::MACRO_PARAMETERS {
                return Err(self.session.error(span, format!("a macro has at most {} parameters", parameters.len())));
            }
            parameters.push(name);
        }
        Ok(parameters)
    }

    /// Whether the group after `#if`, `#elif`, `#else` or one of their kin is taken. After an error it is not.
    fn holds(&mut self, directive: Token<'a>, line: &[Token<'a>]) -> bool {
        let outcome = match directive.word.text {
            b"else" => Ok(true),
            b"if" | b"elif" => self.condition(line, directive.span),
            name => self.macro_name(directive, line).map(|word| self.is_defined(word) != name.ends_with(b"ndef")),
        };
        outcome.unwrap_or(false)
    }

    fn alternative(&mut self, directive: Token<'a>) -> Result<()> {
        let conditional = self.file.conditionals.last_mut().ok_or_else(|| self.session.error(directive.span, NO_IF))?;
        if conditional.has_else {
            self.session.error(directive.span, format!("`#{}` comes after `#else`", directive.word));
        }
        conditional.has_else |= directive.is_word("else");
        Ok(())
    }

    /// Skips to the innermost conditional's `#endif`, or, if `may_take`, to its first group that holds.
    fn skip_groups(&mut self, may_take: bool) {
        let mut depth = 0usize;
        while self.file.lexer.skip_to_directive() {
            let name = self.file.lexer.next_on_line();
            match name.word.text {
                b"if" | b"ifdef" | b"ifndef" => depth += 1,
                b"endif" if depth > 0 => depth -= 1,
                b"endif" => {
                    self.file.conditionals.pop();
                    return self.file.lexer.skip_line();
                }
                b"elif" | b"elifdef" | b"elifndef" | b"else" if depth == 0 => {
                    let line = self.file.lexer.rest_of_line();
                    if self.alternative(name).is_ok() && may_take && self.holds(name, &line) {
                        return;
                    }
                }
                _ => {}
            }
        }
    }

    fn renumber(&mut self, span: Span, line: &[Token<'a>]) -> Result<()> {
        let number = line.first().and_then(|token| token.word.as_str().parse::<u32>().ok());
        let number = number.ok_or_else(|| self.session.error(span, "expected a line number"))?;
        let name = match line.get(1) {
            Some(name) if name.kind == Kind::String => {
                let name = literal::unescape(name.word.text).map_err(|reason| self.session.error(name.span, reason))?;
                Some(&*self.session.arena.alloc_str(&String::from_utf8_lossy(&name)))
            }
            Some(other) => return Err(self.session.error(other.span, "expected a file name in quotes")),
            None => None,
        };
        self.session.sources.borrow_mut().renumber(self.file.lexer.span().offset, number as usize, name);
        Ok(())
    }

    /// Obeys the pragmas that are the preprocessor's own, and makes a token of any other.
    pub(super) fn pragma(&mut self, line: &[Token<'a>], span: Span) -> Option<Token<'a>> {
        let macro_name = line.get(2).filter(|name| name.kind == Kind::String);
        match (line.first()?.word.text, macro_name.map(|name| literal::unquoted(name.word.text))) {
            (b"once", _) => self.include_only_once(),
            (b"push_macro", Some(name)) => self.pushed_macros.push((name, self.macro_state(self.session.word(name)))),
            (b"pop_macro", Some(name)) => {
                let at = self.pushed_macros.iter().rposition(|pushed| pushed.0 == name)?;
                self.session.word(name).definition.set(self.pushed_macros.remove(at).1);
            }
            (b"unroll" | b"pack", _) => {
                let operands = self.expand_alone(&line[1..], span).ok()?;
                let text = [line[0].word.text, b" ", &spell(&operands)].concat();
                return Some(self.made_token(Kind::Pragma, &text, span));
            }
            _ => return Some(self.made_token(Kind::Pragma, &spell(line), span)),
        }
        None
    }
}

const NO_IF: &str = "there is no `#if` for this directive";

fn same<'a>(old: &[Token<'a>], new: &[Token<'a>]) -> bool {
    old.iter().map(|token| (token.kind, token.word)).eq(new.iter().map(|token| (token.kind, token.word)))
}
