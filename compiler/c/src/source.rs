//! Source files, and the way from a token back to its file, its line and the macros that it came through.

use std::cell::OnceCell;

use bumpalo::Bump;

use crate::token::Word;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// Where the token is spelled, counting through all files. Zero is nowhere.
    pub offset: u32,
    /// The expansion that produced it, counting from 1. Zero if it was read from its file.
    pub expansion: u32,
}

#[derive(Default)]
pub struct Sources<'a> {
    files: Vec<File<'a>>,
    expansions: Vec<Expansion<'a>>,
}

#[derive(Clone, Copy)]
pub struct Expansion<'a> {
    pub name: &'a Word<'a>,
    pub call: Span,
}

/// One inclusion of a file.
struct File<'a> {
    name: &'a str,
    original: &'a [u8],
    /// With trigraphs replaced and continued lines joined.
    clean: &'a [u8],
    base: u32,
    /// Offsets in the clean and in the original text, after each place where they differ.
    shifts: Vec<(u32, u32)>,
    line_starts: OnceCell<Vec<u32>>,
    line_directives: Vec<LineDirective<'a>>,
    included_at: Option<Span>,
}

struct LineDirective<'a> {
    physical_line: usize,
    line: usize,
    name: &'a str,
}

/// A place as the user knows it.
pub struct Position<'a> {
    pub file: &'a str,
    pub line: usize,
    pub line_text: &'a [u8],
    /// In bytes, from zero.
    pub column: usize,
    pub included_at: Option<Span>,
}

impl<'a> Sources<'a> {
    /// The offset that the next file will start at.
    pub fn end(&self) -> u32 {
        self.files.last().map_or(1, |file| file.base + file.clean.len() as u32 + 1)
    }

    /// Returns the text to lex and its first offset.
    pub fn add(
        &mut self,
        arena: &'a Bump,
        name: &'a str,
        text: &'a [u8],
        included_at: Option<Span>,
    ) -> (&'a [u8], u32) {
        let original = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
        let (clean, shifts) = clean(arena, original);
        let base = self.end();
        let (line_starts, line_directives) = Default::default();
        self.files.push(File { name, original, clean, base, shifts, line_starts, line_directives, included_at });
        (clean, base)
    }

    pub fn add_expansion(&mut self, expansion: Expansion<'a>) -> u32 {
        self.expansions.push(expansion);
        self.expansions.len() as u32
    }

    pub fn expansion(&self, span: Span) -> Option<Expansion<'a>> {
        span.expansion.checked_sub(1).map(|index| self.expansions[index as usize])
    }

    /// The place in a file whose expansion produced the token.
    pub fn outermost(&self, mut span: Span) -> Span {
        while let Some(expansion) = self.expansion(span) {
            span = expansion.call;
        }
        span
    }

    /// Gives the line after the one at `offset` a number, and perhaps another file name.
    pub fn renumber(&mut self, offset: u32, line: usize, name: Option<&'a str>) {
        let (Some(index), Some(position)) = (self.file_index(offset), self.position(offset)) else { return };
        let file = &mut self.files[index];
        let physical_line = file.locate(offset).0 + 1;
        file.line_directives.push(LineDirective { physical_line, line, name: name.unwrap_or(position.file) });
    }

    pub fn position(&self, offset: u32) -> Option<Position<'a>> {
        let file = &self.files[self.file_index(offset)?];
        let (physical_line, column) = file.locate(offset);
        let starts = file.line_starts();
        let end = starts.get(physical_line + 1).map_or(file.original.len(), |&next| next as usize);
        let line_text = file.original[starts[physical_line] as usize..end].trim_ascii_end();
        let passed = file.line_directives.partition_point(|directive| directive.physical_line <= physical_line);
        let (name, line) = match file.line_directives[..passed].last() {
            Some(directive) => (directive.name, directive.line + physical_line - directive.physical_line),
            None => (file.name, physical_line + 1),
        };
        Some(Position { file: name, line, line_text, column, included_at: file.included_at })
    }

    /// The text of a file that is not on disk under its name, and else nothing.
    pub fn unsaved(&self, name: &str) -> &'a [u8] {
        let file = self.files.iter().find(|file| file.name == name && !std::path::Path::new(name).exists());
        file.map_or(&[], |file| file.original)
    }

    fn file_index(&self, offset: u32) -> Option<usize> {
        self.files.partition_point(|file| file.base <= offset).checked_sub(1)
    }
}

impl File<'_> {
    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let text = self.original;
            let ends = memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n"));
            [0].into_iter().chain(ends.map(|at| at as u32 + 1)).collect()
        })
    }

    /// The physical line and the column, both from zero.
    fn locate(&self, offset: u32) -> (usize, usize) {
        let clean = offset - self.base;
        let passed = self.shifts.partition_point(|&(at, _)| at <= clean);
        let original = self.shifts[..passed].last().map_or(clean, |&(at, original)| original + (clean - at));
        let line = self.line_starts().partition_point(|&start| start <= original) - 1;
        (line, (original - self.line_starts()[line]) as usize)
    }
}

/// Translation phases 1 and 2.
fn clean<'a>(arena: &'a Bump, text: &'a [u8]) -> (&'a [u8], Vec<(u32, u32)>) {
    let (mut clean, mut shifts, mut copied) = (Vec::new(), Vec::new(), 0);
    for at in memchr::memchr2_iter(b'\\', b'?', text) {
        let (byte, length) = match text[at..] {
            [b'\\', ..] => (b'\\', 1),
            [b'?', b'?', third, ..] => match b"=/'()!<>-".iter().position(|&known| known == third) {
                Some(index) => (b"#\\^[]|{}~"[index], 3),
                None => continue,
            },
            _ => continue,
        };
        let splice = if byte == b'\\' { line_ending(&text[at + length..]) } else { None };
        if splice.is_some() || length > 1 {
            clean.extend_from_slice(&text[copied..at]);
            clean.extend(splice.is_none().then_some(byte));
            copied = at + length + splice.unwrap_or(0);
            shifts.push((clean.len() as u32, copied as u32));
        }
    }
    if shifts.is_empty() {
        return (text, shifts);
    }
    clean.extend_from_slice(&text[copied..]);
    (arena.alloc_slice_copy(&clean), shifts)
}

/// The length of the blanks and the line ending that `text` starts with.
fn line_ending(text: &[u8]) -> Option<usize> {
    let blanks = text.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    match text[blanks..] {
        [b'\r', b'\n', ..] => Some(blanks + 2),
        [b'\r' | b'\n', ..] => Some(blanks + 1),
        _ => None,
    }
}
