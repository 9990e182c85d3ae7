//! Writes out an allocated program: the frame, the blocks with cold ones last, and the pool of constants.

mod steps;

use cranecl_ir::{Isa, Target};
use cranelift_codegen::ir::SourceLoc;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::Emitted;
use super::allocate::Allocation;
use super::encode::{RIP, encode};
use super::machine::{
    CALLEE_SAVED, Condition, Exit, Instruction, LAST, Last, NO_REGISTER, Operand, Operation, Program, RAX, RBP, RSP,
    Register, members,
};
use super::opcode::{self, Arithmetic, Scheme};

const PAGE_BYTES: u32 = 4096;
const LOOP_ALIGNMENT: usize = 32;
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];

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
    Emitted {
        bytes,
        instruction_bytes,
        locations,
        cells: None,
        calls_us: false,
        spills: Some(allocation.frame.spills),
        frame_bytes: allocation.frame.bytes,
    }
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
