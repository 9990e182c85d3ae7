//! Writes out an allocated program: the frame, the blocks with cold ones last, and the pool of constants.

use cranecl_ir::{Isa, Target};
use cranelift_codegen::ir::{AtomicRmwOp, SourceLoc};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::Emitted;
use super::allocate::{Allocation, Place, Step};
use super::encode::{RIP, encode};
use super::machine::{
    ARGUMENT_REGISTERS, CALLEE_SAVED, Class, Condition, Exit, FIRST_MASK, FIRST_VECTOR, INDEX, Instruction, LAST, Last,
    MASK, NO_REGISTER, Operand, Operation, Program, RAX, RBP, RDX, RSP, Register, SECOND, Shape, Virtual, members,
};
use super::opcode::{self, Arithmetic, Scheme};

const PAGE_BYTES: u32 = 4096;
const LOOP_ALIGNMENT: usize = 32;
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
const MFENCE: [u8; 3] = [0x0f, 0xae, 0xf0];

pub fn emit(program: &Program, allocation: &Allocation, target: Target) -> Emitted {
    let mut emitter = Emitter {
        program,
        allocation,
        target,
        bytes: Vec::with_capacity(allocation.steps.len() * 8 + 256),
        labels: vec![None; program.blocks.len()],
        jumps: Vec::new(),
        pooled: Vec::new(),
        locations: Vec::new(),
    };
    emitter.prologue();
    emitter.blocks();
    let instruction_bytes = emitter.bytes.len();
    emitter.pool();
    let Emitter { bytes, locations, .. } = emitter;
    Emitted { bytes, instruction_bytes, locations, cells: None, calls_us: false, spills: Some(allocation.frame.spills) }
}

struct Emitter<'a> {
    program: &'a Program,
    allocation: &'a Allocation,
    target: Target,
    bytes: Vec<u8>,
    labels: Vec<Option<usize>>,
    /// The end of each forward jump, and its target.
    jumps: Vec<(usize, usize)>,
    pooled: Vec<PoolReference>,
    locations: Vec<(u32, SourceLoc)>,
}

struct PoolReference {
    constant: u32,
    bytes: u32,
    displacement_at: usize,
    instruction_end: usize,
}

impl Emitter<'_> {
    fn prologue(&mut self) {
        self.push_or_pop(0x50, RBP);
        self.copy(8, RBP, RSP);
        members(self.allocation.used & CALLEE_SAVED).for_each(|register| self.push_or_pop(0x50, register));
        let mut remaining = self.allocation.frame.bytes;
        if remaining > 0 {
            self.arithmetic(Arithmetic::And, RSP, -64);
        }
        while remaining > 0 {
            // Touching each page in turn keeps a large frame from stepping over the stack's guard.
            let step = remaining.min(PAGE_BYTES - 64);
            self.arithmetic(Arithmetic::Sub, RSP, step as i32);
            remaining -= step;
            if remaining > 0 {
                self.put(opcode::store_general(4).sized(4).first(RAX).last(Operand::frame(0)));
            }
        }
    }

    fn epilogue(&mut self) {
        let saved: Vec<Register> = members(self.allocation.used & CALLEE_SAVED).collect();
        if self.allocation.frame.bytes > 0 {
            self.put(opcode::LEA.sized(8).to(RSP).last(Operand::memory(RBP, NO_REGISTER, 0, -8 * saved.len() as i32)));
        }
        saved.into_iter().rev().chain([RBP]).for_each(|register| self.push_or_pop(0x58, register));
        self.bytes.extend(VZEROUPPER);
        self.bytes.push(0xc3);
    }

    fn blocks(&mut self) {
        let (program, allocation) = (self.program, self.allocation);
        let destinations = self.destinations();
        let mut order: Vec<usize> = (0..program.blocks.len()).filter(|&at| at == 0 || destinations[at] == at).collect();
        order.sort_by_key(|&at| program.blocks[at].is_cold);
        for (position, &at) in order.iter().enumerate() {
            let block = &allocation.blocks[at];
            if block.is_innermost_header && !program.blocks[at].is_cold {
                self.pad(LOOP_ALIGNMENT);
            }
            self.labels[at] = Some(self.bytes.len());
            block.parameters.iter().for_each(|&(parameter, register)| self.store_if_spilled(parameter, register));
            for step in allocation.steps[block.steps.clone()].iter().chain(&allocation.steps[block.edge.clone()]) {
                self.step(step);
            }
            let next = order.get(position + 1).copied();
            let otherwise = match program.blocks[at].exit {
                Exit::Return => {
                    self.epilogue();
                    continue;
                }
                Exit::Jump(target, _) => destinations[target],
                Exit::Branch(mut condition, targets) => {
                    let [mut then, mut otherwise] = targets.map(|target| destinations[target]);
                    if Some(then) == next || (Some(otherwise) != next && otherwise < then) {
                        (condition, then, otherwise) = (condition.inverse(), otherwise, then);
                    }
                    self.jump(Some(condition), then);
                    otherwise
                }
            };
            if Some(otherwise) != next {
                self.jump(None, otherwise);
            }
        }
        for (end, target) in std::mem::take(&mut self.jumps) {
            self.patch(end - 4, end, self.labels[target].expect("every destination is written"));
        }
    }

    /// For each block, the first one from there on that does more than jump.
    fn destinations(&self) -> Vec<usize> {
        let mut destinations: Vec<usize> = (0..self.program.blocks.len()).collect();
        for (at, block) in self.allocation.blocks.iter().enumerate().rev() {
            let stores = block.parameters.iter().any(|(parameter, _)| self.allocation.is_stored[parameter.index()]);
            if let Exit::Jump(target, _) = self.program.blocks[at].exit
                && block.steps.is_empty()
                && block.edge.is_empty()
                && !(stores || block.is_header)
            {
                destinations[at] = destinations[target];
            }
        }
        destinations
    }

    fn jump(&mut self, condition: Option<Condition>, target: usize) {
        if let Some(label) = self.labels[target]
            && let Ok(distance) = i8::try_from(label as isize - self.bytes.len() as isize - 2)
        {
            return self.bytes.extend([condition.map_or(0xeb, |condition| 0x70 + condition.0), distance as u8]);
        }
        match condition {
            Some(condition) => self.bytes.extend([0x0f, 0x80 + condition.0, 0, 0, 0, 0]),
            None => self.bytes.extend([0xe9, 0, 0, 0, 0]),
        }
        self.jumps.push((self.bytes.len(), target));
    }

    fn patch(&mut self, at: usize, origin: usize, target: usize) {
        self.bytes[at..at + 4].copy_from_slice(&(target.wrapping_sub(origin) as u32).to_le_bytes());
    }

    fn pad(&mut self, alignment: usize) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while let missing @ 1.. = self.bytes.len().wrapping_neg() % alignment {
            self.bytes.extend(NOPS[missing.min(NOPS.len()) - 1]);
        }
    }

    /// Longer constants come first, so that each is aligned to its size.
    fn pool(&mut self) {
        let mut references = std::mem::take(&mut self.pooled);
        references.sort_by_key(|reference| std::cmp::Reverse(reference.bytes));
        self.bytes.resize(self.bytes.len().next_multiple_of(64), 0xcc);
        let mut offsets = FxHashMap::default();
        for PoolReference { constant, bytes, displacement_at, instruction_end } in references {
            let offset = *offsets.entry(constant).or_insert_with(|| {
                self.bytes.extend(&self.program.constants[constant as usize].bytes[..bytes as usize]);
                self.bytes.len() - bytes as usize
            });
            self.patch(displacement_at, instruction_end, offset);
        }
    }

    fn step(&mut self, step: &Step) {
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

    fn store_if_spilled(&mut self, value: Virtual, register: Register) {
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

    fn copy(&mut self, size: u32, to: Register, from: Register) {
        if to != from {
            self.put(opcode::MOV.sized(size).to(to).last(from));
        }
    }

    fn arithmetic(&mut self, arithmetic: Arithmetic, register: Register, immediate: i32) {
        self.put(arithmetic.with(immediate).sized(8).to(register).immediate(immediate));
    }

    fn push_or_pop(&mut self, byte: u8, register: Register) {
        self.bytes.extend((register >= 8).then_some(0x41));
        self.bytes.push(byte + register % 8);
    }

    fn put(&mut self, mut instruction: Instruction<Register>) {
        let Operation::Plain(opcode) = instruction.operation else { unreachable!("sequences are expanded first") };
        if let Last::Home(value) = instruction.last {
            let Some(constant) = self.program.registers[value].constant else {
                return self.put(instruction.last(Operand::frame(self.allocation.frame.homes[value.index()])));
            };
            let has_evex = self.target.isa == Isa::Avx512 && opcode.scheme != Scheme::Vex;
            let repeats = u32::from(self.program.constants[constant as usize].period) <= opcode.broadcast_bytes();
            let broadcasts = has_evex && opcode.broadcasts && repeats;
            instruction.inputs[LAST] = RIP;
            instruction.last = Last::Memory { shift: 0, displacement: 0, broadcasts };
            encode(&mut self.bytes, opcode, &instruction);
            let bytes =
                if broadcasts { opcode.broadcast_bytes() } else { opcode.memory_bytes(instruction.size.into()) };
            let instruction_end = self.bytes.len();
            let displacement_at = instruction_end - 4 - usize::from(opcode.immediate_bytes);
            return self.pooled.push(PoolReference { constant, bytes, displacement_at, instruction_end });
        }
        encode(&mut self.bytes, opcode, &instruction);
    }
}
