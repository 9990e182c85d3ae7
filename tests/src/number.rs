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
    Half,
    Float,
    Double,
}

use Scalar::*;
use cranecl_ir::little_endian;
use half::f16;

impl Scalar {
    pub const ALL: [Scalar; 11] = [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double];

    pub fn name(self) -> &'static str {
        ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"][self as usize]
    }

    pub fn bytes(self) -> usize {
        [1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8][self as usize]
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    pub fn is_float(self) -> bool {
        matches!(self, Half | Float | Double)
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
        match self {
            Half => f16::from_bits(bits as u16).into(),
            Float => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// Converts as a cast does: by wrapping or by rounding.
    pub fn of_integer(self, value: i128) -> u64 {
        match self {
            Float => (value as f32).to_bits().into(),
            Half | Double => self.of_real(value as f64),
            _ => value as u64 & u64::MAX >> (64 - self.bits()),
        }
    }

    pub fn of_real(self, value: f64) -> u64 {
        match self {
            Half => {
                // The crate would round twice.
                let exponent = (value.to_bits() >> 52 & 0x7ff).max(1023 - 14);
                let unit = f64::from_bits((exponent - 10) << 52);
                f16::from_f64((value / unit).round_ties_even() * unit).to_bits().into()
            }
            Float => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    pub fn append(self, bits: u64, bytes: &mut Vec<u8>) {
        // A copy of a fixed size is much the quicker.
        bytes.extend_from_slice(&bits.to_le_bytes());
        bytes.truncate(bytes.len() - (8 - self.bytes()));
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
            _ if self.is_float() && self.real(bits).is_nan() => format!("{bits:#x}"),
            Half | Float => format!("{:?}", self.real(bits) as f32),
            Double => format!("{:?}", self.real(bits)),
            _ => self.integer(bits).to_string(),
        }
    }

    /// An element of the endless list that `random SEED` stands for. Checked-in tests depend on these values.
    pub fn random(self, seed: u64, index: usize) -> u64 {
        let bits = scramble(scramble(seed) ^ index as u64);
        if self.is_float() {
            return self.of_real(f64::from((bits >> 32) as i32) / 30_000_000.0);
        }
        let (tiny, small, any) = (bits >> 60, (bits >> 56).wrapping_sub(128), scramble(bits));
        self.of_integer([tiny, small, any, any][bits as usize % 4].into())
    }
}

pub fn hash(bytes: &[u8]) -> u64 {
    bytes.chunks(8).fold(bytes.len() as u64, |hash, chunk| scramble(hash ^ little_endian(chunk)))
}

/// SplitMix64's step.
fn scramble(bits: u64) -> u64 {
    let bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
