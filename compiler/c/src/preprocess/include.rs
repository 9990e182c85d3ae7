//! `#include`: finding a header among the embedded ones and on disk.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{OpenFile, Preprocessor, spell};
use crate::lexer::Lexer;
use crate::session::Result;
use crate::source::Span;
use crate::token::{Kind, Token};
use crate::{limits, literal};

pub(super) struct Found<'a> {
    path: PathBuf,
    embedded: Option<&'a [u8]>,
}

impl<'a> Preprocessor<'a> {
    pub(super) fn include(&mut self, span: Span, angled: Option<&[u8]>, line: &[Token<'a>]) -> Result<()> {
        let name = match angled {
            Some(name) => name.to_vec(),
            None => self.header_name(line, span)?,
        };
        let span = line.first().map_or(span, |first| first.span);
        let shown = String::from_utf8_lossy(&name);
        let Some(Found { path, embedded }) = self.find_header(&name) else {
            return Err(self.session.fatal(span, format!("cannot find `{shown}`; is an `-I` option missing?")));
        };
        if !self.included_once.is_empty() && self.included_once.contains(&identity(&path)) {
            return Ok(());
        }
        if self.includers.len() == limits::INCLUDE_DEPTH {
            let message = format!("includes nest too deeply: the limit is {} levels", limits::INCLUDE_DEPTH);
            return Err(self.session.fatal(span, message));
        }
        let text = match embedded {
            Some(text) => text,
            None => {
                self.make_room(path.metadata().map_or(0, |metadata| metadata.len() as usize), span)?;
                let text = std::fs::read(&path);
                let text = text.map_err(|error| self.session.fatal(span, format!("cannot read `{shown}`: {error}")))?;
                self.session.arena.alloc_slice_copy(&text)
            }
        };
        self.open(self.session.arena.alloc_str(&path.to_string_lossy()), path, text, Some(span));
        Ok(())
    }

    /// Starts to read a file, after which the current one goes on.
    pub(super) fn open(&mut self, name: &'a str, path: PathBuf, text: &'a [u8], included_at: Option<Span>) {
        if self.make_room(text.len(), included_at.unwrap_or_default()).is_ok() {
            let (text, base) = self.session.sources.borrow_mut().add(self.session.arena, name, text, included_at);
            let file = OpenFile { lexer: Lexer::new(self.session, text, base), path, conditionals: Vec::new() };
            self.includers.push(std::mem::replace(&mut self.file, file));
        }
    }

    fn make_room(&mut self, bytes: usize, span: Span) -> Result<()> {
        // Opening a file takes as long as reading some thousands of bytes, and is limited through them.
        const COST_OF_A_FILE: usize = 2_000;
        self.work += COST_OF_A_FILE / 2;
        let total = self.session.sources.borrow().end() as usize + bytes;
        if total > limits::SOURCE_BYTES || self.work > limits::EXPANSION_WORK {
            let (bytes, files) = (limits::SOURCE_BYTES, limits::EXPANSION_WORK / COST_OF_A_FILE);
            let message = format!("the program is too long: the limits are {bytes} bytes and {files} inclusions");
            return Err(self.session.fatal(span, message));
        }
        cranecl_room::require(4 * bytes);
        Ok(())
    }

    pub(super) fn include_only_once(&mut self) {
        self.included_once.insert(identity(&self.file.path));
    }

    /// The name that `"name"` or `<name>` spells, after macro expansion.
    pub(super) fn header_name(&mut self, tokens: &[Token<'a>], span: Span) -> Result<Vec<u8>> {
        let is_direct = tokens.first().is_some_and(|first| first.kind == Kind::Less);
        match &(if is_direct { tokens.to_vec() } else { self.expand_alone(tokens, span)? })[..] {
            [name, ..] if name.kind == Kind::String => Ok(literal::unquoted(name.word.text).to_vec()),
            [open, name @ .., close] if (open.kind, close.kind) == (Kind::Less, Kind::Greater) => Ok(spell(name)),
            _ => Err(self.session.error(span, "expected \"file\" or <file>")),
        }
    }

    pub(super) fn find_header(&self, name: &[u8]) -> Option<Found<'a>> {
        let name = Path::new(OsStr::from_bytes(name));
        let beside = self.file.path.parent().map(|folder| folder.join(name));
        for path in [name].into_iter().chain(beside.as_deref()) {
            if let Some(header) = self.headers.iter().find(|header| Path::new(header.name) == path) {
                return Some(Found { path: path.into(), embedded: Some(header.text) });
            }
        }
        let in_folders = self.session.options.include_paths.iter().map(|folder| folder.join(name));
        let path = beside.into_iter().chain(in_folders).chain([name.into()]).find(|path| path.is_file())?;
        Some(Found { path, embedded: None })
    }
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
