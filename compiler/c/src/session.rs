//! What all stages of one build share: the arena, the words, the sources and the diagnostics.

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::BuildHasher;

use bumpalo::Bump;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::diagnostic::{Diagnostic, Note, render};
use crate::options::Warnings;
use crate::preprocess::MacroState;
use crate::source::{Sources, Span};
use crate::token::{Keyword, Word};
use crate::{Options, limits};

/// Proof that an error is in the log.
#[derive(Clone, Copy, Debug)]
pub struct Reported(());

pub type Result<T, E = Reported> = std::result::Result<T, E>;

/// Where the text comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Application,
    /// A program binary: no macro is predefined.
    Preprocessed,
    /// The kernel library, which may use intrinsics and every feature.
    Library,
}

pub struct Session<'a> {
    pub arena: &'a Bump,
    pub options: &'a Options,
    pub origin: Origin,
    pub sources: RefCell<Sources<'a>>,
    pub empty_word: &'a Word<'a>,
    source: &'a [u8],
    fingerprint: OnceCell<u64>,
    words: RefCell<FxHashMap<&'a [u8], &'a Word<'a>>>,
    diagnostics: RefCell<Vec<Diagnostic>>,
    errors: Cell<usize>,
    has_given_up: Cell<bool>,
}

impl<'a> Session<'a> {
    pub fn new(arena: &'a Bump, source: &'a [u8], options: &'a Options, origin: Origin) -> Session<'a> {
        Session {
            arena,
            options,
            origin,
            sources: RefCell::default(),
            empty_word: new_word(arena, b"", None),
            source,
            fingerprint: OnceCell::new(),
            words: RefCell::new(FxHashMap::with_capacity_and_hasher(100, Default::default())),
            diagnostics: RefCell::default(),
            errors: Cell::new(0),
            has_given_up: Cell::new(false),
        }
    }

    pub fn word(&self, text: &'a [u8]) -> &'a Word<'a> {
        let mut words = self.words.borrow_mut();
        words.entry(text).or_insert_with(|| new_word(self.arena, text, Keyword::of(text, self.options.version)))
    }

    /// Tells this unit's generated names from another's.
    pub fn fingerprint(&self) -> u64 {
        *self.fingerprint.get_or_init(|| FxBuildHasher.hash_one((self.source, &self.options.directives)))
    }

    #[cold]
    pub fn error(&self, span: Span, message: impl Into<String>) -> Reported {
        self.error_with_notes(span, message.into(), Vec::new())
    }

    #[cold]
    pub fn error_with_notes(&self, span: Span, message: String, notes: Vec<Note>) -> Reported {
        if !self.has_given_up() {
            self.diagnostics.borrow_mut().push(Diagnostic { is_error: true, span, message, notes });
            self.errors.set(self.errors.get() + 1);
            if self.errors.get() == limits::ERRORS {
                self.fatal(Span::default(), "too many errors; stopping here");
            }
        }
        Reported(())
    }

    /// An error after which nothing more is read or reported.
    #[cold]
    pub fn fatal(&self, span: Span, message: impl Into<String>) -> Reported {
        let reported = self.error(span, message);
        self.has_given_up.set(true);
        reported
    }

    #[cold]
    pub fn warn(&self, span: Span, message: impl Into<String>) {
        let mut diagnostics = self.diagnostics.borrow_mut();
        match self.options.warnings {
            Warnings::Shown if diagnostics.len() < limits::WARNINGS && !self.has_given_up() => {
                diagnostics.push(Diagnostic { is_error: false, span, message: message.into(), notes: Vec::new() });
            }
            Warnings::Shown | Warnings::Hidden => {}
            Warnings::Fatal => {
                drop(diagnostics);
                self.error(span, message.into() + " [-Werror]");
            }
        }
    }

    pub fn check_nesting(&self, depth: u32, span: Span) -> Result<()> {
        if depth <= limits::NESTING {
            return Ok(());
        }
        Err(self.fatal(span, format!("the program nests too deeply: the limit is {} levels", limits::NESTING)))
    }

    pub fn has_given_up(&self) -> bool {
        self.has_given_up.get()
    }

    /// Fails if any error has been reported.
    pub fn status(&self) -> Result<()> {
        if self.errors.get() == 0 { Ok(()) } else { Err(Reported(())) }
    }

    pub fn log(&self) -> String {
        let sources = self.sources.borrow();
        self.diagnostics.borrow().iter().map(|diagnostic| render(diagnostic, &sources) + "\n").collect()
    }
}

fn new_word<'a>(arena: &'a Bump, text: &'a [u8], keyword: Option<Keyword>) -> &'a Word<'a> {
    let definition = Cell::new(MacroState::NotLookedUp);
    arena.alloc(Word { text, keyword, definition, ordinary: Cell::new(None), tag: Cell::new(None) })
}
