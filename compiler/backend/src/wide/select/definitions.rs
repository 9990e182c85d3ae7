//! Finds each value's definition and uses, and says when an instruction may take another's work over.

use cranelift_codegen::ir::{Inst, InstructionData, Opcode, Value};
use cranelift_entity::EntityRef;

use super::{Kind, Node, Selector, Site, Surveyed, backwards, lane_number};
use crate::intrinsic::Intrinsic;

impl<'a> Selector<'a> {
    pub(super) fn survey(&mut self) {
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

    fn node(&self, instruction: Inst) -> Node<'a> {
        let data = &self.dfg.insts[instruction];
        let kind = match data {
            InstructionData::Call { func_ref, .. } => Kind::Special(self.lowered.intrinsics[*func_ref]),
            _ => Kind::Plain(data.opcode()),
        };
        Node { kind, data, operands: data.arguments(&self.dfg.value_lists) }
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

    /// The value whose register also holds this one.
    pub(super) fn origin(&self, mut value: Value) -> Value {
        while let Some(source) = self.values[value.index()].alias.expand() {
            value = source;
        }
        value
    }

    pub(super) fn defining(&self, value: Value) -> Option<&Surveyed<'a>> {
        self.instructions.get(self.values[value.index()].definition as usize)
    }

    pub(super) fn definition(&self, value: Value) -> Option<Node<'a>> {
        self.defining(value).map(|surveyed| surveyed.node)
    }

    /// The definition, if repeating it here would not move work into a loop.
    pub(super) fn nearby(&self, value: Value) -> Option<Node<'a>> {
        self.defining(value).filter(|surveyed| surveyed.site.cycle == self.here.cycle).map(|surveyed| surveyed.node)
    }

    /// The definition, if it could as well be here and nothing else uses it.
    pub(super) fn absorbable(&self, value: Value) -> Option<Node<'a>> {
        let &Surveyed { site, node, .. } = self.defining(value).filter(|_| self.values[value.index()].uses == 1)?;
        let reads = matches!(
            node.kind,
            Kind::Plain(Opcode::Load) | Kind::Special(Intrinsic::MaskedLoad | Intrinsic::Gather(_))
        );
        let can_move = !site.has_effect && (!reads || site.effects == self.here.effects);
        (can_move && site.block == self.here.block).then_some(node)
    }

    /// Like [`Self::absorbable`], for the value's [origin](Self::origin).
    pub(super) fn absorbable_origin(&self, mut value: Value) -> Option<(Value, Node<'a>)> {
        while let Some(source) = self.values[value.index()].alias.expand() {
            self.absorbable(value)?;
            value = source;
        }
        Some((value, self.absorbable(value)?))
    }
}
