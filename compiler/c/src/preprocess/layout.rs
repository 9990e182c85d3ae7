//! Keeps the preprocessed text's tokens at their lines and columns, so that a program that is loaded from its binary
//! is reported and debugged at the places that its author knows.

use std::io::Write;

use crate::source::Sources;
use crate::token::{Kind, Token};

/// Further lines are reached with `#line`, and further columns not at all.
const LONGEST_GAP: usize = 200;

#[derive(Default)]
pub struct Layout<'a> {
    /// The file and the line that the text has come to, if it is known.
    place: Option<(&'a str, usize)>,
    /// Where that line starts in the text.
    line_start: usize,
    /// Where the last token ended in its file, unless it came from a macro.
    end: Option<u32>,
}

impl<'a> Layout<'a> {
    pub fn print(&mut self, token: Token<'a>, sources: &Sources<'a>, text: &mut Vec<u8>) {
        if token.kind == Kind::Pragma {
            text.extend([b"\n#pragma ", token.spelling(), b"\n"].concat());
            *self = Layout::default();
            return;
        }
        let start = (token.span.expansion == 0).then_some(token.span.offset);
        let mut gap = usize::from(start.is_none() || start != self.end);
        if let Some(position) = sources.position(sources.outermost(token.span).offset) {
            if self.place != Some((position.file, position.line)) {
                self.start_line(position.file, position.line, text);
                gap = 0;
            }
            gap = (self.line_start + position.column).saturating_sub(text.len()).clamp(gap, LONGEST_GAP);
        }
        text.resize(text.len() + gap, b' ');
        text.extend_from_slice(token.spelling());
        self.end = start.map(|start| start + token.spelling().len() as u32);
    }

    fn start_line(&mut self, file: &'a str, line: usize, text: &mut Vec<u8>) {
        // Blank lines keep the text fit to be shown as the source.
        match self.place.or(text.is_empty().then_some(("<source>", 1))) {
            Some((known, last)) if known == file && (last..last + LONGEST_GAP).contains(&line) => {
                text.resize(text.len() + line - last, b'\n');
            }
            _ => {
                let name: String = file.bytes().map(|byte| format!("\\{byte:03o}")).collect();
                writeln!(text, "\n#line {line} \"{name}\"").expect("a vector takes any bytes");
            }
        }
        (self.place, self.line_start) = (Some((file, line)), text.len());
    }
}
