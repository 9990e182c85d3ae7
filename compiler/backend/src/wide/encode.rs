//! Encodes one instruction whose operands are real registers and addresses.
//!
//! `iced-x86` is not used for this, since its encoder's tables take a third of a millisecond to build in each process:
//! more than all else that the back end does for a first small kernel.

use super::machine::{FIRST, INDEX, Instruction, LAST, Last, MASK, NO_REGISTER, RSP, Register, SECOND};
use super::machine::{FIRST_MASK, FIRST_VECTOR};
use super::opcode::{Form, Opcode, Scheme, Wide};

/// As an address's base: the end of the instruction.
pub const RIP: Register = NO_REGISTER - 1;

/// The numbers that go into an instruction's fields.
struct Fields {
    reg: u8,
    vvvv: u8,
    rm: u8,
    /// The upper bits of the index, or of the register in `rm`.
    index: u8,
    mask: u8,
    broadcasts: bool,
}

fn number(register: Register) -> u8 {
    match register {
        RIP.. => 0,
        FIRST_VECTOR.. => register - FIRST_VECTOR,
        _ => register % FIRST_MASK,
    }
}

pub fn encode(bytes: &mut Vec<u8>, opcode: Opcode, instruction: &Instruction<Register>) {
    let Instruction { result, inputs, last, size, .. } = *instruction;
    let is_legacy = matches!(opcode.scheme, Scheme::Legacy | Scheme::Bytes | Scheme::Locked);
    let (reg, vvvv, rm) = match opcode.form {
        Form::Reversed => (inputs[LAST], NO_REGISTER, result),
        Form::Digit(digit) if !is_legacy => (digit, result, inputs[LAST]),
        Form::Digit(digit) => (digit, NO_REGISTER, if result == NO_REGISTER { inputs[LAST] } else { result }),
        _ => (if result == NO_REGISTER { inputs[FIRST] } else { result }, inputs[SECOND], inputs[LAST]),
    };
    let rm = if rm == NO_REGISTER { RSP } else { rm };
    let mut fields = Fields {
        reg: number(reg),
        vvvv: number(vvvv),
        rm: number(rm),
        index: if last == Last::Register { number(rm) >> 1 & 8 } else { number(inputs[INDEX]) },
        mask: number(inputs[MASK]),
        broadcasts: matches!(last, Last::Memory { broadcasts: true, .. }),
    };
    let mut immediate = instruction.immediate;
    if opcode.form == Form::Selector {
        immediate = i32::from(std::mem::take(&mut fields.mask)) << 4;
    }

    let has_high_register = (fields.reg | fields.vvvv | fields.rm | fields.index) >= 16;
    let needs_evex = has_high_register || size == 64 || fields.mask != 0 || fields.broadcasts;
    let mut displacement_unit = 1;
    if is_legacy {
        legacy_prefix(bytes, opcode, &fields, size);
    } else if opcode.scheme == Scheme::Evex || needs_evex {
        debug_assert!(opcode.scheme != Scheme::Vex);
        evex_prefix(bytes, opcode, &fields, instruction);
        displacement_unit = if fields.broadcasts { opcode.broadcast_bytes() } else { opcode.memory_bytes(size.into()) };
    } else {
        vex_prefix(bytes, opcode, &fields, size);
    }
    bytes.push(opcode.byte);

    let reg = (fields.reg & 7) << 3;
    match last {
        Last::Register => bytes.push(0xc0 | reg | fields.rm & 7),
        Last::Memory { .. } if rm == RIP => bytes.extend([reg | 5, 0, 0, 0, 0]),
        Last::Memory { shift, displacement, .. } => {
            let units = displacement >> displacement_unit.ilog2();
            let is_short = units * displacement_unit as i32 == displacement && i8::try_from(units).is_ok();
            let base = fields.rm & 7;
            let mode = if displacement == 0 && base != 5 { 0 } else { 0x80 >> u8::from(is_short) };
            match inputs[INDEX] {
                NO_REGISTER if base != RSP => bytes.push(mode | reg | base),
                NO_REGISTER => bytes.extend([mode | reg | 4, 4 << 3 | base]),
                _ => bytes.extend([mode | reg | 4, shift << 6 | (fields.index & 7) << 3 | base]),
            }
            match mode {
                0 => {}
                0x40 => bytes.push(units as u8),
                _ => bytes.extend(displacement.to_le_bytes()),
            }
        }
        Last::Home(_) => unreachable!("a home has become an address by now"),
    }
    bytes.extend(immediate.to_le_bytes().into_iter().take(opcode.immediate_bytes.into()));
}

impl Fields {
    /// The bits R, X and B.
    fn extensions(&self) -> u8 {
        (self.reg & 8) >> 1 | (self.index & 8) >> 2 | (self.rm & 8) >> 3
    }
}

fn legacy_prefix(bytes: &mut Vec<u8>, opcode: Opcode, fields: &Fields, size: u8) {
    if opcode.scheme == Scheme::Locked {
        bytes.push(0xf0);
    }
    if size == 2 {
        bytes.push(0x66);
    }
    if opcode.prefix != 0 {
        bytes.push([0x66, 0xf3, 0xf2][usize::from(opcode.prefix - 1)]);
    }
    let rex = u8::from(size == 8) << 3 | fields.extensions();
    // Without REX, the byte registers 4 to 7 would be the second bytes of 0 to 3.
    if rex != 0 || (opcode.scheme == Scheme::Bytes && (fields.reg | fields.rm) >= 4) {
        bytes.push(0x40 | rex);
    }
    if opcode.map == 1 {
        bytes.push(0x0f);
    }
}

fn vex_prefix(bytes: &mut Vec<u8>, opcode: Opcode, fields: &Fields, size: u8) {
    let is_wide = opcode.wide == Wide::Always;
    let tail = (!fields.vvvv & 15) << 3 | u8::from(size == 32) << 2 | opcode.prefix;
    let inverted = !fields.extensions() << 5;
    if opcode.map == 1 && !is_wide && fields.extensions() & 3 == 0 {
        bytes.extend([0xc5, inverted & 0x80 | tail]);
    } else {
        bytes.extend([0xc4, inverted | opcode.map, u8::from(is_wide) << 7 | tail]);
    }
}

fn evex_prefix(bytes: &mut Vec<u8>, opcode: Opcode, fields: &Fields, instruction: &Instruction<Register>) {
    let fifth = if opcode.form == Form::Indexed { fields.index } else { fields.vvvv } & 16;
    let length = instruction.size / 32;
    bytes.extend([
        0x62,
        !fields.extensions() << 5 | !fields.reg & 16 | opcode.map,
        u8::from(opcode.wide != Wide::Never) << 7 | (!fields.vvvv & 15) << 3 | 4 | opcode.prefix,
        u8::from(instruction.zeroes) << 7
            | length << 5
            | u8::from(fields.broadcasts) << 4
            | (fifth ^ 16) >> 1
            | fields.mask,
    ]);
}
