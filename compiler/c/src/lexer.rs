//! Cuts text into preprocessing tokens. The text is bytes, so comments and strings may be in any encoding.

use crate::session::Session;
use crate::source::Span;
use crate::token::{Kind, Token};

pub struct Lexer<'a> {
    session: &'a Session<'a>,
    text: &'a [u8],
    position: usize,
    /// The offset of the text's first byte, or zero for text that is in no file.
    base: u32,
    at_line_start: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(session: &'a Session<'a>, text: &'a [u8], base: u32) -> Lexer<'a> {
        Lexer { session, text, position: 0, base, at_line_start: true }
    }

    pub fn next(&mut self) -> Token<'a> {
        let start = self.position;
        self.skip_blanks();
        while let Some(b'\n' | b'\r') = self.text.get(self.position) {
            self.position += 1;
            self.at_line_start = true;
            self.skip_blanks();
        }
        self.token(start)
    }

    /// The next token of a directive: the line's end is the end of the input.
    pub fn next_on_line(&mut self) -> Token<'a> {
        let start = self.position;
        self.skip_blanks();
        self.token(start)
    }

    pub fn rest_of_line(&mut self) -> Vec<Token<'a>> {
        std::iter::repeat_with(|| self.next_on_line()).take_while(|token| token.kind != Kind::End).collect()
    }

    /// The text between `<` and `>`, if the line goes on with one.
    pub fn angled_name(&mut self) -> Option<&'a [u8]> {
        self.skip_blanks();
        let rest = self.text[self.position..].strip_prefix(b"<")?;
        let length = memchr::memchr3(b'>', b'\n', b'\r', rest).filter(|&at| rest[at] == b'>')?;
        self.position += length + 2;
        Some(&rest[..length])
    }

    pub fn skip_line(&mut self) {
        loop {
            let rest = &self.text[self.position..];
            let plain = rest.iter().position(|byte| matches!(byte, b'\n' | b'\r' | b'/' | b'"' | b'\''));
            self.position += plain.unwrap_or(rest.len());
            self.skip_blanks();
            match scan(&self.text[self.position..]) {
                (Kind::End, _) => return,
                (_, length) => self.position += length,
            }
        }
    }

    /// Skips to the name of the next directive. False at the end of the text.
    pub fn skip_to_directive(&mut self) -> bool {
        loop {
            self.skip_line();
            if self.position == self.text.len() {
                return false;
            }
            self.position += 1;
            self.skip_blanks();
            if matches!(self.text.get(self.position), Some(b'#' | b'%'))
                && let (Kind::Hash, length) = scan(&self.text[self.position..])
            {
                self.position += length;
                return true;
            }
        }
    }

    pub fn span(&self) -> Span {
        Span { offset: if self.base == 0 { 0 } else { self.base + self.position as u32 }, expansion: 0 }
    }

    #[inline]
    fn token(&mut self, space_start: usize) -> Token<'a> {
        let rest = &self.text[self.position..];
        let (kind, length) = scan(rest);
        let has_word = matches!(kind, Kind::Identifier | Kind::Number | Kind::Character | Kind::String | Kind::Stray);
        let token = Token {
            kind,
            starts_line: std::mem::take(&mut self.at_line_start),
            follows_space: self.position != space_start,
            is_painted: false,
            word: if has_word { self.session.word(&rest[..length]) } else { self.session.empty_word },
            span: self.span(),
        };
        self.position += length;
        token
    }

    /// Skips comments too, but no line ending outside them.
    #[inline]
    fn skip_blanks(&mut self) {
        loop {
            let rest = &self.text[self.position..];
            self.position += match rest {
                [b' ' | b'\t' | 0x0b | 0x0c | 0x1a | 0, ..] => 1,
                [b'/', b'/', ..] => memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                [b'/', b'*', ..] => self.comment_length(rest),
                // A no-break space, and the byte order mark of a second source string.
                [0xc2, 0xa0, ..] => 2,
                [0xef, 0xbb, 0xbf, ..] => 3,
                _ => return,
            };
        }
    }

    fn comment_length(&self, comment: &[u8]) -> usize {
        let close = memchr::memchr_iter(b'/', comment).find(|&at| at >= 3 && comment[at - 1] == b'*');
        close.map(|at| at + 1).unwrap_or_else(|| {
            self.session.error(self.span(), "this comment is never closed");
            comment.len()
        })
    }
}

pub fn token_length(text: &[u8]) -> usize {
    scan(text).1
}

/// The token that `text` starts with, and its length.
#[inline]
fn scan(text: &[u8]) -> (Kind, usize) {
    match text {
        [] | [b'\n' | b'\r', ..] => (Kind::End, 0),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(text)),
        [b'"' | b'\'', ..] => quoted(text, 0),
        [b'L', b'"' | b'\'', ..] => quoted(text, 1),
        [first, ..] if is_word_byte(*first) => {
            (Kind::Identifier, text.iter().position(|&byte| !is_word_byte(byte)).unwrap_or(text.len()))
        }
        _ => punctuator(text),
    }
}

#[inline]
fn is_word_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([true; 256], 0);
        while byte < 128u8 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
            byte += 1;
        }
        // The first byte of a no-break space, which no letter of a name has.
        table[0xc2] = false;
        table
    };
    TABLE[usize::from(byte)]
}

fn number_length(text: &[u8]) -> usize {
    let continues = |at: usize| match text[at] {
        b'+' | b'-' => matches!(text[at - 1], b'e' | b'E' | b'p' | b'P'),
        byte => byte == b'.' || is_word_byte(byte),
    };
    (1..text.len()).find(|&at| !continues(at)).unwrap_or(text.len())
}

fn quoted(text: &[u8], open: usize) -> (Kind, usize) {
    let mut at = open + 1;
    loop {
        match text[at..] {
            [] | [b'\n' | b'\r', ..] => return (Kind::Stray, at),
            [b'\\', b'\\' | b'"' | b'\'', ..] => at += 2,
            [byte, ..] if byte == text[open] => {
                return (if byte == b'"' { Kind::String } else { Kind::Character }, at + 1);
            }
            _ => at += 1,
        }
    }
}

#[inline]
fn punctuator(text: &[u8]) -> (Kind, usize) {
    use Kind::*;
    match text {
        [b'(', ..] => (OpenParen, 1),
        [b')', ..] => (CloseParen, 1),
        [b'[', ..] => (OpenBracket, 1),
        [b']', ..] => (CloseBracket, 1),
        [b'{', ..] => (OpenBrace, 1),
        [b'}', ..] => (CloseBrace, 1),
        [b',', ..] => (Comma, 1),
        [b';', ..] => (Semicolon, 1),
        [b'?', ..] => (Question, 1),
        [b'~', ..] => (Tilde, 1),
        [b'.', b'.', b'.', ..] => (Ellipsis, 3),
        [b'.', ..] => (Dot, 1),
        [b':', b'>', ..] => (CloseBracket, 2),
        [b':', ..] => (Colon, 1),
        [b'#', b'#', ..] => (HashHash, 2),
        [b'#', ..] => (Hash, 1),
        [b'+', b'+', ..] => (PlusPlus, 2),
        [b'+', b'=', ..] => (PlusEqual, 2),
        [b'+', ..] => (Plus, 1),
        [b'-', b'-', ..] => (MinusMinus, 2),
        [b'-', b'=', ..] => (MinusEqual, 2),
        [b'-', b'>', ..] => (Arrow, 2),
        [b'-', ..] => (Minus, 1),
        [b'*', b'=', ..] => (StarEqual, 2),
        [b'*', ..] => (Star, 1),
        [b'/', b'=', ..] => (SlashEqual, 2),
        [b'/', ..] => (Slash, 1),
        [b'%', b'=', ..] => (PercentEqual, 2),
        [b'%', b'>', ..] => (CloseBrace, 2),
        [b'%', b':', b'%', b':', ..] => (HashHash, 4),
        [b'%', b':', ..] => (Hash, 2),
        [b'%', ..] => (Percent, 1),
        [b'&', b'&', ..] => (AmpAmp, 2),
        [b'&', b'=', ..] => (AmpEqual, 2),
        [b'&', ..] => (Amp, 1),
        [b'|', b'|', ..] => (BarBar, 2),
        [b'|', b'=', ..] => (BarEqual, 2),
        [b'|', ..] => (Bar, 1),
        [b'^', b'=', ..] => (CaretEqual, 2),
        [b'^', ..] => (Caret, 1),
        [b'!', b'=', ..] => (BangEqual, 2),
        [b'!', ..] => (Bang, 1),
        [b'=', b'=', ..] => (EqualEqual, 2),
        [b'=', ..] => (Equal, 1),
        [b'<', b'<', b'=', ..] => (ShiftLeftEqual, 3),
        [b'<', b'<', ..] => (ShiftLeft, 2),
        [b'<', b'=', ..] => (LessEqual, 2),
        [b'<', b':', ..] => (OpenBracket, 2),
        [b'<', b'%', ..] => (OpenBrace, 2),
        [b'<', ..] => (Less, 1),
        [b'>', b'>', b'=', ..] => (ShiftRightEqual, 3),
        [b'>', b'>', ..] => (ShiftRight, 2),
        [b'>', b'=', ..] => (GreaterEqual, 2),
        [b'>', ..] => (Greater, 1),
        _ => (Stray, 1),
    }
}
