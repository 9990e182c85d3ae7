//! `printf`, which writes each call's text to standard output at once and in one piece.
//!
//! A front end calls [`SYMBOL`] with the format's `Ptr`, a `Ptr` to an array of 64-bit words and the `I32` number of
//! those words, and gets an `I32`. Each argument is a [`header`] word and then a word for each component: an integer
//! extended by its sign, a `half`, `float` or `double` as the bits of a `double`, or a pointer's address.

use std::ffi::{CStr, CString, c_char};
use std::io::Write;

use crate::Element;

pub const SYMBOL: &str = "__printf";

/// The header of a pointer.
pub const POINTER_HEADER: u64 = 0xff << 8 | 1;

/// The header of a scalar or a vector.
pub fn header(element: Element, width: u8) -> u64 {
    (element as u64) << 8 | u64::from(width)
}

/// Gives 0, or -1 if the format is malformed, does not suit the arguments or cannot be written.
///
/// # Safety
/// `format`, and any pointer that it prints as a string, is null or a C string. `words` has `count` elements.
pub(crate) unsafe extern "C" fn print(format: *const c_char, words: *const u64, count: u32) -> i32 {
    if format.is_null() {
        return -1;
    }
    // SAFETY: the caller vouches for both, and an empty list's address is not used.
    let (format, words) = unsafe {
        (CStr::from_ptr(format), if count == 0 { &[] } else { std::slice::from_raw_parts(words, count as usize) })
    };
    // SAFETY: the caller vouches for the strings.
    let Some(text) = (unsafe { render(format.to_bytes(), words) }) else { return -1 };
    let mut output = std::io::stdout().lock();
    if output.write_all(&text).and_then(|()| output.flush()).is_ok() { 0 } else { -1 }
}

/// # Safety
/// Any pointer that the format prints as a string is null or a C string.
unsafe fn render(mut format: &[u8], mut words: &[u64]) -> Option<Vec<u8>> {
    let mut text = Vec::with_capacity(format.len() + 32);
    loop {
        text.extend(take_while(&mut format, |byte| byte != b'%'));
        match format {
            [] => return Some(text),
            [b'%', b'%', rest @ ..] => {
                text.push(b'%');
                format = rest;
            }
            [_, rest @ ..] => {
                format = rest;
                let conversion = Conversion::parse(&mut format, &mut words)?;
                let argument = Argument::take(&mut words)?;
                for (index, &word) in argument.components.iter().take(conversion.components).enumerate() {
                    if index > 0 {
                        text.push(b',');
                    }
                    // SAFETY: passed on from the caller.
                    unsafe { conversion.append(&mut text, argument.element, word) }?;
                }
            }
        }
    }
}

struct Argument<'a> {
    /// `None` for a pointer.
    element: Option<Element>,
    components: &'a [u64],
}

impl<'a> Argument<'a> {
    fn take(words: &mut &'a [u64]) -> Option<Argument<'a>> {
        let header = *words.split_off_first()?;
        let components = words.split_off(..usize::from(header as u8))?;
        Some(Argument { element: Element::ALL.get((header >> 8) as usize).copied(), components })
    }
}

/// `%[flags][width][.precision][vector][length]letter`
struct Conversion {
    /// From the `%` to the precision, which C's `printf` reads in the same way.
    prefix: Vec<u8>,
    components: usize,
    integer_bits: u32,
    letter: u8,
}

impl Conversion {
    /// No field is wider than the device's whole buffer for `printf`.
    const WIDEST_FIELD: u32 = 1 << 20;

    fn parse(format: &mut &[u8], words: &mut &[u64]) -> Option<Conversion> {
        let mut prefix = vec![b'%'];
        prefix.extend(take_while(format, |byte| b"-+ #0".contains(&byte)));
        prefix.extend(Self::field(format, words)?.bytes());
        if skip(format, b".") {
            let precision = Self::field(format, words)?;
            if !precision.starts_with('-') {
                prefix.push(b'.');
                prefix.extend(precision.bytes());
            }
        }
        let components = if skip(format, b"v") { digits(format).parse().ok()? } else { 1 };
        let integer_bits = match take_while(format, |byte| b"hlzjt".contains(&byte)) {
            b"hh" => 8,
            b"h" => 16,
            b"" | b"hl" => 32,
            _ => 64,
        };
        Some(Conversion { prefix, components, integer_bits, letter: *format.split_off_first()? })
    }

    fn field(format: &mut &[u8], words: &mut &[u64]) -> Option<String> {
        let field = match skip(format, b"*") {
            true => (*Argument::take(words)?.components.first()? as i32).to_string(),
            false => digits(format).to_owned(),
        };
        (field.is_empty() || field.parse::<i32>().ok()?.unsigned_abs() <= Self::WIDEST_FIELD).then_some(field)
    }

    /// # Safety
    /// A pointer that is printed as a string is null or a C string.
    unsafe fn append(&self, text: &mut Vec<u8>, element: Option<Element>, word: u64) -> Option<()> {
        let is_float = element.is_some_and(Element::is_float);
        let unused = 64 - self.integer_bits;
        let (length, word): (&[u8], u64) = match self.letter {
            b'd' | b'i' => (b"ll", ((word << unused) as i64 >> unused) as u64),
            b'o' | b'u' | b'x' | b'X' => (b"ll", word << unused >> unused),
            b'c' | b'p' => (b"", word),
            b's' if element.is_none() => (b"", if word == 0 { c"(null)".as_ptr() as u64 } else { word }),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => (b"", word),
            _ => return None,
        };
        let real = match is_float {
            true if f64::from_bits(word).is_nan() => f64::NAN,
            true => f64::from_bits(word),
            false => word as i64 as f64,
        };
        let format = CString::new([&self.prefix, length, &[self.letter]].concat()).ok()?;
        let start = text.len();
        let mut room = 64;
        loop {
            text.resize(start + room, 0);
            let (buffer, format) = (text[start..].as_mut_ptr().cast(), format.as_ptr());
            // SAFETY: the buffer has that much room, and the format is one conversion of the type that is passed.
            let written = unsafe {
                match self.letter {
                    b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => libc::snprintf(buffer, room, format, word),
                    b'c' => libc::snprintf(buffer, room, format, word as i32),
                    b's' | b'p' => libc::snprintf(buffer, room, format, word as *const c_char),
                    _ => libc::snprintf(buffer, room, format, real),
                }
            };
            let written = usize::try_from(written).ok()?;
            if written < room {
                text.truncate(start + written);
                return Some(());
            }
            room = written + 1;
        }
    }
}

fn take_while<'a>(text: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|&&byte| wanted(byte)).count());
    taken
}

fn digits<'a>(text: &mut &'a [u8]) -> &'a str {
    str::from_utf8(take_while(text, |byte| byte.is_ascii_digit())).unwrap_or_default()
}

fn skip(text: &mut &[u8], prefix: &[u8]) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(format: &str, words: &[u64], expected: Option<&str>) {
        // SAFETY: the only strings among the words are C literals.
        let text = unsafe { render(format.as_bytes(), words) };
        assert_eq!(text.as_deref(), expected.map(str::as_bytes), "{format}");
    }

    #[test]
    fn scalars_and_vectors() {
        let int = header(Element::Int, 1);
        check("%5d|%-5x|%hhd%%", &[int, -7i64 as u64, int, -1i64 as u64, int, 255], Some("   -7|ffffffff|-1%"));
        check("%*.*d", &[int, 5, int, 3, int, 9], Some("  009"));
        check("%#v2hhx", &[header(Element::UChar, 2), 1, 0xfa], Some("0x1,0xfa"));
        check("%2.2v2hlf", &[header(Element::Float, 2), 1f64.to_bits(), 2.5f64.to_bits()], Some("1.00,2.50"));
        check("%.2s %c", &[POINTER_HEADER, c"abc".as_ptr() as u64, int, 65], Some("ab A"));
        check("%100d", &[int, 1], Some(&format!("{:100}", 1)));
    }

    #[test]
    fn formats_that_do_not_suit_their_arguments_are_refused() {
        let int = header(Element::Int, 1);
        for format in ["%s", "%n", "%d %d", "%", "%99999999999d", "%vd"] {
            check(format, &[int, 1], None);
        }
    }
}
