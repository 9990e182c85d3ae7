//! Macro expansion: collecting arguments, substituting them, `#` and `##`.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Macro, MacroState, Preprocessor, spell};
use crate::limits;
use crate::session::Result;
use crate::source::{Expansion, Span};
use crate::token::{Kind, Token};

/// What an expansion costs apart from its tokens, in tokens.
const EXPANSION_COST: usize = 8;

/// Ranges in [`Preprocessor::arguments`].
struct Argument {
    written: Range<usize>,
    expanded: Range<usize>,
}

type Arguments = SmallVec<[Argument; 8]>;

impl<'a> Preprocessor<'a> {
    pub(super) fn next_expanded(&mut self) -> Token<'a> {
        loop {
            let mut token = self.next_unexpanded();
            if token.kind != Kind::Identifier || token.is_painted {
                return token;
            }
            match self.macro_state(token.word) {
                MacroState::NotLookedUp | MacroState::Undefined => return token,
                MacroState::Defined(definition) if definition.is_active.get() => {
                    token.is_painted = true;
                    return token;
                }
                MacroState::Defined(definition) => {
                    if definition.parameter_count.is_some() && !self.accept_open_paren() {
                        return token;
                    }
                    let first_argument = self.arguments.len();
                    let outcome = self.expand(token, definition);
                    self.arguments.truncate(first_argument);
                    if outcome.is_err() && self.session.has_given_up() {
                        return self.marker(Kind::End, token.span);
                    }
                }
                MacroState::Dynamic(dynamic) => {
                    if let Ok(Some(result)) = self.expand_dynamic(token, dynamic) {
                        return Token { follows_space: token.follows_space, ..result };
                    }
                }
            }
        }
    }

    /// Expands tokens as if nothing followed them.
    pub(super) fn expand_alone(&mut self, tokens: &[Token<'a>], span: Span) -> Result<Vec<Token<'a>>> {
        let start = self.arguments.len();
        self.arguments.extend_from_slice(tokens);
        let expanded = self.expand_argument(start..start + tokens.len(), span);
        let expanded = expanded.map(|range| self.arguments[range].to_vec());
        self.arguments.truncate(start);
        expanded
    }

    /// The tokens up to the parenthesis that closes the one that must follow.
    pub(super) fn parenthesised(&mut self, name: Token<'a>) -> Result<Vec<Token<'a>>> {
        if !self.accept_open_paren() {
            return Err(self.session.error(name.span, format!("expected `(` after {name}")));
        }
        let start = self.arguments.len();
        let outcome = self.collect_argument(name, false);
        let tokens = self.arguments.split_off(start);
        outcome.map(|_| tokens)
    }

    fn accept_open_paren(&mut self) -> bool {
        let next = self.next_unexpanded();
        if next.kind != Kind::OpenParen {
            self.pending.push(next);
        }
        next.kind == Kind::OpenParen
    }

    fn expand(&mut self, name: Token<'a>, definition: &'a Macro<'a>) -> Result<()> {
        let mut arguments = self.collect_arguments(name, definition)?;
        let body = definition.body;
        let mut is_expanded: SmallVec<[bool; 16]> = SmallVec::from_elem(false, arguments.len());
        let mut length = body.len();
        for (at, token) in body.iter().enumerate() {
            let Kind::Parameter(number) = token.kind else { continue };
            let argument = &mut arguments[usize::from(number)];
            if !is_operand(body, at) && !std::mem::replace(&mut is_expanded[usize::from(number)], true) {
                argument.expanded = self.expand_argument(argument.written.clone(), name.span)?;
            }
            length += if is_operand(body, at) { argument.written.len() } else { argument.expanded.len() };
        }
        self.charge(length + EXPANSION_COST, name.span)?;

        let expansion = self.session.sources.borrow_mut().add_expansion(Expansion { name: name.word, call: name.span });
        self.pending.push(Token { kind: Kind::EndOfMacro, ..name });
        definition.is_active.set(true);
        let start = self.pending.len();
        let outcome = self.substitute(definition, body, &arguments, expansion);
        if let Some(first) = self.pending.get_mut(start) {
            first.follows_space = name.follows_space;
        }
        self.pending[start..].reverse();
        outcome
    }

    fn collect_arguments(&mut self, name: Token<'a>, definition: &Macro<'a>) -> Result<Arguments> {
        let mut arguments = Arguments::new();
        let Some(count) = definition.parameter_count else { return Ok(arguments) };
        loop {
            let start = self.arguments.len();
            let ends_at_comma = !definition.is_variadic || arguments.len() + 1 < count;
            let is_last = self.collect_argument(name, ends_at_comma)?;
            arguments.push(Argument { written: start..self.arguments.len(), expanded: 0..0 });
            if is_last {
                break;
            }
        }
        if definition.is_variadic && arguments.len() + 1 == count {
            arguments.push(Argument { written: 0..0, expanded: 0..0 });
        }
        let is_empty_call = count == 0 && arguments.len() == 1 && arguments[0].written.is_empty();
        if arguments.len() != count && !is_empty_call {
            let message = format!("macro {name} takes {count} arguments, but is given {}", arguments.len());
            return Err(self.session.error(name.span, message));
        }
        Ok(arguments)
    }

    /// Adds one argument's tokens to `self.arguments`. True if the closing parenthesis ended it.
    fn collect_argument(&mut self, name: Token<'a>, ends_at_comma: bool) -> Result<bool> {
        let start = self.arguments.len();
        let mut depth = 0usize;
        let is_last = loop {
            let mut token = self.next_unexpanded();
            match (token.kind, token.word.definition.get()) {
                (Kind::End, _) => {
                    self.pending.push(token);
                    return Err(self.session.error(name.span, format!("the arguments of {name} are never closed")));
                }
                (Kind::CloseParen, _) if depth == 0 => break true,
                (Kind::Comma, _) if depth == 0 && ends_at_comma => break false,
                (Kind::OpenParen, _) => depth += 1,
                (Kind::CloseParen, _) => depth -= 1,
                (Kind::Identifier, MacroState::Defined(definition)) => token.is_painted |= definition.is_active.get(),
                _ => {}
            }
            self.arguments.push(token);
        };
        self.charge(self.arguments.len() - start, name.span)?;
        Ok(is_last)
    }

    fn expand_argument(&mut self, written: Range<usize>, span: Span) -> Result<Range<usize>> {
        let is_plain = |token: &Token<'a>| {
            token.kind != Kind::Identifier || matches!(self.macro_state(token.word), MacroState::Undefined)
        };
        if self.arguments[written.clone()].iter().all(is_plain) {
            return Ok(written);
        }
        self.nesting += 1;
        self.session.check_nesting(self.nesting, span)?;
        self.pending.push(self.marker(Kind::End, span));
        self.pending.extend(self.arguments[written].iter().rev());
        let start = self.arguments.len();
        loop {
            let token = self.next_expanded();
            if token.kind == Kind::End {
                break;
            }
            self.arguments.push(token);
        }
        self.nesting -= 1;
        self.charge(0, span)?;
        Ok(start..self.arguments.len())
    }

    /// Appends the replacement to `self.pending`, in reading order.
    fn substitute(&mut self, definition: &Macro<'a>, body: &[Token<'a>], given: &[Argument], id: u32) -> Result<()> {
        let has_variadic_arguments = given.last().is_some_and(|last| !last.written.is_empty());
        let is_variadic_parameter =
            |kind: Kind| definition.is_variadic && kind == Kind::Parameter((given.len() - 1) as u8);
        // Where the left operand of a `##` would start. It is empty if nothing was added since.
        let mut left_start = self.pending.len();
        let (mut at, mut follows_space) = (0, false);
        while at < body.len() {
            let is_pasted = body[at].kind == Kind::HashHash;
            at += usize::from(is_pasted);
            let Some(&token) = body.get(at) else { break };
            let span = Span { offset: token.span.offset, expansion: id };
            let start = self.pending.len();
            match (token.kind, body.get(at + 1).map(|next| next.kind)) {
                (Kind::Hash, Some(Kind::Parameter(number))) => {
                    let string = self.stringify(given[usize::from(number)].written.clone(), span)?;
                    self.pending.push(string);
                    at += 1;
                }
                (Kind::Parameter(number), _) => {
                    let argument = &given[usize::from(number)];
                    let range = if is_operand(body, at) { &argument.written } else { &argument.expanded };
                    self.pending.extend_from_slice(&self.arguments[range.clone()]);
                }
                (Kind::Identifier, Some(Kind::OpenParen)) if definition.is_variadic && token.is_word("__VA_OPT__") => {
                    let close = closing_paren(body, at + 1);
                    if has_variadic_arguments && body[at + 2..close].iter().all(|inner| inner.word != token.word) {
                        self.substitute(definition, &body[at + 2..close], given, id)?;
                    }
                    at = close;
                }
                _ => self.pending.push(Token { span, ..token }),
            }
            if !is_pasted || start > left_start {
                follows_space = token.follows_space;
            }
            if let Some(first) = self.pending.get_mut(start) {
                first.follows_space = follows_space;
            }
            if !is_pasted {
                left_start = start;
            } else if start > left_start {
                if self.pending[start - 1].kind == Kind::Comma && is_variadic_parameter(token.kind) {
                    // In `, ## __VA_ARGS__` the comma goes when there are no arguments.
                    self.pending.truncate(self.pending.len() - usize::from(!has_variadic_arguments));
                } else if start < self.pending.len() {
                    let right = self.pending.remove(start);
                    self.pending[start - 1] = self.paste(self.pending[start - 1], right, span)?;
                }
            }
            at += 1;
        }
        Ok(())
    }

    fn stringify(&mut self, argument: Range<usize>, span: Span) -> Result<Token<'a>> {
        self.charge(self.arguments[argument.clone()].iter().map(|token| token.spelling().len()).sum(), span)?;
        let escaped = self.arguments[argument].iter().map(|token| match token.kind {
            Kind::String | Kind::Character | Kind::Stray if token.word.text != b"\\" => {
                Token { word: self.made_token(token.kind, &escape(token.word.text), span).word, ..*token }
            }
            _ => *token,
        });
        let text = [b"\"", &spell(&escaped.collect::<Vec<_>>())[..], b"\""].concat();
        match self.lex(&text)[..] {
            [string] if string.kind == Kind::String => Ok(Token { span, ..string }),
            _ => Err(self.session.error(span, "`#` does not give a valid string here")),
        }
    }

    fn paste(&mut self, left: Token<'a>, right: Token<'a>, span: Span) -> Result<Token<'a>> {
        let text = [left.spelling(), right.spelling()].concat();
        self.charge(text.len(), span)?;
        match self.lex(&text)[..] {
            [token] if token.spelling().len() >= text.len() || token.kind.punctuation().is_some() => {
                Ok(Token { follows_space: left.follows_space, span, ..token })
            }
            _ => Err(self.session.error(span, format!("pasting {left} and {right} does not give one token"))),
        }
    }

    /// Accounts for tokens or bytes that are about to be made.
    fn charge(&mut self, work: usize, span: Span) -> Result<()> {
        if self.work % cranecl_room::STEPS + work >= cranecl_room::STEPS {
            cranecl_room::require(0);
        }
        self.work += work;
        let is_too_long = work.max(self.pending.len()).max(self.arguments.len()) > limits::EXPANSION_TOKENS;
        if is_too_long || self.work > limits::EXPANSION_WORK || self.session.has_given_up() {
            let (each, all) = (limits::EXPANSION_TOKENS, limits::EXPANSION_WORK);
            let message = format!("macros expand too far: the limits are {each} tokens at once and {all} in all");
            return Err(self.session.fatal(span, message));
        }
        Ok(())
    }
}

/// Whether `#` or `##` applies to a token of a macro's body.
fn is_operand(body: &[Token<'_>], at: usize) -> bool {
    body[..at].last().is_some_and(|before| matches!(before.kind, Kind::Hash | Kind::HashHash))
        || body.get(at + 1).is_some_and(|after| after.kind == Kind::HashHash)
}

fn closing_paren(tokens: &[Token<'_>], open: usize) -> usize {
    let mut depth = 0;
    let closes = |&at: &usize| {
        depth += i32::from(tokens[at].kind == Kind::OpenParen) - i32::from(tokens[at].kind == Kind::CloseParen);
        depth == 0
    };
    (open..tokens.len()).find(closes).unwrap_or(tokens.len())
}

pub(super) fn escape(text: &[u8]) -> Vec<u8> {
    text.iter().flat_map(|&byte| matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte])).collect()
}
