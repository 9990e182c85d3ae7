//! The values of numbers, character constants and strings.

use crate::constant::{Constant, round_to};
use crate::types::Scalar;

/// The type and value of a preprocessing number. `unsuffixed` is the type of `1.0`.
pub fn number(text: &[u8], unsuffixed: Scalar) -> Result<(Scalar, Constant), &'static str> {
    let (radix, digits) = match text {
        [b'0', b'x' | b'X', rest @ ..] => (16, rest),
        [b'0', b'b' | b'B', rest @ ..] => (2, rest),
        _ => (10, text),
    };
    let (whole, rest) = digits.split_at(digit_count(digits, radix));
    match (radix, rest) {
        (10, [b'.' | b'e' | b'E', ..]) | (16, [b'.' | b'p' | b'P', ..]) => float(digits, radix, unsuffixed),
        (10, _) if whole.len() > 1 && whole[0] == b'0' => integer(whole, 8, rest),
        _ => integer(whole, radix, rest),
    }
}

fn digit_count(text: &[u8], radix: u32) -> usize {
    text.iter().take_while(|&&byte| char::from(byte).is_digit(radix)).count()
}

fn integer(digits: &[u8], radix: u32, suffix: &[u8]) -> Result<(Scalar, Constant), &'static str> {
    use Scalar::*;
    let mut value: u64 = 0;
    for &byte in digits {
        let digit = char::from(byte).to_digit(radix).ok_or("an octal number has no digit above 7")?;
        let next = value.checked_mul(radix.into()).and_then(|value| value.checked_add(digit.into()));
        value = next.ok_or("this integer does not fit in 64 bits")?;
    }
    let (is_unsigned, length) = match suffix {
        [b'u' | b'U', length @ ..] | [length @ .., b'u' | b'U'] => (true, length),
        _ => (false, suffix),
    };
    let candidates: &[Scalar] = match (length, is_unsigned) {
        _ if digits.is_empty() => return Err("this number has no digits"),
        (b"", false) if radix == 10 => &[Int, Long],
        (b"", false) => &[Int, UInt, Long],
        (b"", true) => &[UInt],
        (b"l" | b"L", false) => &[Long],
        (b"l" | b"L", true) => &[],
        (b"ll" | b"LL", false) => &[LongLong],
        (b"ll" | b"LL", true) => &[ULongLong],
        _ => return Err("this is not a suffix of an integer"),
    };
    let ty = candidates.iter().copied().find(|ty| ty.holds(value.into())).unwrap_or(ULong);
    Ok((ty, Constant::Int(value.into())))
}

fn float(text: &[u8], radix: u32, unsuffixed: Scalar) -> Result<(Scalar, Constant), &'static str> {
    let (whole, rest) = text.split_at(digit_count(text, radix));
    let rest = rest.strip_prefix(b".").unwrap_or(rest);
    let (fraction, rest) = rest.split_at(digit_count(rest, radix));
    let (exponent, suffix) = match (radix, rest) {
        (10, [b'e' | b'E', rest @ ..]) | (16, [b'p' | b'P', rest @ ..]) => {
            let sign = usize::from(matches!(rest, [b'+' | b'-', ..]));
            match digit_count(&rest[sign..], 10) {
                0 => return Err("the exponent has no digits"),
                count => rest.split_at(sign + count),
            }
        }
        (16, _) => return Err("a hexadecimal floating-point number needs an exponent"),
        _ => (&[][..], rest),
    };
    let ty = match suffix {
        b"" | b"l" | b"L" => unsuffixed,
        b"f" | b"F" => Scalar::Float,
        b"h" | b"H" | b"f16" | b"F16" => Scalar::Half,
        _ => return Err("this is not a suffix of a floating-point number"),
    };
    let value = if radix == 16 {
        hexadecimal(whole, fraction, exponent, ty)
    } else {
        let digits = String::from_utf8_lossy(&text[..text.len() - suffix.len()]);
        let parsed = if ty == Scalar::Float { digits.parse::<f32>().map(f64::from) } else { digits.parse() };
        parsed.map_err(|_| "this is not a number")?
    };
    Ok((ty, Constant::Float(round_to(ty, value))))
}

/// Rounds once, to the precision of `ty`, subnormals included.
fn hexadecimal(whole: &[u8], fraction: &[u8], exponent: &[u8], ty: Scalar) -> f64 {
    let digits = exponent.iter().filter(|byte| byte.is_ascii_digit());
    let magnitude = digits.fold(0i64, |sum, byte| (sum * 10 + i64::from(byte - b'0')).min(1 << 40));
    let mut scale = if exponent.starts_with(b"-") { -magnitude } else { magnitude } - 4 * fraction.len() as i64;
    let mut mantissa: u128 = 0;
    for digit in whole.iter().chain(fraction).filter_map(|&byte| char::from(byte).to_digit(16)) {
        if mantissa >> 100 == 0 {
            mantissa = mantissa << 4 | u128::from(digit);
        } else {
            mantissa |= u128::from(digit != 0);
            scale += 4;
        }
    }
    let (precision, least_scale) = match ty {
        Scalar::Half => (11, -24),
        Scalar::Float => (24, -149),
        _ => (53, -1074),
    };
    let dropped = (i64::from(128 - mantissa.leading_zeros()) - precision).max(least_scale - scale);
    if dropped > 120 || mantissa == 0 {
        return 0.0;
    }
    if dropped > 0 {
        mantissa = (mantissa + (1 << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped;
        scale += dropped;
    }
    let power = |exponent: i64| f64::from_bits(((exponent.min(1023) + 1023) as u64) << 52);
    mantissa as f64 * power(scale / 2) * power(scale - scale / 2)
}

/// The `int` that a character constant stands for.
pub fn character(text: &[u8]) -> Result<i32, &'static str> {
    match unescape(text)?[..] {
        [] => Err("a character constant cannot be empty"),
        [byte] if text[0] != b'L' => Ok((byte as i8).into()),
        ref bytes => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}

/// The text between the quotes of a string or a character constant.
pub fn unquoted(text: &[u8]) -> &[u8] {
    let text = text.strip_prefix(b"L").unwrap_or(text);
    &text[1..text.len() - 1]
}

/// The bytes of a string, without the final zero.
pub fn unescape(text: &[u8]) -> Result<Vec<u8>, &'static str> {
    let mut rest = unquoted(text);
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        rest = match rest {
            [] => return Ok(bytes),
            [b'\\', b'0'..=b'7', ..] | [b'\\', b'x', ..] => {
                let is_hex = rest[1] == b'x';
                let (code, after) = if is_hex { code(&rest[2..], 16, usize::MAX)? } else { code(&rest[1..], 8, 3)? };
                bytes.push(u8::try_from(code).map_err(|_| "this escape sequence does not fit in a `char`")?);
                after
            }
            [b'\\', letter @ (b'u' | b'U'), digits @ ..] => {
                let (code, after) = code(digits, 16, if *letter == b'u' { 4 } else { 8 })?;
                let character = char::from_u32(code).ok_or("this escape sequence names no character")?;
                bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
                after
            }
            [b'\\', letter, after @ ..] => {
                let known = b"abefnrtv".iter().position(|known| known == letter);
                bytes.push(known.map_or(*letter, |index| b"\x07\x08\x1b\x0c\n\r\t\x0b"[index]));
                after
            }
            [byte, after @ ..] => {
                bytes.push(*byte);
                after
            }
        };
    }
}

fn code(text: &[u8], radix: u32, most_digits: usize) -> Result<(u32, &[u8]), &'static str> {
    let (digits, after) = text.split_at(digit_count(text, radix).min(most_digits));
    let code = u32::from_str_radix(&String::from_utf8_lossy(digits), radix);
    Ok((code.map_err(|_| "this escape sequence is malformed")?, after))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> (Scalar, Constant) {
        number(text.as_bytes(), Scalar::Double).unwrap()
    }

    #[test]
    fn integers_take_the_first_type_that_holds_them() {
        use Scalar::*;
        let texts = ["2147483647", "2147483648", "0x80000000", "1u", "1lu", "0xffffffffffffffff", "1LL", "017"];
        assert_eq!(texts.map(|text| parse(text).0), [Int, Long, UInt, UInt, ULong, ULong, LongLong, Int]);
        assert_eq!(parse("017").1, Constant::Int(15));
    }

    #[test]
    fn hexadecimal_floats_round_once() {
        for (text, value) in [
            ("0x1.8p3f", 12.0),
            ("0x1.000001p0f", 1.0),
            ("0x1.0000010000000000000000000000001p0f", f64::from(1.0 + f32::EPSILON)),
            ("0x1p-149f", f64::from(f32::from_bits(1))),
            ("0x1p-150f", 0.0),
            ("0x1p128f", f64::INFINITY),
            ("0x1p-1074", f64::from_bits(1)),
            ("0x1.fffffffffffffp1023", f64::MAX),
            ("0x1p99999999999999999999", f64::INFINITY),
            ("0x1.ffcp15h", 65504.0),
        ] {
            assert_eq!(parse(text).1, Constant::Float(value), "{text}");
        }
    }
}
