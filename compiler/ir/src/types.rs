//! The types of values.

use std::fmt;

/// What one lane holds. Integers have no sign: operations do. A `half` travels as its bits, in an `I16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// The type of an instruction that yields nothing.
    Void,
    /// A truth value, or one lane of a mask. It has no form in memory.
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// A 64-bit address in any address space.
    Ptr,
}

/// A scalar, or a vector of 2, 4, 8 or 16 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u8,
}

/// The bits of a value in memory, from up to eight bytes.
#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Type {
    pub const VOID: Type = Type::of(Scalar::Void);
    pub const BOOL: Type = Type::of(Scalar::Bool);
    pub const I8: Type = Type::of(Scalar::I8);
    pub const I16: Type = Type::of(Scalar::I16);
    pub const I32: Type = Type::of(Scalar::I32);
    pub const I64: Type = Type::of(Scalar::I64);
    pub const F32: Type = Type::of(Scalar::F32);
    pub const F64: Type = Type::of(Scalar::F64);
    pub const PTR: Type = Type::of(Scalar::Ptr);

    #[inline]
    pub const fn of(scalar: Scalar) -> Type {
        Type { scalar, lanes: 1 }
    }

    /// The scalar integer of that many bytes.
    pub fn int_of_bytes(bytes: u32) -> Option<Type> {
        [Type::I8, Type::I16, Type::I32, Type::I64].into_iter().find(|ty| ty.bytes() == bytes)
    }

    #[inline]
    pub const fn with_lanes(self, lanes: u8) -> Type {
        Type { lanes, ..self }
    }

    #[inline]
    pub const fn with_scalar(self, scalar: Scalar) -> Type {
        Type { scalar, ..self }
    }

    /// The type of one lane.
    #[inline]
    pub const fn lane(self) -> Type {
        self.with_lanes(1)
    }

    /// The integer type with the same lanes and bits.
    #[inline]
    pub const fn as_int(self) -> Type {
        match self.scalar {
            Scalar::F32 => self.with_scalar(Scalar::I32),
            Scalar::F64 | Scalar::Ptr => self.with_scalar(Scalar::I64),
            _ => self,
        }
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    #[inline]
    pub const fn is_bool(self) -> bool {
        matches!(self.scalar, Scalar::Bool)
    }

    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F32 | Scalar::F64)
    }

    #[inline]
    pub const fn lane_bits(self) -> u32 {
        match self.scalar {
            Scalar::Void => 0,
            Scalar::Bool => 1,
            Scalar::I8 => 8,
            Scalar::I16 => 16,
            Scalar::I32 | Scalar::F32 => 32,
            Scalar::I64 | Scalar::F64 | Scalar::Ptr => 64,
        }
    }

    #[inline]
    pub const fn lane_bytes(self) -> u32 {
        self.lane_bits() / 8
    }

    /// The size in memory, all lanes together.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.lane_bytes() * self.lanes as u32
    }

    /// A lane with every bit set.
    #[inline]
    pub const fn ones(self) -> u64 {
        match self.lane_bits() {
            64 => u64::MAX,
            bits => (1 << bits) - 1,
        }
    }

    /// Reads a lane's bits as a two's complement number.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.lane_bits();
        ((bits << unused) as i64) >> unused
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{:?}", self.scalar).to_lowercase())?;
        if self.is_vector() { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}
