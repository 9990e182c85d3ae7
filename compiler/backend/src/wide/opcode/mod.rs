//! The x86 instructions that the wide emitter uses, and how each is encoded.
//!
//! An entry stands for all vector lengths, and a function for all lane sizes, which are in bytes.

mod float;
mod general;
mod vector;

pub use float::*;
pub use general::*;
pub use vector::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Opcode {
    pub scheme: Scheme,
    /// As VEX numbers them: none, 66, F3, F2.
    pub prefix: u8,
    /// As VEX numbers them: none, 0F, 0F 38, 0F 3A.
    pub map: u8,
    pub byte: u8,
    pub wide: Wide,
    pub form: Form,
    pub immediate_bytes: u8,
    memory: Memory,
    /// Whether EVEX lets one lane in memory stand for all.
    pub broadcasts: bool,
    pub commute: Commute,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    Legacy,
    /// Legacy, with an operand of one byte.
    Bytes,
    Locked,
    Vex,
    Evex,
    /// VEX if the operands allow it, since that is shorter.
    Either,
}

/// When the W bit is set. For a legacy instruction the size decides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wide {
    Never,
    InEvex,
    Always,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Normal,
    /// The result is in the `rm` field, and the last input in `reg`.
    Reversed,
    /// The `reg` field holds this part of the opcode. The result is in `rm`, or for a vector in `vvvv`.
    Digit(u8),
    /// The mask input is in the immediate's upper half.
    Selector,
    /// The index is a vector.
    Indexed,
}

/// How much the last operand reads or writes if it is memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Memory {
    /// The instruction's size, shifted right by this.
    Part(u8),
    Fixed(u8),
}

/// Which inputs can change places.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commute {
    No,
    Sources,
    InPlace,
    Fused,
    TruthTable,
    IndexAndTable,
}

const NONE: u8 = 0;
const P66: u8 = 1;
const PF3: u8 = 2;
const PF2: u8 = 3;

/// `code` is the map and the opcode's byte: `0x240` is 0F 38 40.
const fn new(scheme: Scheme, prefix: u8, code: u16) -> Opcode {
    Opcode {
        scheme,
        prefix,
        map: (code >> 8) as u8,
        byte: code as u8,
        wide: Wide::Never,
        form: Form::Normal,
        immediate_bytes: 0,
        memory: Memory::Part(0),
        broadcasts: false,
        commute: Commute::No,
    }
}

const fn legacy(code: u16) -> Opcode {
    new(Scheme::Legacy, NONE, code)
}

const fn vex(prefix: u8, code: u16) -> Opcode {
    new(Scheme::Vex, prefix, code)
}

const fn evex(prefix: u8, code: u16) -> Opcode {
    new(Scheme::Evex, prefix, code)
}

const fn either(prefix: u8, code: u16) -> Opcode {
    new(Scheme::Either, prefix, code)
}

impl Opcode {
    /// Zero if the last operand must be a register.
    pub fn memory_bytes(self, size: u32) -> u32 {
        match self.memory {
            _ if self.form == Form::Reversed => 0,
            Memory::Part(shift) if matches!(self.scheme, Scheme::Legacy | Scheme::Bytes | Scheme::Locked) => {
                size >> shift
            }
            Memory::Part(shift) => size.max(16) >> shift,
            Memory::Fixed(bytes) => bytes.into(),
        }
    }

    pub fn broadcast_bytes(self) -> u32 {
        if self.wide == Wide::Never { 4 } else { 8 }
    }

    pub const fn commutative(self) -> Opcode {
        self.commuting(if matches!(self.scheme, Scheme::Legacy) { Commute::InPlace } else { Commute::Sources })
    }

    pub const fn locked(self) -> Opcode {
        Opcode { scheme: Scheme::Locked, ..self }
    }

    /// The form of an extraction or a narrowing that writes memory.
    pub const fn storing(self) -> Opcode {
        self.form(Form::Normal)
    }

    const fn commuting(self, commute: Commute) -> Opcode {
        Opcode { commute, ..self }
    }

    const fn form(self, form: Form) -> Opcode {
        Opcode { form, ..self }
    }

    const fn digit(self, digit: u8) -> Opcode {
        self.form(Form::Digit(digit))
    }

    const fn immediate(self, immediate_bytes: u8) -> Opcode {
        Opcode { immediate_bytes, ..self }
    }

    const fn fixed(self, bytes: u32) -> Opcode {
        Opcode { memory: Memory::Fixed(bytes as u8), broadcasts: false, ..self }
    }

    const fn registers_only(self) -> Opcode {
        self.fixed(0)
    }

    const fn fraction(self, divisor: u32) -> Opcode {
        Opcode { memory: Memory::Part(divisor.ilog2() as u8), ..self }
    }

    const fn wide_if(self, is_wide: bool) -> Opcode {
        if is_wide { Opcode { wide: Wide::Always, ..self } } else { self }
    }

    const fn evex_if(self, is_new: bool) -> Opcode {
        if is_new { Opcode { scheme: Scheme::Evex, ..self } } else { self }
    }

    /// On lanes of this size, where only EVEX tells 4 from 8 by the W bit.
    const fn lanes(self, lane: u32) -> Opcode {
        Opcode { wide: if lane == 8 { Wide::InEvex } else { Wide::Never }, broadcasts: lane >= 4, ..self }
    }

    /// On lanes of this size, where the W bit tells 1 from 2 and 4 from 8.
    const fn paired(self, lane: u32) -> Opcode {
        self.lanes(lane).wide_if(lane == 2 || lane == 8)
    }
}

fn by_lane(codes: [u16; 4], lane: u32) -> Opcode {
    either(P66, codes[lane.ilog2() as usize]).lanes(lane)
}
