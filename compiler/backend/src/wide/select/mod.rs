//! Chooses machine instructions for Cranelift IR, in its order.
//!
//! The walk goes backwards, and selects an instruction only if it has an effect or something asked for its register.
//! So an instruction absorbs another, such as a load or an address's arithmetic, by not asking for it.

mod access;
mod condition;
mod constants;
mod definitions;
mod general;
mod logic;
mod shuffle;
mod sums;
mod vector;

use cranecl_ir::{Isa, Target};
use cranelift_codegen::ir::{self as clif, DataFlowGraph, Inst, InstructionData, Opcode, Type, Value};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::machine::{
    Block, Class, Constant, Exit, FIRST, Instruction, Operation, Order, Program, Shape, Virtual, VirtualData,
};
use crate::intrinsic::{Intrinsic, MASK_LANE};
use crate::lower::Lowered;

pub fn select(lowered: &Lowered, target: Target) -> Program {
    let function = &lowered.function;
    let mut selector = Selector {
        lowered,
        dfg: &function.dfg,
        has_evex: target.isa == Isa::Avx512,
        numbers: SecondaryMap::new(),
        instructions: Vec::with_capacity(function.dfg.num_insts()),
        values: vec![
            ValueData { definition: u32::MAX, uses: 0, time: 0, alias: None.into() };
            function.dfg.num_values()
        ],
        here: Site::default(),
        registers: vec![Virtual::NONE; function.dfg.num_values()],
        constants: FxHashMap::default(),
        program: Program::default(),
    };
    selector.program.instructions.reserve(function.dfg.num_insts());
    selector.place_slots();
    selector.survey();
    selector.estimate_times();
    backwards(&function.layout).fold(0, |next, block| selector.block(block, next));
    let mut program = selector.program;
    program.instructions.reverse();
    program.blocks.reverse();
    let count = program.instructions.len();
    // A block is also cold if only cold ones lead to it.
    let mut is_warm = vec![false; program.blocks.len()];
    for (at, block) in program.blocks.iter_mut().enumerate() {
        block.instructions = count - block.instructions.end..count - block.instructions.start;
        block.is_cold |= at > 0 && !is_warm[at];
        block.exit.successors().iter().for_each(|&next| is_warm[next] |= !block.is_cold);
    }
    program
}

struct Selector<'a> {
    lowered: &'a Lowered,
    dfg: &'a DataFlowGraph,
    has_evex: bool,
    numbers: SecondaryMap<clif::Block, usize>,
    /// Those that an effect depends on, from the last to the first.
    instructions: Vec<Surveyed<'a>>,
    values: Vec<ValueData>,
    /// The site of the instruction that is being selected.
    here: Site,
    /// Of the values that have been asked for.
    registers: Vec<Virtual>,
    constants: FxHashMap<(Constant, Shape), Virtual>,
    program: Program,
}

#[derive(Clone, Copy)]
struct Surveyed<'a> {
    node: Node<'a>,
    site: Site,
    instruction: Inst,
    result: PackedOption<Value>,
}

#[derive(Clone, Copy)]
struct ValueData {
    /// A place in the list of instructions, or beyond its end for a parameter.
    definition: u32,
    uses: u32,
    time: u32,
    /// The operand whose register holds it too.
    alias: PackedOption<Value>,
}

#[derive(Clone, Copy, Default)]
struct Site {
    block: u32,
    /// The header of the innermost loop around it, or zero.
    cycle: u32,
    /// How many instructions with an effect come before it.
    effects: u32,
    has_effect: bool,
}

/// A Cranelift instruction, where a call to an intrinsic counts as one.
#[derive(Clone, Copy)]
struct Node<'a> {
    kind: Kind,
    data: &'a InstructionData,
    operands: &'a [Value],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Plain(Opcode),
    Special(Intrinsic),
}

impl<'a> Selector<'a> {
    /// `next` is the place of the block's last instruction. Returns the place after its first.
    fn block(&mut self, block: clif::Block, mut next: usize) -> usize {
        let layout = &self.lowered.function.layout;
        let start = self.program.instructions.len();
        let mut exit = Exit::Return;
        while let Some(&Surveyed { node, site, instruction, result }) = self.instructions.get(next)
            && site.block as usize == self.numbers[block]
        {
            (self.here, next) = (site, next + 1);
            let result = result.expand();
            let register = result.map_or(Virtual::NONE, |result| self.registers[result.index()]);
            let is_wanted = register != Virtual::NONE && self.program.registers[register].constant.is_none();
            if !is_wanted && !self.here.has_effect {
                continue;
            }
            let first = self.program.instructions.len();
            match result {
                _ if node.data.opcode().is_terminator() => exit = self.exit(node),
                Some(result) if is_wanted || !self.update_in_place(node) => {
                    let (selected, register) = (self.compute(node, self.ty(result)), self.register(result));
                    self.push(selected.to(register));
                }
                Some(_) => {}
                None => self.effect(node),
            }
            let selected = &mut self.program.instructions[first..];
            selected.iter_mut().for_each(|selected| selected.location = self.lowered.function.srcloc(instruction));
            selected.reverse();
            if let Some(last) = selected.first_mut() {
                let is_cheap = matches!(node.kind, Kind::Plain(Opcode::Load | Opcode::Splat));
                if self.here.has_effect && !node.data.opcode().is_terminator() {
                    last.order = Order::Effect;
                } else if is_cheap && self.program.registers[last.result].shape.class == Class::Vector {
                    last.order = Order::Late;
                }
            }
        }
        let parameters = self.dfg.block_params(block).iter().map(|&parameter| self.register(parameter)).collect();
        let instructions = start..self.program.instructions.len();
        self.program.blocks.push(Block { parameters, instructions, exit, is_cold: layout.is_cold(block) });
        next
    }

    fn exit(&mut self, node: Node) -> Exit {
        let lists = &self.dfg.value_lists;
        match node.data {
            InstructionData::Jump { destination, .. } => {
                let arguments = destination.args(lists).filter_map(|argument| argument.as_value());
                Exit::Jump(
                    self.numbers[destination.block(lists)],
                    arguments.map(|value| self.register(value)).collect(),
                )
            }
            InstructionData::Brif { arg, blocks, .. } => {
                Exit::Branch(self.condition(*arg), blocks.map(|call| self.numbers[call.block(lists)]))
            }
            _ => Exit::Return,
        }
    }

    /// Appends all instructions for a node but the last, which it returns without a result.
    fn compute(&mut self, node: Node<'a>, ty: Type) -> Instruction {
        if let Some(access) = self.access(node, ty) {
            return access;
        }
        match self.shape(ty).class {
            Class::General => self.general(node, ty),
            Class::Mask => self.mask(node, ty),
            Class::Vector => self.vector(node, ty),
        }
    }

    fn push(&mut self, instruction: Instruction) {
        self.program.instructions.push(instruction);
    }

    /// Appends an instruction with a new register for its result.
    fn fresh(&mut self, shape: Shape, instruction: Instruction) -> Virtual {
        let result = self.program.registers.push(VirtualData { shape, constant: None });
        self.push(instruction.to(result));
        result
    }

    /// A register with an instruction's result, which must not be overwritten.
    fn value_of(&mut self, shape: Shape, instruction: Instruction) -> Virtual {
        if instruction.operation == Operation::Copy {
            instruction.inputs[FIRST]
        } else {
            self.fresh(shape, instruction)
        }
    }

    fn register(&mut self, value: Value) -> Virtual {
        let value = self.origin(value);
        if self.registers[value.index()] == Virtual::NONE {
            let shape = self.shape(self.ty(value));
            self.registers[value.index()] = match self.constant_of(value, shape) {
                Some(constant) => constant,
                None => self.program.registers.push(VirtualData { shape, constant: None }),
            };
        }
        self.registers[value.index()]
    }

    fn ty(&self, value: Value) -> Type {
        self.dfg.value_type(value)
    }

    fn shape(&self, ty: Type) -> Shape {
        match ty.lane_type() {
            MASK_LANE => Shape::MASK,
            _ if ty.is_int() => Shape::GENERAL,
            _ => Shape::vector(ty.bytes()),
        }
    }
}

fn backwards(layout: &clif::Layout) -> impl Iterator<Item = clif::Block> {
    std::iter::successors(layout.last_block(), |&block| layout.prev_block(block))
}

/// The operands of a node of that opcode.
fn operands_of(node: Option<Node<'_>>, opcode: Opcode) -> Option<&[Value]> {
    node.filter(|node| node.kind == Kind::Plain(opcode)).map(|node| node.operands)
}

fn lane_number(node: Node) -> u8 {
    match *node.data {
        InstructionData::BinaryImm8 { imm, .. } | InstructionData::TernaryImm8 { imm, .. } => imm,
        _ => unreachable!("{:?} names no lane", node.data),
    }
}

fn lane_bytes(ty: Type) -> u32 {
    ty.lane_bits() / 8
}

/// The length of the instructions for a vector or a float.
fn length(ty: Type) -> u32 {
    ty.bytes().max(16)
}
