//! Chooses machine instructions for Cranelift IR, in its order.
//!
//! The walk goes backwards, and selects an instruction only if it has an effect or something asked for its register.
//! So an instruction absorbs another, such as a load or an address's arithmetic, by not asking for it.

mod access;
mod condition;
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
    fn survey(&mut self) {
        let layout = &self.lowered.function.layout;
        layout.blocks().enumerate().for_each(|(number, block)| self.numbers[block] = number);
        let (mut open_loops, mut effects) = (Vec::new(), u32::MAX);
        for block in backwards(layout) {
            let number = self.numbers[block];
            if let Some(InstructionData::Jump { destination, .. }) =
                layout.last_inst(block).map(|last| &self.dfg.insts[last])
            {
                let header = self.numbers[destination.block(&self.dfg.value_lists)];
                if header <= number && open_loops.last() != Some(&header) {
                    open_loops.push(header);
                }
            }
            let cycle = open_loops.last().map_or(0, |&header| header as u32);
            for instruction in layout.block_insts(block).rev() {
                let (node, result) = (self.node(instruction), self.dfg.inst_results(instruction).first().copied());
                let has_effect = self.has_effect(node);
                if !has_effect && result.is_none_or(|result| self.values[result.index()].uses == 0) {
                    continue;
                }
                effects -= u32::from(has_effect);
                if node.kind == Kind::Plain(Opcode::Jump) {
                    self.dfg.inst_values(instruction).for_each(|argument| self.values[argument.index()].uses += 1);
                }
                node.operands.iter().for_each(|operand| self.values[operand.index()].uses += 1);
                result
                    .iter()
                    .for_each(|result| self.values[result.index()].definition = self.instructions.len() as u32);
                let site = Site { block: number as u32, cycle, effects, has_effect };
                self.instructions.push(Surveyed { node, site, instruction, result: result.into() });
            }
            open_loops.pop_if(|header| *header == number);
        }
        for at in 0..self.instructions.len() {
            if let Some(result) = self.instructions[at].result.expand() {
                self.values[result.index()].alias = self.alias_of(result, self.instructions[at].node).into();
            }
        }
    }

    fn has_effect(&self, node: Node) -> bool {
        match node.kind {
            Kind::Special(intrinsic) => intrinsic.has_effect(),
            Kind::Plain(Opcode::Load) => !node.data.memflags_data(self.dfg).is_some_and(|flags| flags.notrap()),
            Kind::Plain(opcode) => {
                opcode.can_store() || opcode.is_terminator() || opcode.is_call() || opcode == Opcode::Fence
            }
        }
    }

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

    /// The value whose register also holds this one.
    fn origin(&self, mut value: Value) -> Value {
        while let Some(source) = self.values[value.index()].alias.expand() {
            value = source;
        }
        value
    }

    fn alias_of(&self, value: Value, node: Node) -> Option<Value> {
        let source = *node.operands.first()?;
        let is_alias = match node.kind {
            Kind::Plain(Opcode::Extractlane) if lane_number(node) > 0 => false,
            Kind::Plain(Opcode::Bitcast | Opcode::Extractlane | Opcode::ScalarToVector | Opcode::Ireduce) => {
                self.shape(self.ty(source)).class == self.shape(self.ty(value)).class
            }
            Kind::Plain(Opcode::Uextend) => self.clears_upper_bits(source),
            kind => kind == Kind::Special(Intrinsic::Half(0)),
        };
        is_alias.then_some(source)
    }

    fn constant_of(&mut self, value: Value, shape: Shape) -> Option<Virtual> {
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
    fn constant(&mut self, shape: Shape, pattern: &[u8]) -> Virtual {
        let mut bytes = [0; 64];
        bytes.chunks_mut(pattern.len()).for_each(|chunk| chunk.copy_from_slice(pattern));
        let period = [4, 8, 16, 32].into_iter().find(|&period| bytes[period..] == bytes[..64 - period]).unwrap_or(64);
        let constant = Constant { bytes, period: period as u8 };
        *self.constants.entry((constant, shape)).or_insert_with(|| {
            self.program.constants.push(constant);
            self.program.registers.push(VirtualData { shape, constant: Some(self.program.constants.len() as u32 - 1) })
        })
    }

    fn integer_constant(&mut self, number: i64) -> Virtual {
        self.constant(Shape::GENERAL, &number.to_le_bytes())
    }

    fn mask_constant(&mut self, bits: u16) -> Virtual {
        self.constant(Shape::MASK, &bits.to_le_bytes())
    }

    /// A vector with these bits in every lane of the type.
    fn lanes_constant(&mut self, ty: Type, bits: u64) -> Virtual {
        self.constant(Shape::vector(ty.bytes()), &bits.to_le_bytes()[..lane_bytes(ty) as usize])
    }

    /// An integer constant, sign-extended.
    fn integer(&self, value: Value) -> Option<i64> {
        let InstructionData::UnaryImm { imm, .. } = self.definition(value)?.data else { return None };
        let unused = 64 - self.ty(value).bits();
        Some(imm.bits() << unused >> unused)
    }

    fn immediate(&self, value: Value) -> Option<i32> {
        self.integer(value)?.try_into().ok()
    }

    fn vector_bytes(&self, value: Value) -> Option<&'a [u8]> {
        let InstructionData::UnaryConst { constant_handle, .. } = self.definition(value)?.data else { return None };
        Some(self.dfg.constants.get(*constant_handle).as_slice())
    }

    fn is_filled_with(&self, value: Value, byte: u8) -> bool {
        self.vector_bytes(value).is_some_and(|bytes| bytes.iter().all(|&other| other == byte))
    }

    fn node(&self, instruction: Inst) -> Node<'a> {
        let data = &self.dfg.insts[instruction];
        let kind = match data {
            InstructionData::Call { func_ref, .. } => Kind::Special(self.lowered.intrinsics[*func_ref]),
            _ => Kind::Plain(data.opcode()),
        };
        Node { kind, data, operands: data.arguments(&self.dfg.value_lists) }
    }

    fn defining(&self, value: Value) -> Option<&Surveyed<'a>> {
        self.instructions.get(self.values[value.index()].definition as usize)
    }

    fn definition(&self, value: Value) -> Option<Node<'a>> {
        self.defining(value).map(|surveyed| surveyed.node)
    }

    /// The definition, if repeating it here would not move work into a loop.
    fn nearby(&self, value: Value) -> Option<Node<'a>> {
        self.defining(value).filter(|surveyed| surveyed.site.cycle == self.here.cycle).map(|surveyed| surveyed.node)
    }

    /// The definition, if it could as well be here and nothing else uses it.
    fn absorbable(&self, value: Value) -> Option<Node<'a>> {
        let &Surveyed { site, node, .. } = self.defining(value).filter(|_| self.values[value.index()].uses == 1)?;
        let reads = matches!(
            node.kind,
            Kind::Plain(Opcode::Load) | Kind::Special(Intrinsic::MaskedLoad | Intrinsic::Gather(_))
        );
        let can_move = !site.has_effect && (!reads || site.effects == self.here.effects);
        (can_move && site.block == self.here.block).then_some(node)
    }

    /// Like [`Self::absorbable`], for the value's [origin](Self::origin).
    fn absorbable_origin(&self, mut value: Value) -> Option<(Value, Node<'a>)> {
        while let Some(source) = self.values[value.index()].alias.expand() {
            self.absorbable(value)?;
            value = source;
        }
        Some((value, self.absorbable(value)?))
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
