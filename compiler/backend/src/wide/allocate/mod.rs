//! Gives each value a register, in one pass over the blocks.
//!
//! A value that is in no register is at its *home*: a spill slot, or the pool for a constant. When registers run out,
//! the value whose next use is furthest away leaves. It is stored once, where it is defined, unless only cold code
//! needs its register. An instruction reads a home in place if it can. What a loop keeps in registers is decided at its
//! header ([`boundary`]), and moves on the edges reconcile the blocks ([`moves`]).
//!
//! This stands in for `regalloc2`, which cannot remake a constant, nor choose the form of an instruction by which input
//! dies. In `benches/compile_time.rs`, `regalloc2` alone takes longer under Cranelift's emitter than this whole back end.

mod boundary;
mod frame;
mod liveness;
mod moves;

use std::ops::Range;

use cranecl_ir::Target;
use cranelift_entity::EntityRef;

use super::machine::{
    ARGUMENT_REGISTERS, CALLEE_SAVED, Class, Exit, FIRST, FIRST_MASK, FIRST_VECTOR, INDEX, Instruction, LAST, Last,
    MASK, NO_REGISTER, Operation, Program, RBP, RSP, Register, SECOND, Shape, Virtual, members,
};
use liveness::{Liveness, NEVER};

pub use frame::Frame;

pub struct Allocation {
    pub steps: Vec<Step>,
    pub blocks: Vec<AllocatedBlock>,
    /// Whether each value goes to its home as soon as it is defined.
    pub is_stored: Vec<bool>,
    pub frame: Frame,
    /// All registers that are written.
    pub used: u64,
}

#[derive(Clone, Default)]
pub struct AllocatedBlock {
    pub steps: Range<usize>,
    /// The steps that lead over to the target of its jump.
    pub edge: Range<usize>,
    /// The parameters that arrive in registers.
    pub parameters: Vec<(Virtual, Register)>,
    pub is_innermost_header: bool,
    pub is_header: bool,
}

#[derive(Clone, Copy)]
pub enum Step {
    /// With the value that it defines.
    Run(Instruction<Register>, Virtual),
    /// Like `Run`, with the registers to keep.
    Call(Instruction<Register>, Virtual, u64),
    Move {
        shape: Shape,
        from: Place,
        to: Place,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Register(Register),
    Home(Virtual),
    /// One of two slots for the moves on an edge.
    Scratch(u8),
}

/// A constant or a spilled value is loaded, though the instruction could read memory, if it is used again this soon.
const SOON: u32 = 12;

pub fn allocate(program: &Program, target: Target) -> Allocation {
    let count = program.registers.len();
    let general = 0xffff & !(1 << RSP | 1 << RBP);
    let vectors = ((1 << target.vector_registers()) - 1) << FIRST_VECTOR;
    let liveness = Liveness::of(program);
    let mut allocator = Allocator {
        program,
        owners: frame::home_owners(program, &liveness),
        liveness,
        classes: [general, 0xfe << FIRST_MASK, vectors],
        block: 0,
        now: 0,
        state: State::EMPTY,
        next_uses: [NEVER; 64],
        locations: vec![NO_REGISTER; count],
        partners: partners(program),
        preferred: vec![NO_REGISTER; count],
        open_loops: Vec::new(),
        entries: program.blocks.iter().map(|_| None).collect(),
        deciders: vec![None; program.blocks.len()],
        edges: Vec::new(),
        steps: Vec::with_capacity(program.instructions.len() * 5 / 4),
        blocks: vec![AllocatedBlock::default(); program.blocks.len()],
        is_stored: vec![false; count],
        used: 0,
    };
    let mut entry = State::EMPTY;
    for (&parameter, register) in program.blocks[0].parameters.iter().zip(ARGUMENT_REGISTERS) {
        entry.hold(register, parameter);
    }
    allocator.entries[0] = Some(Box::new(entry));
    (0..program.blocks.len()).for_each(|block| allocator.block(block));
    allocator.resolve_edges();
    let Allocator { steps, blocks, is_stored, used, liveness, owners, .. } = allocator;
    let frame = Frame::lay_out(program, &liveness, &owners, &steps, &is_stored);
    Allocation { steps, blocks, is_stored, frame, used }
}

/// What the registers hold.
#[derive(Clone)]
struct State {
    occupied: u64,
    holders: [Virtual; 64],
}

impl State {
    const EMPTY: State = State { occupied: 0, holders: [Virtual::NONE; 64] };

    fn hold(&mut self, register: Register, value: Virtual) {
        self.occupied |= 1 << register;
        self.holders[usize::from(register)] = value;
    }

    fn holder(&self, register: Register) -> Virtual {
        self.holders[usize::from(register)]
    }

    fn find(&self, value: Virtual) -> Option<Register> {
        self.holders.iter().position(|&holder| holder == value).map(|register| register as Register)
    }
}

struct OpenLoop {
    header: usize,
    last_block: usize,
    /// The registers that carried values must be in at the end.
    carried: u64,
    /// For each of them, where its value for the next round is defined.
    wanted_at: [u32; 64],
}

struct Allocator<'a> {
    program: &'a Program,
    liveness: Liveness,
    /// For each value, the one whose home it shares: mostly itself.
    owners: Vec<Virtual>,
    /// The registers of each class.
    classes: [u64; 3],
    block: usize,
    now: u32,
    state: State,
    /// Of each register's value.
    next_uses: [u32; 64],
    locations: Vec<Register>,
    /// For each value, a later one that it should share a register with.
    partners: Vec<Virtual>,
    /// The registers of the parameters that have been placed.
    preferred: Vec<Register>,
    open_loops: Vec<OpenLoop>,
    entries: Vec<Option<Box<State>>>,
    /// The predecessor that each entry state was made to suit.
    deciders: Vec<Option<usize>>,
    edges: Vec<boundary::Edge>,
    steps: Vec<Step>,
    blocks: Vec<AllocatedBlock>,
    is_stored: Vec<bool>,
    used: u64,
}

fn partners(program: &Program) -> Vec<Virtual> {
    let mut partners = vec![Virtual::NONE; program.registers.len()];
    for (at, block) in program.blocks.iter().enumerate().rev() {
        if let Exit::Jump(target, arguments) = &block.exit {
            for (argument, &parameter) in arguments.iter().zip(&program.blocks[*target].parameters) {
                if *target <= at || partners[argument.index()] == Virtual::NONE {
                    partners[argument.index()] = parameter;
                }
            }
        }
        for instruction in program.instructions[block.instructions.clone()].iter().rev() {
            if instruction.is_tied() && partners[instruction.inputs[FIRST].index()] == Virtual::NONE {
                partners[instruction.inputs[FIRST].index()] = partners[instruction.result.index()];
            }
        }
    }
    partners
}

impl Allocator<'_> {
    fn block(&mut self, at: usize) {
        let block = &self.program.blocks[at];
        let first_step = self.steps.len();
        self.enter(at);
        for instruction in &self.program.instructions[block.instructions.clone()] {
            self.now += 1;
            self.instruction(*instruction);
        }
        self.now += 1;
        self.blocks[at].steps = first_step..self.steps.len();
        self.leave(&block.exit);
    }

    fn instruction(&mut self, mut instruction: Instruction) {
        let (result, clobbers) = (instruction.result, instruction.operation.clobbers());
        let mut locked = clobbers;
        for register in members(clobbers & self.state.occupied) {
            self.move_aside(register, clobbers);
        }
        self.used |= clobbers;
        for input in instruction.inputs {
            if let Some(register) = self.location(input) {
                locked |= 1 << register;
                self.next_uses[usize::from(register)] = self.next_use(input);
            }
        }
        self.commute(&mut instruction);

        let mut placed = Instruction::new(instruction.operation, instruction.size.into());
        (placed.last, placed.immediate, placed.zeroes) = (instruction.last, instruction.immediate, instruction.zeroes);
        placed.location = instruction.location;
        for slot in [SECOND, INDEX, MASK, LAST, FIRST] {
            let input = instruction.inputs[slot];
            placed.inputs[slot] = match self.location(input) {
                Some(register) => register,
                None if input == Virtual::NONE || (slot == FIRST && instruction.is_tied()) => continue,
                None if slot == LAST && instruction.can_fold() && !self.is_worth_loading(input) => {
                    placed.last = Last::Home(input);
                    continue;
                }
                None => self.load(input, locked),
            };
            locked |= 1 << placed.inputs[slot];
        }

        if instruction.is_tied() {
            placed.result = self.overwritable(instruction.inputs[FIRST], result, locked);
            placed.inputs[FIRST] = placed.result;
        }
        for register in members(locked & self.state.occupied) {
            self.release_if_done(register);
        }
        let kept = self.state.occupied & !CALLEE_SAVED;
        if result != Virtual::NONE {
            if !instruction.is_tied() {
                placed.result = self.take_register(result, 0, locked & !clobbers);
            }
            self.occupy(placed.result, result);
            self.release_if_done(placed.result);
        }
        self.steps.push(match instruction.operation {
            Operation::Call => Step::Call(placed, result, kept & !1u64.unbounded_shl(placed.result.into())),
            _ => Step::Run(placed, result),
        });
    }

    /// Chooses the form that overwrites a dying input, and that has an input from memory last.
    fn commute(&mut self, instruction: &mut Instruction) {
        if instruction.is_tied() {
            let hint = self.hint(instruction.result);
            let cost = |input: Virtual| match self.location(input) {
                Some(register) if self.next_uses[usize::from(register)] == NEVER => u8::from(Some(register) != hint),
                None if input != Virtual::NONE => 2,
                _ => 3,
            };
            for slot in [SECOND, LAST] {
                if cost(instruction.inputs[slot]) < cost(instruction.inputs[FIRST]).min(2) {
                    instruction.swap(FIRST, slot);
                }
            }
        }
        let is_at_home = |input: Virtual| input != Virtual::NONE && self.location(input).is_none();
        if is_at_home(instruction.inputs[SECOND]) && !is_at_home(instruction.inputs[LAST]) {
            instruction.swap(SECOND, LAST);
        }
    }

    /// A register with a copy of `input`, which is no longer counted as occupied.
    fn overwritable(&mut self, input: Virtual, result: Virtual, locked: u64) -> Register {
        let source = self.location(input);
        if let Some(register) = source {
            let is_full = self.free(result) == 0;
            let candidates = self.class_of(result) & !locked | 1 << register;
            if self.next_uses[usize::from(register)] == NEVER || (is_full && self.victim(candidates) == register) {
                self.evict(register);
                return register;
            }
        }
        let register = self.take_register(result, locked, 0);
        let from = source.map_or(Place::Home(input), Place::Register);
        self.steps.push(Step::Move { shape: self.shape(input), from, to: Place::Register(register) });
        register
    }

    fn is_worth_loading(&mut self, value: Virtual) -> bool {
        let next = self.next_use(value);
        self.free(value).count_ones() > 2 && next - self.now <= SOON && !self.is_loop_end(next)
    }

    fn load(&mut self, value: Virtual, locked: u64) -> Register {
        let register = self.take_register(value, locked, 0);
        self.steps.push(Step::Move {
            shape: self.shape(value),
            from: Place::Home(value),
            to: Place::Register(register),
        });
        self.occupy(register, value);
        register
    }

    fn move_aside(&mut self, register: Register, locked: u64) {
        let (value, next_use) = (self.state.holder(register), self.next_uses[usize::from(register)]);
        let Some(other) = members(self.free(value) & !locked).next() else { return self.evict(register) };
        let (from, to) = (Place::Register(register), Place::Register(other));
        self.steps.push(Step::Move { shape: self.shape(value), from, to });
        self.release(register);
        self.occupy(other, value);
        self.next_uses[usize::from(other)] = next_use;
    }

    /// Finds a register for a value, evicting another if it must. One of `just_freed` is better than any other.
    fn take_register(&mut self, value: Virtual, locked: u64, just_freed: u64) -> Register {
        let free = self.free(value) & !locked;
        if free == 0 {
            let victim = self.victim(self.class_of(value) & !locked);
            self.evict(victim);
            return victim;
        }
        if let Some(hint) = self.hint(value).filter(|hint| free & 1 << hint != 0) {
            return hint;
        }
        let mut spare = free;
        if let Some(cycle) = self.open_loops.last().filter(|cycle| free & cycle.carried != 0) {
            let life = self.now..self.liveness.last_use(value);
            let is_wanted = |&register: &Register| life.contains(&cycle.wanted_at[usize::from(register)]);
            members(free & cycle.carried).filter(is_wanted).for_each(|register| spare &= !(1 << register));
        }
        let choices = [spare & just_freed, spare & !CALLEE_SAVED, spare, free & just_freed];
        choices.into_iter().find(|&set| set != 0).unwrap_or(free).trailing_zeros() as Register
    }

    fn victim(&self, candidates: u64) -> Register {
        let score = |&register: &Register| {
            let distance = u64::from(self.next_uses[usize::from(register)].saturating_sub(self.now));
            if self.needs_no_store(self.state.holder(register)) { 2 * distance } else { distance }
        };
        members(candidates).max_by_key(score).expect("an instruction leaves some register unlocked")
    }

    fn evict(&mut self, register: Register) {
        if self.next_uses[usize::from(register)] != NEVER {
            self.send_home(self.state.holder(register), register, self.block);
        }
        self.release(register);
    }

    /// Makes sure that a value is at its home by this point of `block`.
    fn send_home(&mut self, value: Virtual, register: Register, block: usize) {
        let is_cold = |block: usize| self.program.blocks[block].is_cold;
        if self.needs_no_store(value) {
        } else if is_cold(block) && !is_cold(self.liveness.defining_block(value)) {
            let (from, to) = (Place::Register(register), Place::Home(value));
            self.steps.push(Step::Move { shape: self.shape(value), from, to });
        } else {
            self.is_stored[value.index()] = true;
        }
    }

    /// Frees the register of a value that is dead, or that the next round of the loop takes from its home anyway.
    fn release_if_done(&mut self, register: Register) {
        let next = self.next_uses[usize::from(register)];
        let is_at_home_in_header = |cycle: &OpenLoop| {
            self.entries[cycle.header].as_ref().is_some_and(|entry| entry.find(self.state.holder(register)).is_none())
        };
        if next == NEVER || (self.is_loop_end(next) && self.open_loops.last().is_some_and(is_at_home_in_header)) {
            self.release(register);
        }
    }

    fn is_loop_end(&self, position: u32) -> bool {
        self.open_loops.last().is_some_and(|cycle| position == self.liveness.starts[cycle.last_block + 1] - 1)
    }

    fn occupy(&mut self, register: Register, value: Virtual) {
        self.state.hold(register, value);
        self.locations[value.index()] = register;
        self.next_uses[usize::from(register)] = self.next_use(value);
        self.used |= 1 << register;
    }

    fn release(&mut self, register: Register) {
        let value = std::mem::replace(&mut self.state.holders[usize::from(register)], Virtual::NONE);
        self.locations[value.index()] = NO_REGISTER;
        self.state.occupied &= !(1 << register);
    }

    fn hint(&self, value: Virtual) -> Option<Register> {
        let next = |value: &Virtual| Some(self.partners[value.index()]).filter(|&partner| partner != Virtual::NONE);
        let registers = std::iter::successors(next(&value), next).map(|partner| self.preferred[partner.index()]);
        registers.take(4).find(|&register| register != NO_REGISTER)
    }

    fn next_use(&mut self, value: Virtual) -> u32 {
        self.liveness.next_use(value, self.block, self.now)
    }

    fn location(&self, value: Virtual) -> Option<Register> {
        self.locations.get(value.as_u32() as usize).copied().filter(|&register| register != NO_REGISTER)
    }

    fn needs_no_store(&self, value: Virtual) -> bool {
        self.is_stored[value.index()] || self.program.registers[value].constant.is_some()
    }

    fn shape(&self, value: Virtual) -> Shape {
        self.program.registers[value].shape
    }

    fn registers_of(&self, class: Class) -> u64 {
        self.classes[class as usize]
    }

    fn class_of(&self, value: Virtual) -> u64 {
        self.registers_of(self.shape(value).class)
    }

    fn free(&self, value: Virtual) -> u64 {
        self.class_of(value) & !self.state.occupied
    }
}
