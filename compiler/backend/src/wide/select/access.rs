//! Addresses, and the instructions that touch memory or call.

use cranelift_codegen::ir::{AtomicRmwOp, InstructionData, Opcode, Type, Value};

use super::{Kind, Node, Selector, lane_bytes, lane_number, length, operands_of};
use crate::intrinsic::Intrinsic;
use crate::wide::machine::{Class, Instruction, Last, Operand, Operation, Shape, Virtual};
use crate::wide::opcode::{self as x86, Arithmetic};

/// The frame starts with a call's arguments, and goes on with the function's stack slots.
const ARGUMENT_BYTES: u32 = 48;

impl<'a> Selector<'a> {
    pub(super) fn place_slots(&mut self) {
        for slot in self.lowered.function.sized_stack_slots.values() {
            let offset = self.program.frame_bytes.max(ARGUMENT_BYTES);
            self.program.slots.push(offset);
            self.program.frame_bytes = offset + slot.size;
        }
    }

    /// Selects a node that has a result, if it is of this file's kinds.
    pub(super) fn access(&mut self, node: Node<'a>, ty: Type) -> Option<Instruction> {
        let (size, lane) = (ty.bytes(), lane_bytes(ty));
        Some(match (node.kind, node.operands) {
            (Kind::Plain(Opcode::Load), _) => {
                let instruction = match size {
                    ..8 if ty.is_int() => x86::extend_general(size, false).sized(4),
                    8 if ty.is_int() => x86::MOV.sized(8),
                    2 => x86::broadcast(2).sized(16),
                    4 | 8 => x86::move_to_vector(size).sized(16),
                    _ => x86::MOVUPS.sized(size),
                };
                instruction.last(self.loaded(node))
            }
            (Kind::Special(Intrinsic::MaskedLoad), &[address, mask]) => {
                let (address, mask) = (self.address(address, 0), self.exact_mask(mask, ty));
                match self.has_evex {
                    true => x86::move_masked(lane, false).sized(length(ty)).last(address).zeroing(mask),
                    false => x86::maskmov(lane, false).sized(size).second(mask).last(address),
                }
            }
            (Kind::Special(Intrinsic::Gather(scale)), &[base, index, ref mask @ ..]) => {
                let (zero, index_type) = (self.lanes_constant(ty, 0), self.ty(index));
                let destination = self.fresh(self.shape(ty), Instruction::copy(zero));
                let (address, mask) = (self.lane_addresses(base, index, scale), self.consumed_mask(mask.first(), ty));
                let opcode = x86::gather(lane, lane_bytes(index_type));
                let instruction = opcode.sized(size.max(index_type.bytes())).first(destination).last(address);
                if self.has_evex { instruction.mask(mask) } else { instruction.second(mask) }
            }
            (Kind::Plain(Opcode::StackAddr), _) => {
                x86::LEA.sized(8).last(Operand::frame(self.program.slots[node.data.stack_slot()?]))
            }
            (Kind::Plain(Opcode::AtomicCas), &[address, expected, desired]) => {
                let instruction = Instruction::new(Operation::CompareExchange, size).last(self.address(address, 0));
                instruction.mask(self.register(expected)).second(self.register(desired))
            }
            (Kind::Plain(Opcode::AtomicRmw), &[address, value]) => {
                let (address, value) = (self.address(address, 0), self.register(value));
                match node.data.atomic_rmw_op().expect("an update has an operation") {
                    AtomicRmwOp::Xchg => x86::XCHG.sized(size).first(value),
                    AtomicRmwOp::Add => x86::XADD.sized(size).first(value),
                    AtomicRmwOp::Sub => {
                        x86::XADD.sized(size).first(self.fresh(Shape::GENERAL, x86::NEG.sized(size).first(value)))
                    }
                    update => Instruction::new(Operation::AtomicLoop(update), size).second(value),
                }
                .last(address)
            }
            (Kind::Plain(Opcode::CallIndirect), operands) => self.call(operands),
            _ => return None,
        })
    }

    /// Selects an atomic update whose result nothing uses, if there is a shorter way for that.
    pub(super) fn update_in_place(&mut self, node: Node) -> bool {
        let arithmetic = match node.data.atomic_rmw_op() {
            Some(AtomicRmwOp::Add) => Arithmetic::Add,
            Some(AtomicRmwOp::Sub) => Arithmetic::Sub,
            Some(AtomicRmwOp::And) => Arithmetic::And,
            Some(AtomicRmwOp::Or) => Arithmetic::Or,
            Some(AtomicRmwOp::Xor) => Arithmetic::Xor,
            _ => return false,
        };
        let (address, value) = (self.address(node.operands[0], 0), node.operands[1]);
        let instruction = arithmetic.on_memory().locked().sized(self.ty(value).bytes()).first(self.register(value));
        self.push(instruction.last(address));
        true
    }

    pub(super) fn effect(&mut self, node: Node<'a>) {
        let instruction = match (node.kind, node.operands) {
            (Kind::Plain(Opcode::Store), &[value, address]) => {
                let offset = node.data.load_store_offset().expect("a store has an offset");
                let store = self.update_memory(value, address, offset).unwrap_or_else(|| self.store(value));
                store.last(self.address(address, offset))
            }
            (Kind::Special(Intrinsic::StreamingStore), &[address, value]) => {
                x86::MOVNTPS.sized(self.ty(value).bytes()).first(self.register(value)).last(self.address(address, 0))
            }
            (Kind::Special(Intrinsic::MaskedStore), &[address, value, mask]) => {
                let ty = self.ty(value);
                let (address, mask) = (self.address(address, 0), self.exact_mask(mask, ty));
                match self.narrowing(value) {
                    Some(narrowing) => narrowing.mask(mask),
                    None if self.has_evex => {
                        x86::move_masked(lane_bytes(ty), true).sized(length(ty)).first(self.register(value)).mask(mask)
                    }
                    None => {
                        x86::maskmov(lane_bytes(ty), true).sized(ty.bytes()).first(self.register(value)).second(mask)
                    }
                }
                .last(address)
            }
            (Kind::Special(Intrinsic::Scatter(scale)), &[base, index, value, ref mask @ ..]) => {
                let (ty, index_type) = (self.ty(value), self.ty(index));
                let (address, mask) = (self.lane_addresses(base, index, scale), self.consumed_mask(mask.first(), ty));
                let opcode = x86::scatter(lane_bytes(ty), lane_bytes(index_type));
                opcode.sized(ty.bytes().max(index_type.bytes())).first(self.register(value)).last(address).mask(mask)
            }
            (Kind::Special(Intrinsic::Prefetch), &[address]) => x86::PREFETCH.sized(4).last(self.address(address, 0)),
            (Kind::Plain(Opcode::Fence), _) => Instruction::new(Operation::Fence, 0),
            (Kind::Plain(Opcode::CallIndirect), operands) => self.call(operands),
            _ => unreachable!("the lowering makes no {:?}", node.data),
        };
        self.push(instruction);
    }

    /// An instruction that adds to an integer where it is, if that is what storing `value` comes to.
    fn update_memory(&mut self, value: Value, address: Value, offset: i32) -> Option<Instruction> {
        let &[a, b] = operands_of(self.absorbable(value), Opcode::Iadd)? else { return None };
        let size = Some(self.ty(value)).filter(|ty| ty.is_int() && ty.bytes() >= 4)?.bytes();
        let is_old = |load: Node| load.operands == [address] && load.data.load_store_offset() == Some(offset);
        let (_, change) = [(a, b), (b, a)].into_iter().find(|&(old, _)| self.load_of(old).is_some_and(is_old))?;
        Some(match self.immediate(change) {
            Some(immediate) => Arithmetic::Add.with(immediate).sized(size).immediate(immediate),
            None => Arithmetic::Add.on_memory().sized(size).first(self.register(change)),
        })
    }

    /// A store that still lacks its address.
    fn store(&mut self, value: Value) -> Instruction {
        let (ty, size) = (self.ty(value), self.ty(value).bytes());
        if let Some(immediate) = self.immediate(value) {
            return x86::store_immediate(size).sized(size).immediate(immediate);
        }
        if let Some(node) = self.absorbable(value).filter(|node| node.kind == Kind::Plain(Opcode::Extractlane)) {
            let vector = self.register(node.operands[0]);
            return self.store_part(vector, size, lane_number(node));
        }
        if let Some(narrowing) = self.narrowing(value) {
            return narrowing;
        }
        let register = self.register(value);
        match size {
            _ if ty.is_int() => x86::store_general(size).sized(size).first(register),
            ..16 => self.store_part(register, size, 0),
            _ => x86::MOVUPS_STORE.sized(size).first(register),
        }
    }

    fn store_part(&mut self, vector: Virtual, bytes: u32, number: u8) -> Instruction {
        let opcode = if number == 0 && bytes >= 4 { x86::move_from_vector(bytes) } else { x86::extract(bytes) };
        opcode.storing().sized(16).first(vector).immediate(number)
    }

    /// A store that truncates the lanes on the way.
    fn narrowing(&mut self, value: Value) -> Option<Instruction> {
        let node = self.absorbable(value).filter(|node| node.kind == Kind::Special(Intrinsic::Truncate))?;
        let from = Some(self.ty(node.operands[0])).filter(|from| self.has_evex && from.bytes() >= 16)?;
        let opcode = x86::truncate(lane_bytes(from), lane_bytes(self.ty(value))).storing();
        Some(opcode.sized(from.bytes()).first(self.register(node.operands[0])))
    }

    fn call(&mut self, operands: &[Value]) -> Instruction {
        self.program.frame_bytes = self.program.frame_bytes.max(ARGUMENT_BYTES);
        for (at, &argument) in (0..).zip(&operands[1..]) {
            let instruction =
                x86::store_general(8).sized(8).first(self.register(argument)).last(Operand::frame(8 * at));
            self.push(instruction);
        }
        Instruction::new(Operation::Call, 8).last(self.register(operands[0])).immediate(operands.len() as u8 - 1)
    }

    /// A mask that turns off the register's lanes beyond a short vector.
    fn exact_mask(&mut self, mask: Value, data: Type) -> Virtual {
        let mask = self.register(mask);
        if data.bytes() >= 16 {
            return mask;
        }
        let own = self.mask_constant((1 << data.lane_count()) - 1);
        self.fresh(Shape::MASK, x86::KAND.sized(32).second(mask).last(own))
    }

    /// A mask for an instruction that clears it.
    fn consumed_mask(&mut self, mask: Option<&Value>, data: Type) -> Virtual {
        let mask = match mask {
            Some(&mask) => self.register(mask),
            None if self.has_evex => self.mask_constant(u16::MAX),
            None => self.lanes_constant(data, u64::MAX),
        };
        self.fresh(if self.has_evex { Shape::MASK } else { self.shape(data) }, Instruction::copy(mask))
    }

    fn lane_addresses(&mut self, base: Value, index: Value, scale: u8) -> Operand {
        let mut displacement = 0;
        let base = self.without_constants(base, 0, &mut displacement);
        Operand::memory(self.register(base), self.register(index), scale.ilog2() as u8, displacement)
    }

    /// A value as the last input of an instruction: memory, if it is a load that the instruction can do itself.
    pub(super) fn operand(&mut self, value: Value, opcode: x86::Opcode, size: u32) -> Operand {
        match self.foldable(value, opcode, size) {
            Some((load, broadcasts)) => {
                let mut operand = self.loaded(load);
                if let Last::Memory { broadcasts: flag, .. } = &mut operand.last {
                    *flag = broadcasts;
                }
                operand
            }
            None => self.register(value).into(),
        }
    }

    /// An instruction with a value as its last input.
    pub(super) fn on(&mut self, opcode: x86::Opcode, size: u32, value: Value) -> Instruction {
        opcode.sized(size).last(self.operand(value, opcode, size))
    }

    /// The load that an instruction can do in place of reading a value's register, and whether it broadcasts.
    pub(super) fn foldable(&self, value: Value, opcode: x86::Opcode, size: u32) -> Option<(Node<'a>, bool)> {
        let (origin, node) = self.absorbable_origin(value)?;
        match node.kind {
            Kind::Plain(Opcode::Load) => {
                (1..=self.ty(origin).bytes()).contains(&opcode.memory_bytes(size)).then_some((node, false))
            }
            Kind::Plain(Opcode::Splat) if self.has_evex && opcode.broadcasts && opcode.memory_bytes(size) > 0 => {
                let is_same_lane = lane_bytes(self.ty(origin)) == opcode.broadcast_bytes();
                self.load_of(node.operands[0]).filter(|_| is_same_lane).map(|load| (load, true))
            }
            _ => None,
        }
    }

    /// The load of a scalar, if it may be done here and to any class of register.
    pub(super) fn load_of(&self, value: Value) -> Option<Node<'a>> {
        let value = operands_of(self.absorbable(value), Opcode::Bitcast).map_or(value, |operands| operands[0]);
        self.absorbable(value).filter(|node| node.kind == Kind::Plain(Opcode::Load))
    }

    /// A scalar as the last input of an instruction that takes memory or a register of one class.
    pub(super) fn scalar_operand(&mut self, value: Value, class: Class) -> Operand {
        let ty = self.ty(value);
        match self.load_of(value) {
            Some(load) => self.loaded(load),
            None if self.shape(ty).class == class => self.register(value).into(),
            None => {
                let moved = x86::move_to_vector(ty.bytes()).sized(16).last(self.register(value));
                self.fresh(Shape::vector(16), moved).into()
            }
        }
    }

    pub(super) fn loaded(&mut self, load: Node) -> Operand {
        let InstructionData::Load { arg, offset, .. } = *load.data else { unreachable!("it is a load") };
        self.address(arg, offset.into())
    }

    fn address(&mut self, address: Value, mut displacement: i32) -> Operand {
        let address = self.without_constants(address, 0, &mut displacement);
        if let Some(slot) = self.definition(address).and_then(|node| node.data.stack_slot()) {
            return Operand::frame(self.program.slots[slot].wrapping_add_signed(displacement));
        }
        match operands_of(self.nearby(address), Opcode::Iadd) {
            Some(&[a, b]) => self.sum(a, b, displacement, Self::nearby),
            _ => Operand::memory(self.register(address), Virtual::NONE, 0, displacement),
        }
    }

    /// `a + b + displacement`, which takes in a shift if `looks` shows it.
    pub(super) fn sum(
        &mut self,
        a: Value,
        b: Value,
        mut displacement: i32,
        looks: fn(&Self, Value) -> Option<Node<'a>>,
    ) -> Operand {
        let terms = [a, b].map(|term| match looks(self, term) {
            Some(_) => self.without_constants(term, 0, &mut displacement),
            None => term,
        });
        let scaled = |term: Value| {
            let &[index, count] = operands_of(looks(self, term), Opcode::Ishl)? else { return None };
            self.integer(count).filter(|count| (0..=3).contains(count)).map(|count| (index, count as u8))
        };
        let (base, (mut index, shift)) = match terms.map(scaled) {
            [Some(index), None] => (terms[1], index),
            [_, index] => (terms[0], index.unwrap_or((terms[1], 0))),
        };
        if looks(self, index).is_some() {
            index = self.without_constants(index, shift, &mut displacement);
        }
        Operand::memory(self.register(base), self.register(index), shift, displacement)
    }

    /// Moves the constants that were added to a value into the displacement.
    fn without_constants(&self, mut value: Value, shift: u8, displacement: &mut i32) -> Value {
        for _ in 0..4 {
            if let Some(&[a, b]) = operands_of(self.definition(value), Opcode::Iadd)
                && let Some((rest, added)) = self.immediate(b).map(|b| (a, b)).or(self.immediate(a).map(|a| (b, a)))
                && let Ok(sum) = i32::try_from(i64::from(*displacement) + (i64::from(added) << shift))
            {
                (value, *displacement) = (rest, sum);
            } else {
                break;
            }
        }
        value
    }
}
