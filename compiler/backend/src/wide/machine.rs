//! Machine instructions in SSA form, as selection hands them to the register allocator.

use std::ops::Range;

use cranelift_codegen::ir::{AtomicRmwOp, SourceLoc, StackSlot};
use cranelift_entity::{PrimaryMap, entity_impl};

use super::opcode::{Commute, Opcode};

/// The blocks of a loop are consecutive and start with its header; every other edge leads forwards.
#[derive(Default)]
pub struct Program {
    pub blocks: Vec<Block>,
    pub instructions: Vec<Instruction>,
    pub registers: PrimaryMap<Virtual, VirtualData>,
    pub constants: Vec<Constant>,
    /// The size of the frame's part that instructions address themselves.
    pub frame_bytes: u32,
    /// The offset of each stack slot in that part.
    pub slots: PrimaryMap<StackSlot, u32>,
}

impl Program {
    /// For each block that is a loop's header, the last block that jumps back to it.
    pub fn loop_ends(&self) -> Vec<Option<usize>> {
        let mut ends = vec![None; self.blocks.len()];
        for (at, block) in self.blocks.iter().enumerate() {
            block.exit.successors().iter().filter(|&&target| target <= at).for_each(|&header| ends[header] = Some(at));
        }
        ends
    }
}

pub struct Block {
    pub parameters: Vec<Virtual>,
    pub instructions: Range<usize>,
    pub exit: Exit,
    pub is_cold: bool,
}

pub enum Exit {
    Return,
    Jump(usize, Vec<Virtual>),
    /// On the flags, to blocks that have no other predecessor: the first if the condition holds.
    Branch(Condition, [usize; 2]),
}

impl Exit {
    pub fn arguments(&self) -> &[Virtual] {
        if let Exit::Jump(_, arguments) = self { arguments } else { &[] }
    }

    pub fn successors(&self) -> &[usize] {
        match self {
            Exit::Return => &[],
            Exit::Jump(target, _) => std::slice::from_ref(target),
            Exit::Branch(_, targets) => targets,
        }
    }
}

/// A value that needs a register.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Virtual(u32);
entity_impl!(Virtual, "r");

impl Virtual {
    pub const NONE: Virtual = Virtual(u32::MAX);
}

#[derive(Clone, Copy)]
pub struct VirtualData {
    pub shape: Shape,
    /// No instruction defines a constant: it is made wherever it is needed.
    pub constant: Option<u32>,
}

/// What it takes to hold a value. Bits beyond the value's own type are arbitrary.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    pub class: Class,
    pub bytes: u8,
}

impl Shape {
    pub const GENERAL: Shape = Shape { class: Class::General, bytes: 8 };
    pub const MASK: Shape = Shape { class: Class::Mask, bytes: 8 };

    pub fn vector(bytes: u32) -> Shape {
        Shape { class: Class::Vector, bytes: bytes.max(16) as u8 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Class {
    General,
    Mask,
    Vector,
}

impl Class {
    pub const ALL: [Class; 3] = [Class::General, Class::Mask, Class::Vector];
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Constant {
    /// Repeated to fill the array.
    pub bytes: [u8; 64],
    /// The length of what repeats, which is at least 4.
    pub period: u8,
}

/// A real register: general ones count from 0, masks from 16 and vectors from 32.
pub type Register = u8;

pub const NO_REGISTER: Register = u8::MAX;
pub const RAX: Register = 0;
pub const RDX: Register = 2;
pub const RSP: Register = 4;
pub const RBP: Register = 5;
pub const FIRST_MASK: Register = 16;
pub const FIRST_VECTOR: Register = 32;
pub const ARGUMENT_REGISTERS: [Register; 6] = [7, 6, 2, 1, 8, 9];
pub const CALLEE_SAVED: u64 = 1 << 3 | 0xf << 12;

/// The registers of a set that has a bit for each.
pub fn members(mut set: u64) -> impl Iterator<Item = Register> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as Register);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// The number of a condition in `jcc`, `setcc` and `cmovcc`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    pub const BELOW: Condition = Condition(2);
    pub const EQUAL: Condition = Condition(4);
    pub const ABOVE: Condition = Condition(7);
    pub const PARITY: Condition = Condition(10);
    pub const LESS: Condition = Condition(12);
    pub const GREATER: Condition = Condition(15);

    pub fn inverse(self) -> Condition {
        Condition(self.0 ^ 1)
    }
}

/// The input that the result overwrites; without a result, the one in ModRM's `reg` field.
pub const FIRST: usize = 0;
/// The input in the `vvvv` field.
pub const SECOND: usize = 1;
/// The input in ModRM's `rm` field: a register, or the base of an address.
pub const LAST: usize = 2;
pub const INDEX: usize = 3;
/// A mask register, or the selector of an AVX2 blend.
pub const MASK: usize = 4;

#[derive(Clone, Copy)]
pub struct Instruction<R = Virtual> {
    pub operation: Operation,
    /// The size of a general operand or the length of a vector, in bytes.
    pub size: u8,
    pub result: R,
    pub inputs: [R; 5],
    pub last: Last,
    pub immediate: i32,
    /// Whether lanes that the mask turns off become zero, and not the first input's.
    pub zeroes: bool,
    pub order: Order,
    pub location: SourceLoc,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Plain,
    /// It may run as late as its first use, or the next effect.
    Late,
    Effect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Plain(Opcode),
    /// The first input, unchanged.
    Copy,
    /// The second input by the last.
    Divide {
        signed: bool,
        remainder: bool,
    },
    MultiplyHigh {
        signed: bool,
    },
    /// Stores the second input if memory holds the mask input.
    CompareExchange,
    /// Updates memory with the second input, in a loop around a compare-exchange.
    AtomicLoop(AtomicRmwOp),
    /// Calls the last input with as many arguments as the immediate says, which are at the start of the frame.
    Call,
    Fence,
}

impl Operation {
    /// The registers that it overwrites before it has read its inputs.
    pub fn clobbers(self) -> u64 {
        match self {
            Operation::Plain(_) | Operation::Copy | Operation::Call | Operation::Fence => 0,
            Operation::CompareExchange => 1 << RAX,
            Operation::Divide { .. } | Operation::MultiplyHigh { .. } | Operation::AtomicLoop(_) => 1 << RAX | 1 << RDX,
        }
    }
}

/// What the last input is. It has no padding, whose undefined bits Valgrind would follow into the displacement.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u16)]
pub enum Last {
    Register,
    /// Without a base, the displacement is into the frame.
    Memory {
        shift: u8,
        broadcasts: bool,
        displacement: i32,
    },
    /// A constant, or a value in its spill slot.
    Home(Virtual),
}

/// A register or memory.
#[derive(Clone, Copy)]
pub struct Operand<R = Virtual> {
    pub base: R,
    pub index: R,
    pub last: Last,
}

/// A virtual or a real register.
pub trait Absent: Copy + PartialEq {
    const ABSENT: Self;
}

impl Absent for Virtual {
    const ABSENT: Virtual = Virtual::NONE;
}

impl Absent for Register {
    const ABSENT: Register = NO_REGISTER;
}

impl<R: Absent> From<R> for Operand<R> {
    fn from(base: R) -> Operand<R> {
        Operand { base, index: R::ABSENT, last: Last::Register }
    }
}

impl<R: Absent> Operand<R> {
    pub fn memory(base: R, index: R, shift: u8, displacement: i32) -> Operand<R> {
        Operand { base, index, last: Last::Memory { shift, displacement, broadcasts: false } }
    }

    pub fn frame(offset: u32) -> Operand<R> {
        Operand::memory(R::ABSENT, R::ABSENT, 0, offset as i32)
    }

    pub fn home(value: Virtual) -> Operand<R> {
        Operand { base: R::ABSENT, index: R::ABSENT, last: Last::Home(value) }
    }
}

impl Opcode {
    pub fn sized<R: Absent>(self, size: u32) -> Instruction<R> {
        Instruction::new(Operation::Plain(self), size)
    }
}

impl<R: Absent> Instruction<R> {
    pub fn new(operation: Operation, size: u32) -> Instruction<R> {
        let (result, inputs) = (R::ABSENT, [R::ABSENT; 5]);
        Instruction {
            operation,
            size: size as u8,
            result,
            inputs,
            last: Last::Register,
            immediate: 0,
            zeroes: false,
            order: Order::Plain,
            location: SourceLoc::default(),
        }
    }

    pub fn copy(source: R) -> Instruction<R> {
        Instruction::new(Operation::Copy, 0).first(source)
    }

    pub fn to(self, result: R) -> Self {
        Instruction { result, ..self }
    }

    pub fn first(mut self, input: R) -> Self {
        self.inputs[FIRST] = input;
        self
    }

    pub fn second(mut self, input: R) -> Self {
        self.inputs[SECOND] = input;
        self
    }

    pub fn last(mut self, operand: impl Into<Operand<R>>) -> Self {
        let operand = operand.into();
        (self.inputs[LAST], self.inputs[INDEX], self.last) = (operand.base, operand.index, operand.last);
        self
    }

    pub fn mask(mut self, input: R) -> Self {
        self.inputs[MASK] = input;
        self
    }

    pub fn zeroing(self, mask: R) -> Self {
        Instruction { zeroes: true, ..self.mask(mask) }
    }

    pub fn immediate(self, immediate: impl Into<i32>) -> Self {
        Instruction { immediate: immediate.into(), ..self }
    }

    pub fn is_tied(&self) -> bool {
        self.result != R::ABSENT && self.inputs[FIRST] != R::ABSENT
    }

    /// Whether the last input is a register and could as well be memory.
    pub fn can_fold(&self) -> bool {
        self.last == Last::Register
            && matches!(self.operation, Operation::Plain(opcode) if opcode.memory_bytes(self.size.into()) > 0)
    }

    /// Exchanges two of the first three inputs, given in order, if some form of the instruction then means the same.
    pub fn swap(&mut self, a: usize, b: usize) -> bool {
        let Operation::Plain(opcode) = &mut self.operation else { return false };
        let merges = self.inputs[MASK] != R::ABSENT && !self.zeroes;
        if (b == LAST && self.last != Last::Register) || (a == FIRST && merges) {
            return false;
        }
        match (opcode.commute, a, b) {
            (Commute::Sources, SECOND, LAST) | (Commute::InPlace, FIRST, LAST) => {}
            (Commute::IndexAndTable, FIRST, SECOND) => opcode.byte ^= 8,
            (Commute::Fused, ..) => {
                // The forms 231, 132 and 213 add the first, the second and the last input.
                let forms = [0xb0, 0x90, 0xa0];
                if opcode.byte & 0xf0 == forms[a] || opcode.byte & 0xf0 == forms[b] {
                    opcode.byte ^= forms[a] ^ forms[b];
                }
            }
            (Commute::TruthTable, ..) => {
                let (table, both) = (self.immediate, 4 >> a | 4 >> b);
                let swapped = |row: i32| if row & both == 0 || row & both == both { row } else { row ^ both };
                self.immediate = (0..8).map(|row| (table >> swapped(row) & 1) << row).sum();
            }
            _ => return false,
        }
        self.inputs.swap(a, b);
        true
    }
}
