//! The bytes for one step: a move between places, an instruction, or the sequence that one stands for.

use cranecl_ir::Isa;
use cranelift_codegen::ir::{AtomicRmwOp, SourceLoc};
use cranelift_entity::EntityRef;

use super::{Emitter, VZEROUPPER};
use crate::wide::allocate::{Place, Step};
use crate::wide::machine::{
    ARGUMENT_REGISTERS, Class, Condition, FIRST_MASK, FIRST_VECTOR, INDEX, Instruction, LAST, Last, MASK, NO_REGISTER,
    Operand, Operation, RAX, RDX, Register, SECOND, Shape, Virtual, members,
};
use crate::wide::opcode::{self, Arithmetic};

const MFENCE: [u8; 3] = [0x0f, 0xae, 0xf0];

impl Emitter<'_> {
    pub(super) fn step(&mut self, step: &Step) {
        if let Step::Run(Instruction { location, .. }, _) | Step::Call(Instruction { location, .. }, ..) = *step
            && location != self.locations.last().map_or(SourceLoc::default(), |&(_, last)| last)
        {
            self.locations.push((self.bytes.len() as u32, location));
        }
        match *step {
            Step::Move { shape, from, to } => self.transfer(shape, from, to),
            Step::Run(instruction, result) => {
                self.run(instruction);
                self.store_if_spilled(result, instruction.result);
            }
            Step::Call(instruction, result, kept) => {
                self.call(instruction, kept);
                self.store_if_spilled(result, instruction.result);
            }
        }
    }

    pub(super) fn store_if_spilled(&mut self, value: Virtual, register: Register) {
        if value != Virtual::NONE && self.allocation.is_stored[value.index()] {
            self.store(self.program.registers[value].shape, register, Operand::home(value));
        }
    }

    /// Leaves the flags alone.
    fn transfer(&mut self, shape: Shape, from: Place, to: Place) {
        let operand = |place: Place| match place {
            Place::Register(register) => Operand::from(register),
            Place::Home(value) => Operand::home(value),
            Place::Scratch(slot) => Operand::frame(self.allocation.frame.scratch + 64 * u32::from(slot)),
        };
        match (from, to) {
            (Place::Home(value), Place::Register(to)) if self.program.registers[value].constant.is_some() => {
                self.make_constant(value, to);
            }
            (_, Place::Register(to)) => self.load(shape, to, operand(from)),
            (Place::Register(from), _) => self.store(shape, from, operand(to)),
            _ => unreachable!("a move has a register at one end"),
        }
    }

    fn vector_bytes(&self, shape: Shape) -> u32 {
        self.target.vector_bytes().min(shape.bytes.into())
    }

    fn load(&mut self, shape: Shape, to: Register, from: Operand<Register>) {
        let instruction = match shape.class {
            Class::General => opcode::MOV.sized(8),
            Class::Mask => opcode::KMOV.sized(2),
            Class::Vector if from.last == Last::Register => opcode::MOVAPS.sized(self.vector_bytes(shape)),
            Class::Vector => opcode::MOVUPS.sized(self.vector_bytes(shape)),
        };
        self.put(instruction.to(to).last(from));
    }

    fn store(&mut self, shape: Shape, from: Register, to: Operand<Register>) {
        let instruction = match shape.class {
            Class::General => opcode::store_general(8).sized(8),
            Class::Mask => opcode::KMOV_STORE.sized(2),
            Class::Vector => opcode::MOVUPS_STORE.sized(self.vector_bytes(shape)),
        };
        self.put(instruction.first(from).last(to));
    }

    fn make_constant(&mut self, value: Virtual, to: Register) {
        let data = self.program.registers[value];
        let constant = &self.program.constants[data.constant.expect("the caller checked") as usize];
        let word = u64::from_le_bytes(*constant.bytes.first_chunk().expect("it has 64 bytes"));
        let (size, period) = (u32::from(data.shape.bytes), u32::from(constant.period));
        let on_itself = |instruction: Instruction<Register>| instruction.to(to).second(to).last(to);
        match data.shape.class {
            Class::General if word as i64 == i64::from(word as i32) && (word as i32) < 0 => {
                self.put(opcode::store_immediate(8).sized(8).to(to).immediate(word as i32));
            }
            Class::General => {
                let is_long = word > u32::MAX.into();
                if is_long || to >= 8 {
                    self.bytes.push(0x40 | u8::from(is_long) << 3 | to >> 3);
                }
                self.bytes.push(0xb8 + to % 8);
                self.bytes.extend(&word.to_le_bytes()[..if is_long { 8 } else { 4 }]);
            }
            Class::Vector if period == 4 && word == 0 => self.put(on_itself(opcode::xor(4).sized(16))),
            Class::Vector if period == 4 && word == u64::MAX && self.target.isa == Isa::Avx2 => {
                self.put(on_itself(opcode::equal_lanes(4).sized(size)));
            }
            Class::Vector if period <= 8 => {
                self.put(opcode::broadcast(period).sized(size).to(to).last(Operand::home(value)))
            }
            _ => self.load(data.shape, to, Operand::home(value)),
        }
    }

    fn run(&mut self, instruction: Instruction<Register>) {
        let Instruction { result, inputs, last, .. } = instruction;
        let size = u32::from(instruction.size);
        let operand = Operand { base: inputs[LAST], index: inputs[INDEX], last };
        match instruction.operation {
            Operation::Plain(opcode::LEA) if result == inputs[LAST] => match (last, inputs[INDEX]) {
                (Last::Memory { displacement, .. }, NO_REGISTER) => {
                    self.put(Arithmetic::Add.with(displacement).sized(size).to(result).immediate(displacement));
                }
                (Last::Memory { shift: 0, displacement: 0, .. }, index) => {
                    self.put(Arithmetic::Add.on_register().sized(size).to(result).last(index));
                }
                _ => self.put(instruction),
            },
            Operation::Plain(_) => self.put(instruction),
            Operation::Copy => {}
            Operation::Fence => self.bytes.extend(MFENCE),
            Operation::Divide { signed, remainder } => {
                self.copy(size, RAX, inputs[SECOND]);
                match (signed, size) {
                    (false, _) => self.put(Arithmetic::Xor.on_register().sized(4).to(RDX).last(RDX)),
                    (true, 4) => self.bytes.push(0x99),
                    (true, _) => self.bytes.extend([0x48, 0x99]),
                }
                self.put(opcode::accumulate(true, signed).sized(size).last(operand));
                self.copy(size, result, if remainder { RDX } else { RAX });
            }
            Operation::MultiplyHigh { signed } => {
                self.copy(size, RAX, inputs[SECOND]);
                self.put(opcode::accumulate(false, signed).sized(size).last(operand));
                self.copy(size, result, RDX);
            }
            Operation::CompareExchange => {
                self.copy(size, RAX, inputs[MASK]);
                self.put(opcode::CMPXCHG.sized(size).first(inputs[SECOND]).last(operand));
                self.copy(size, result, RAX);
            }
            Operation::AtomicLoop(update) => {
                self.atomic_loop(update, size, inputs[SECOND], operand);
                self.copy(size, result, RAX);
            }
            Operation::Call => unreachable!("a call is a step of its own"),
        }
    }

    /// Leaves the old value in `rax`.
    fn atomic_loop(&mut self, update: AtomicRmwOp, size: u32, value: Register, place: Operand<Register>) {
        self.put(opcode::MOV.sized(size).to(RAX).last(place));
        let retry = self.bytes.len();
        self.copy(size, RDX, RAX);
        let (arithmetic, replaces) = match update {
            AtomicRmwOp::And => (Arithmetic::And, None),
            AtomicRmwOp::Or => (Arithmetic::Or, None),
            AtomicRmwOp::Xor => (Arithmetic::Xor, None),
            AtomicRmwOp::Smin => (Arithmetic::Compare, Some(Condition::GREATER)),
            AtomicRmwOp::Smax => (Arithmetic::Compare, Some(Condition::LESS)),
            AtomicRmwOp::Umin => (Arithmetic::Compare, Some(Condition::ABOVE)),
            AtomicRmwOp::Umax => (Arithmetic::Compare, Some(Condition::BELOW)),
            _ => unreachable!("{update} needs no loop"),
        };
        self.put(arithmetic.on_register().sized(size).to(RDX).last(value));
        if let Some(condition) = replaces {
            self.put(opcode::move_if(condition.0).sized(size).to(RDX).last(value));
        }
        self.put(opcode::CMPXCHG.sized(size).first(RDX).last(place));
        self.bytes.extend([0x70 + Condition::EQUAL.inverse().0, retry.wrapping_sub(self.bytes.len() + 2) as u8]);
    }

    fn call(&mut self, instruction: Instruction<Register>, kept: u64) {
        let shape_of = |register| match register {
            FIRST_VECTOR.. => Shape::vector(64),
            FIRST_MASK.. => Shape::MASK,
            _ => Shape::GENERAL,
        };
        let saved = self.allocation.frame.saved;
        let slots = || members(kept).zip((saved..).step_by(64).map(Operand::frame));
        slots().for_each(|(register, slot)| self.store(shape_of(register), register, slot));
        self.copy(8, RAX, instruction.inputs[LAST]);
        for (at, register) in (0..instruction.immediate as u32).zip(ARGUMENT_REGISTERS) {
            self.load(Shape::GENERAL, register, Operand::frame(8 * at));
        }
        self.bytes.extend(VZEROUPPER);
        self.put(opcode::CALL.sized(4).last(RAX));
        if instruction.result != NO_REGISTER {
            self.copy(8, instruction.result, RAX);
        }
        slots().for_each(|(register, slot)| self.load(shape_of(register), register, slot));
    }
}
