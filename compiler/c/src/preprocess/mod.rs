//! The C99 preprocessor, as a stream: the parser asks for one token at a time.
//!
//! A macro's expansion is pushed onto a stack of pending tokens, above a marker. Until that marker is popped the macro
//! is *active*, and a mention of it is painted so that it never expands. Each nested expansion has one more active
//! macro, so expansion ends.

mod condition;
mod directive;
mod expand;
mod include;
mod layout;
mod predefined;

use std::cell::Cell;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use crate::lexer::Lexer;
use crate::session::Session;
use crate::source::Span;
use crate::token::{Kind, Token};
use crate::{Header, limits};

pub struct Preprocessor<'a> {
    session: &'a Session<'a>,
    headers: &'a [Header<'a>],
    file: OpenFile<'a>,
    /// The files to go back to, the innermost last.
    includers: Vec<OpenFile<'a>>,
    /// Tokens to read before the file's, the next one last.
    pending: Vec<Token<'a>>,
    /// The arguments of the macros that are being expanded, as written and expanded.
    arguments: Vec<Token<'a>>,
    included_once: FxHashSet<PathBuf>,
    pushed_macros: Vec<(&'a [u8], MacroState<'a>)>,
    is_in_condition: bool,
    counter: u32,
    nesting: u32,
    work: usize,
    token_count: usize,
    output: Vec<u8>,
    /// If places in the source are wanted.
    layout: Option<layout::Layout<'a>>,
}

struct OpenFile<'a> {
    lexer: Lexer<'a>,
    path: PathBuf,
    conditionals: Vec<Conditional>,
}

struct Conditional {
    span: Span,
    has_else: bool,
}

#[derive(Clone, Copy)]
pub enum MacroState<'a> {
    /// It may be one of the predefined macros, which are made when they are first met.
    NotLookedUp,
    Undefined,
    Defined(&'a Macro<'a>),
    Dynamic(predefined::Dynamic),
}

pub struct Macro<'a> {
    /// None for an object-like macro.
    parameter_count: Option<usize>,
    is_variadic: bool,
    body: &'a [Token<'a>],
    is_active: Cell<bool>,
}

impl<'a> Preprocessor<'a> {
    /// `directives` are read before the source.
    pub fn new(session: &'a Session<'a>, source: &'a [u8], directives: &'a str, headers: &'a [Header<'a>]) -> Self {
        let nothing = OpenFile { lexer: Lexer::new(session, b"", 0), path: PathBuf::new(), conditionals: Vec::new() };
        let mut preprocessor = Preprocessor {
            session,
            headers,
            file: nothing,
            includers: Vec::new(),
            pending: Vec::new(),
            arguments: Vec::new(),
            included_once: FxHashSet::default(),
            pushed_macros: Vec::new(),
            is_in_condition: false,
            counter: 0,
            nesting: 0,
            work: 0,
            token_count: 0,
            output: Vec::with_capacity(source.len().min(1 << 20)),
            layout: (session.options.wants_sites || session.options.debug_info).then(Default::default),
        };
        preprocessor.open("<source>", PathBuf::new(), source, None);
        preprocessor.includers.clear();
        if !directives.is_empty() {
            preprocessor.open("<options>", PathBuf::new(), directives.as_bytes(), None);
        }
        preprocessor
    }

    pub fn next(&mut self) -> Token<'a> {
        let token = self.next_expanded();
        self.token_count += 1;
        if self.token_count.is_multiple_of(cranecl_room::STEPS) {
            cranecl_room::require(0);
        }
        if self.token_count > limits::TOKENS || self.output.len() > limits::SOURCE_BYTES {
            let message = format!("the program is too long: the limit is {} tokens", limits::TOKENS);
            self.session.fatal(token.span, message);
        }
        if self.session.has_given_up() {
            return self.marker(Kind::End, token.span);
        }
        self.print(token);
        token
    }

    /// The tokens so far, as text that lexes to the same tokens.
    pub fn into_output(self) -> Vec<u8> {
        self.output
    }

    fn print(&mut self, token: Token<'a>) {
        if let Some(layout) = &mut self.layout {
            return layout.print(token, &self.session.sources.borrow(), &mut self.output);
        }
        if token.kind == Kind::Pragma {
            self.output.extend_from_slice(b"\n#pragma ");
        }
        self.output.extend_from_slice(token.spelling());
        self.output.push(if matches!(token.kind, Kind::Pragma | Kind::Semicolon) { b'\n' } else { b' ' });
    }

    /// The next token, with directives obeyed but no macro expanded.
    #[inline]
    fn next_unexpanded(&mut self) -> Token<'a> {
        while let Some(token) = self.pending.pop() {
            match (token.kind, token.word.definition.get()) {
                (Kind::EndOfMacro, MacroState::Defined(definition)) => definition.is_active.set(false),
                (Kind::EndOfMacro, _) => {}
                _ => return token,
            }
        }
        self.next_from_file()
    }

    fn next_from_file(&mut self) -> Token<'a> {
        loop {
            let token = self.file.lexer.next();
            match token.kind {
                Kind::Hash if token.starts_line => {
                    if self.session.has_given_up() {
                        return self.marker(Kind::End, token.span);
                    }
                    if let Some(pragma) = self.directive() {
                        return pragma;
                    }
                }
                Kind::End => {
                    if let Some(open) = std::mem::take(&mut self.file.conditionals).pop() {
                        self.session.error(open.span, "this conditional has no `#endif`");
                    }
                    let Some(includer) = self.includers.pop() else { return token };
                    self.file = includer;
                }
                _ => return token,
            }
        }
    }

    fn marker(&self, kind: Kind, span: Span) -> Token<'a> {
        Token { kind, starts_line: false, follows_space: false, is_painted: false, word: self.session.empty_word, span }
    }

    fn made_token(&self, kind: Kind, text: &[u8], span: Span) -> Token<'a> {
        Token { word: self.session.word(self.session.arena.alloc_slice_copy(text)), ..self.marker(kind, span) }
    }

    /// Lexes text that is in no file.
    fn lex(&self, text: &[u8]) -> Vec<Token<'a>> {
        Lexer::new(self.session, self.session.arena.alloc_slice_copy(text), 0).rest_of_line()
    }
}

/// The tokens' text, with a space where they had any.
fn spell(tokens: &[Token<'_>]) -> Vec<u8> {
    let mut text = Vec::new();
    for token in tokens {
        text.extend((token.follows_space && !text.is_empty()).then_some(b' '));
        text.extend_from_slice(token.spelling());
    }
    text
}
