//! Instructions on general and mask registers, and shifts.

use super::{NONE, Opcode, P66, PF2, PF3, Scheme, by_lane, either, evex, legacy, new, vex};

pub const MOV: Opcode = legacy(0x8b);
pub const LEA: Opcode = legacy(0x8d);
pub const TEST: Opcode = legacy(0x85);
pub const TEST_IMMEDIATE: Opcode = legacy(0xf7).digit(0).immediate(4);
pub const TEST_BYTE: Opcode = new(Scheme::Bytes, NONE, 0xf6).digit(0).immediate(1);
pub const NOT: Opcode = legacy(0xf7).digit(2);
pub const NEG: Opcode = legacy(0xf7).digit(3);
pub const IMUL: Opcode = legacy(0x1af).commutative();
pub const IMUL_IMMEDIATE: Opcode = legacy(0x69).immediate(4);
pub const POPCNT: Opcode = new(Scheme::Legacy, PF3, 0x1b8);
pub const TZCNT: Opcode = new(Scheme::Legacy, PF3, 0x1bc);
pub const LZCNT: Opcode = new(Scheme::Legacy, PF3, 0x1bd);
pub const XCHG: Opcode = legacy(0x87);
pub const XADD: Opcode = legacy(0x1c1).locked();
pub const CMPXCHG: Opcode = legacy(0x1b1).locked();
pub const PREFETCH: Opcode = legacy(0x118).digit(1);
pub const CALL: Opcode = legacy(0xff).digit(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Compare = 7,
}

impl Arithmetic {
    pub fn on_register(self) -> Opcode {
        let opcode = legacy(self as u16 * 8 + 3);
        if matches!(self, Arithmetic::Sub | Arithmetic::Compare) { opcode } else { opcode.commutative() }
    }

    pub fn on_memory(self) -> Opcode {
        legacy(self as u16 * 8 + 1)
    }

    pub fn with(self, immediate: i32) -> Opcode {
        let opcode =
            if i8::try_from(immediate).is_ok() { legacy(0x83).immediate(1) } else { legacy(0x81).immediate(4) };
        opcode.digit(self as u8)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shift {
    Left,
    Unsigned,
    Signed,
    Rotate,
}

impl Shift {
    pub fn general(self) -> Opcode {
        legacy(0xc1).digit([4, 5, 7, 0][self as usize]).immediate(1)
    }

    /// The last input by the second. There is no such rotation.
    pub fn general_by_register(self, size: u32) -> Opcode {
        vex([P66, PF2, PF3][self as usize], 0x2f7).wide_if(size == 8).fixed(size)
    }

    pub fn vector(self, lane: u32) -> Opcode {
        let is_new = self == Shift::Rotate || (self == Shift::Signed && lane == 8);
        let opcode = if is_new { evex(P66, 0x172).lanes(lane) } else { by_lane([0, 0x171, 0x172, 0x173], lane) };
        opcode.digit([6, 2, 4, 1][self as usize]).immediate(1).registers_only()
    }

    pub fn by_lanes(self, lane: u32) -> Opcode {
        let codes = if lane == 2 { [0x212, 0x210, 0x211, 0] } else { [0x247, 0x245, 0x246, 0x215] };
        let is_new = lane == 2 || self == Shift::Rotate || (self == Shift::Signed && lane == 8);
        either(P66, codes[self as usize]).paired(lane).evex_if(is_new)
    }
}

pub fn rorx(size: u32) -> Opcode {
    vex(PF2, 0x3f0).wide_if(size == 8).fixed(size).immediate(1)
}

/// Clears the lowest set bit.
pub fn blsr(size: u32) -> Opcode {
    vex(NONE, 0x2f3).wide_if(size == 8).fixed(size).digit(1)
}

pub fn andn(size: u32) -> Opcode {
    vex(NONE, 0x2f2).wide_if(size == 8).fixed(size)
}

/// Multiplies `rax`, or divides `rdx:rax`.
pub fn accumulate(divides: bool, signed: bool) -> Opcode {
    legacy(0xf7).digit(4 + 2 * u8::from(divides) + u8::from(signed))
}

pub fn extend_general(from: u32, signed: bool) -> Opcode {
    match from {
        1 => new(Scheme::Bytes, NONE, if signed { 0x1be } else { 0x1b6 }),
        2 => legacy(if signed { 0x1bf } else { 0x1b7 }),
        _ if signed => legacy(0x63),
        _ => MOV,
    }
    .fixed(from)
}

pub fn store_general(size: u32) -> Opcode {
    if size == 1 { new(Scheme::Bytes, NONE, 0x88) } else { legacy(0x89) }
}

pub fn store_immediate(size: u32) -> Opcode {
    legacy(if size == 1 { 0xc6 } else { 0xc7 }).digit(0).immediate(size.min(4) as u8)
}

pub fn set_if(condition: u8) -> Opcode {
    new(Scheme::Bytes, NONE, 0x190 + u16::from(condition)).digit(0)
}

pub fn move_if(condition: u8) -> Opcode {
    legacy(0x140 + u16::from(condition))
}

// Mask registers. Those with two sources are encoded with a vector length of 32 bytes.

pub const KMOV: Opcode = vex(NONE, 0x190).fixed(2);
pub const KMOV_STORE: Opcode = vex(NONE, 0x191).fixed(2);
pub const KMOV_FROM_GENERAL: Opcode = vex(NONE, 0x192).registers_only();
pub const KAND: Opcode = vex(NONE, 0x141).registers_only();
pub const KANDN: Opcode = vex(NONE, 0x142).registers_only();
pub const KNOT: Opcode = vex(NONE, 0x144).registers_only();
pub const KOR: Opcode = vex(NONE, 0x145).registers_only();
pub const KXNOR: Opcode = vex(NONE, 0x146).registers_only();
pub const KXOR: Opcode = vex(NONE, 0x147).registers_only();
pub const KUNPACK: Opcode = vex(P66, 0x14b).registers_only();
pub const KSHIFT_RIGHT: Opcode = vex(P66, 0x330).wide_if(true).registers_only().immediate(1);

fn on_mask_bits(code: u16, count: u32) -> Opcode {
    vex(if count > 8 { NONE } else { P66 }, code).registers_only()
}

pub fn kmov_to_general(count: u32) -> Opcode {
    on_mask_bits(0x193, count)
}

pub fn kortest(count: u32) -> Opcode {
    on_mask_bits(0x198, count)
}

pub fn ktest(count: u32) -> Opcode {
    on_mask_bits(0x199, count)
}
