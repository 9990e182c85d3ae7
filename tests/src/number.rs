//! The scalar types of OpenCL C. A value is its bits, zero-extended in a `u64`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Float,
    Double,
}

use Scalar::*;

impl Scalar {
    pub const ALL: [Scalar; 10] = [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Float, Double];

    pub fn name(self) -> &'static str {
        ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"][self as usize]
    }

    pub fn bytes(self) -> usize {
        [1, 1, 2, 2, 4, 4, 8, 8, 4, 8][self as usize]
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    pub fn is_float(self) -> bool {
        matches!(self, Float | Double)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Char | Short | Int | Long)
    }

    /// The signed integer of the same size.
    pub fn signed(self) -> Scalar {
        [Char, Short, Int, Long][self.bytes().ilog2() as usize]
    }

    pub fn unsigned(self) -> Scalar {
        [UChar, UShort, UInt, ULong][self.bytes().ilog2() as usize]
    }

    /// The least and the greatest value of an integer type.
    pub fn range(self) -> (i128, i128) {
        let count = 1i128 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    pub fn integer(self, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        if self.is_signed() { ((bits << unused) as i64 >> unused).into() } else { bits.into() }
    }

    pub fn real(self, bits: u64) -> f64 {
        if self == Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// Converts as a cast does: by wrapping or by rounding.
    pub fn of_integer(self, value: i128) -> u64 {
        match self {
            Float => (value as f32).to_bits().into(),
            Double => (value as f64).to_bits(),
            _ => value as u64 & u64::MAX >> (64 - self.bits()),
        }
    }

    pub fn of_real(self, value: f64) -> u64 {
        if self == Float { (value as f32).to_bits().into() } else { value.to_bits() }
    }

    pub fn parse(self, text: &str) -> Option<u64> {
        match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None if self.is_float() => text.parse().ok().map(|value| self.of_real(value)),
            None => text.parse().ok().map(|value| self.of_integer(value)),
        }
    }

    pub fn show(self, bits: u64) -> String {
        match self {
            Float | Double if self.real(bits).is_nan() => format!("{bits:#x}"),
            Float => format!("{:?}", self.real(bits) as f32),
            Double => format!("{:?}", self.real(bits)),
            _ => self.integer(bits).to_string(),
        }
    }

    /// An element of the endless list that `random SEED` stands for. Checked-in tests depend on these values.
    pub fn random(self, seed: u64, index: usize) -> u64 {
        let bits = scramble(scramble(seed) ^ index as u64);
        match bits % 4 {
            _ if self.is_float() => self.of_real(f64::from((bits >> 32) as i32) / 30_000_000.0),
            0 => self.of_integer((bits >> 60).into()),
            1 => self.of_integer(i128::from(bits >> 56) - 128),
            _ => self.of_integer(scramble(bits).into()),
        }
    }
}

/// Reads up to eight little-endian bytes.
pub fn read_bits(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

pub fn hash(bytes: &[u8]) -> u64 {
    bytes.chunks(8).fold(bytes.len() as u64, |hash, chunk| scramble(hash ^ read_bits(chunk)))
}

/// SplitMix64's step.
fn scramble(bits: u64) -> u64 {
    let bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
