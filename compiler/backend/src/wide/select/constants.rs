//! Reads the function's constants, and gives each distinct one a register that no instruction defines.

use cranelift_codegen::ir::{InstructionData, Type, Value};

use super::{Selector, lane_bytes};
use crate::wide::machine::{Class, Constant, Shape, Virtual, VirtualData};

impl<'a> Selector<'a> {
    pub(super) fn constant_of(&mut self, value: Value, shape: Shape) -> Option<Virtual> {
        Some(match *self.definition(value)?.data {
            InstructionData::UnaryImm { .. } => self.integer_constant(self.integer(value)?),
            InstructionData::UnaryIeee32 { imm, .. } => self.constant(shape, &imm.bits().to_le_bytes()),
            InstructionData::UnaryIeee64 { imm, .. } => self.constant(shape, &imm.bits().to_le_bytes()),
            InstructionData::UnaryConst { .. } if shape.class == Class::Mask => {
                let flags = self.vector_bytes(value)?.iter().step_by(2);
                self.mask_constant(flags.rev().fold(0, |bits, &flag| bits << 1 | u16::from(flag)))
            }
            InstructionData::UnaryConst { .. } => self.constant(shape, self.vector_bytes(value)?),
            _ => return None,
        })
    }

    /// The pattern's length is a power of two.
    pub(super) fn constant(&mut self, shape: Shape, pattern: &[u8]) -> Virtual {
        let mut bytes = [0; 64];
        bytes.chunks_mut(pattern.len()).for_each(|chunk| chunk.copy_from_slice(pattern));
        let period = [4, 8, 16, 32].into_iter().find(|&period| bytes[period..] == bytes[..64 - period]).unwrap_or(64);
        let constant = Constant { bytes, period: period as u8 };
        *self.constants.entry((constant, shape)).or_insert_with(|| {
            self.program.constants.push(constant);
            self.program.registers.push(VirtualData { shape, constant: Some(self.program.constants.len() as u32 - 1) })
        })
    }

    pub(super) fn integer_constant(&mut self, number: i64) -> Virtual {
        self.constant(Shape::GENERAL, &number.to_le_bytes())
    }

    pub(super) fn mask_constant(&mut self, bits: u16) -> Virtual {
        self.constant(Shape::MASK, &bits.to_le_bytes())
    }

    /// A vector with these bits in every lane of the type.
    pub(super) fn lanes_constant(&mut self, ty: Type, bits: u64) -> Virtual {
        self.constant(Shape::vector(ty.bytes()), &bits.to_le_bytes()[..lane_bytes(ty) as usize])
    }

    /// An integer constant, sign-extended.
    pub(super) fn integer(&self, value: Value) -> Option<i64> {
        let InstructionData::UnaryImm { imm, .. } = self.definition(value)?.data else { return None };
        let unused = 64 - self.ty(value).bits();
        Some(imm.bits() << unused >> unused)
    }

    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        self.integer(value)?.try_into().ok()
    }

    pub(super) fn vector_bytes(&self, value: Value) -> Option<&'a [u8]> {
        let InstructionData::UnaryConst { constant_handle, .. } = self.definition(value)?.data else { return None };
        Some(self.dfg.constants.get(*constant_handle).as_slice())
    }

    pub(super) fn is_filled_with(&self, value: Value, byte: u8) -> bool {
        self.vector_bytes(value).is_some_and(|bytes| bytes.iter().all(|&other| other == byte))
    }
}
