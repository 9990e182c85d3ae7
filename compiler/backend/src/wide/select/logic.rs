//! Bitwise operations on vectors, and selections between them.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Opcode, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::{Kind, Node, Selector, lane_bytes, length, operands_of};
use crate::intrinsic::Intrinsic;
use crate::wide::machine::{FIRST, Instruction, LAST, SECOND, Shape, Virtual};
use crate::wide::opcode as x86;

/// How many operations one truth table may stand for.
const MOST_ABSORBED: usize = 6;

type Leaves = SmallVec<[Value; 6]>;

impl<'a> Selector<'a> {
    pub(super) fn bitwise_lanes(&mut self, node: Node<'a>, ty: Type) -> Instruction {
        let (lane, size) = (lane_bytes(ty), length(ty));
        if self.has_evex
            && let Some(instruction) = self.ternary_logic(node, ty)
        {
            return instruction;
        }
        match (node.kind, node.operands) {
            (Kind::Plain(Opcode::Band), &[a, b]) => {
                if let Some(instruction) = self.moved_bytes(node, ty) {
                    return instruction;
                }
                let inverted =
                    [(a, b), (b, a)].map(|(a, b)| Some((operands_of(self.definition(a), Opcode::Bnot)?[0], b)));
                match inverted[0].or(inverted[1]) {
                    Some((inverted, b)) => self.sources(x86::and_not(lane), size, inverted, b),
                    None => self.sources(x86::and(lane), size, a, b),
                }
            }
            (Kind::Plain(Opcode::Bor), &[a, b]) => self.sources(x86::or(lane), size, a, b),
            (Kind::Plain(Opcode::Bxor), &[a, b]) => self.sources(x86::xor(lane), size, a, b),
            (_, operands) => {
                x86::xor(lane).sized(size).second(self.register(operands[0])).last(self.lanes_constant(ty, u64::MAX))
            }
        }
    }

    fn may_move_bytes(&self, outer: Node) -> bool {
        let is_shift = |node: Node| matches!(node.kind, Kind::Plain(Opcode::Ishl | Opcode::Ushr));
        self.absorbable(outer.operands[0]).is_some_and(|inner| {
            [(inner, outer), (outer, inner)]
                .into_iter()
                .any(|(shift, mask)| is_shift(shift) && mask.kind == Kind::Plain(Opcode::Band))
        })
    }

    /// One shuffle for a shift by whole bytes and a constant that keeps whole bytes, in either order.
    pub(super) fn moved_bytes(&mut self, outer: Node, ty: Type) -> Option<Instruction> {
        let inner = self.absorbable(outer.operands[0])?;
        let masks_last = outer.kind == Kind::Plain(Opcode::Band);
        let (shift, mask) = if masks_last { (inner, outer) } else { (outer, inner) };
        let kept = self.vector_bytes(operands_of(Some(mask), Opcode::Band)?[1])?;
        let direction = match shift.kind {
            Kind::Plain(Opcode::Ushr) => 1,
            Kind::Plain(Opcode::Ishl) => -1,
            _ => return None,
        };
        let (lane, bits) = (lane_bytes(ty) as usize, self.integer(shift.operands[1])? & i64::from(ty.lane_bits() - 1));
        if bits % 8 != 0 || kept.len() < 16 || kept.iter().any(|byte| ![0, 0xff].contains(byte)) {
            return None;
        }
        let pick = |at: usize| {
            let from = at.checked_add_signed(direction * bits as isize / 8).filter(|from| from / lane == at / lane)?;
            (kept[if masks_last { at } else { from }] != 0).then_some(from as u8 % 16)
        };
        let picks: Vec<u8> = (0..kept.len()).map(|at| pick(at).unwrap_or(0x80)).collect();
        let picks = self.constant(self.shape(ty), &picks);
        Some(x86::PSHUFB.sized(length(ty)).second(self.register(inner.operands[0])).last(picks))
    }

    /// One instruction for several operations on up to three values.
    fn ternary_logic(&mut self, root: Node<'a>, ty: Type) -> Option<Instruction> {
        root.operands.iter().find(|&&operand| self.bitwise_definition(operand).is_some())?;
        let mut leaves = self.with_operands(Leaves::new(), root);
        let (mut absorbed, mut trial) = (0, leaves.clone());
        for count in 1..=MOST_ABSORBED {
            let wider = trial.iter().filter_map(|&leaf| {
                let node = self.bitwise_definition(leaf)?;
                Some(self.with_operands(trial.iter().copied().filter(|&other| other != leaf).collect(), node))
            });
            // Four leaves may come down to three again, as in a majority.
            let Some(fewest) = wider.min_by_key(Leaves::len).filter(|wider| wider.len() <= 4) else { break };
            trial = fewest;
            if trial.len() <= 3 {
                (leaves, absorbed) = (trial.clone(), count);
            }
        }
        let inverts = |&operand: &Value| operands_of(self.definition(operand), Opcode::Bnot).is_some();
        if absorbed == 0
            || (absorbed == 1 && root.kind == Kind::Plain(Opcode::Band) && root.operands.iter().any(inverts))
        {
            return None;
        }
        let (opcode, size) = (x86::ternary_logic(lane_bytes(ty)), length(ty));
        leaves.sort_by_key(|&leaf| self.eagerness_for_memory(leaf, opcode, size));
        let last = *leaves.last()?;
        if leaves.len() < 3 {
            leaves = smallvec![leaves[0], leaves[0], last];
        }
        let instruction = opcode.sized(size).first(self.register(leaves[0])).second(self.register(leaves[1]));
        let operand = if last == leaves[0] { self.register(last).into() } else { self.operand(last, opcode, size) };
        Some(instruction.last(operand).immediate(self.truth_table(root, &leaves)))
    }

    fn with_operands(&self, mut leaves: Leaves, node: Node) -> Leaves {
        for &operand in node.operands {
            if self.column(operand, &leaves).is_none() {
                leaves.push(operand);
            }
        }
        leaves
    }

    /// The value's column in a truth table, if it is one of the leaves or a constant with the opposite bits of one.
    fn column(&self, value: Value, leaves: &[Value]) -> Option<u8> {
        let bytes = self.vector_bytes(value);
        leaves.iter().zip([0xf0, 0xcc, 0xaa, 0, 0]).find_map(|(&leaf, column): (&Value, u8)| {
            let is_opposite = || Some(bytes?.iter().zip(self.vector_bytes(leaf)?).all(|(&a, &b)| a == !b));
            if leaf == value { Some(column) } else { is_opposite()?.then_some(!column) }
        })
    }

    fn bitwise_definition(&self, value: Value) -> Option<Node<'a>> {
        let node = self.definition(value)?;
        match node.kind {
            Kind::Plain(Opcode::Bnot) => Some(node),
            Kind::Plain(Opcode::Band | Opcode::Bor | Opcode::Bxor) => self.absorbable(value),
            _ => None,
        }
    }

    fn truth_table(&self, node: Node, leaves: &[Value]) -> u8 {
        let column = |at: usize| {
            let inner = || self.truth_table(self.definition(node.operands[at]).expect("it was absorbed"), leaves);
            self.column(node.operands[at], leaves).unwrap_or_else(inner)
        };
        match node.kind {
            Kind::Plain(Opcode::Band) => column(0) & column(1),
            Kind::Plain(Opcode::Bor) => column(0) | column(1),
            Kind::Plain(Opcode::Bxor) => column(0) ^ column(1),
            _ => !column(0),
        }
    }

    pub(super) fn blend(&mut self, mask: Value, a: Value, b: Value, ty: Type) -> Instruction {
        let (lane, size) = (lane_bytes(ty), length(ty));
        let is_loaded = |node: Node| node.kind == Kind::Special(Intrinsic::MaskedLoad) && node.operands[1] == mask;
        if self.is_filled_with(b, 0) && self.definition(a).is_some_and(is_loaded) {
            return Instruction::copy(self.register(a));
        }
        if !self.has_evex {
            return self.blend_by_lanes(mask, a, b, ty);
        }
        let inverse = operands_of(self.definition(mask), Opcode::Bnot).map(|operands| operands[0]);
        let gain = |a: Value, b: Value| self.is_filled_with(b, 0) || self.maskable(a, b).is_some();
        let is_comparison = |node: Node| {
            matches!(node.kind, Kind::Special(Intrinsic::CompareFloats(_) | Intrinsic::CompareIntegers(_)))
        };
        let (mask, a, b) = match inverse {
            Some(inverse) if gain(b, a) || !gain(a, b) => (self.register(inverse), b, a),
            None if gain(b, a) && !gain(a, b) && self.absorbable(mask).is_some_and(is_comparison) => {
                let inverse = self.inverse_mask(mask);
                (self.fresh(Shape::MASK, inverse), b, a)
            }
            _ => (self.register(mask), a, b),
        };

        let zeroes = self.is_filled_with(b, 0);
        if let Some(node) = self.maskable(a, b) {
            let mut instruction = self.vector(node, ty);
            if zeroes {
                return instruction.zeroing(mask);
            }
            let kept = self.register(b);
            if instruction.inputs[FIRST] == Virtual::NONE {
                return instruction.first(kept).mask(mask);
            }
            let has_it_first = instruction.inputs[FIRST] == kept
                || [SECOND, LAST]
                    .into_iter()
                    .any(|slot| instruction.inputs[slot] == kept && instruction.swap(FIRST, slot));
            if has_it_first {
                return instruction.mask(mask);
            }
            let computed = self.fresh(self.shape(ty), instruction);
            return x86::blend_by_mask(lane).sized(size).second(kept).last(computed).mask(mask);
        }
        if !zeroes {
            self.on(x86::blend_by_mask(lane), size, a).second(self.register(b)).mask(mask)
        } else if self.is_filled_with(a, 0xff) {
            x86::mask_to_lanes(lane).sized(size).last(mask)
        } else {
            self.on(x86::move_masked(lane, false), size, a).zeroing(mask)
        }
    }

    /// The definition of `value`, if it becomes one instruction that can itself leave lanes as they are in `kept`.
    fn maskable(&self, value: Value, kept: Value) -> Option<Node<'a>> {
        use Opcode::*;
        let node = self.absorbable(value)?;
        let has_own_lanes = match node.kind {
            Kind::Plain(Ishl | Ushr | Band) if self.may_move_bytes(node) => false,
            Kind::Plain(Iadd | Isub | Imul | Smin | Smax | Umin | Umax | Iabs | Ishl | Ushr | Sshr | Rotl) => true,
            Kind::Plain(Fadd | Fsub | Fmul | Fdiv | Sqrt | Floor | Ceil | Trunc | Nearest) => true,
            Kind::Plain(Band | Bor | Bxor | Bnot | Fneg | Fabs) => lane_bytes(self.ty(value)) >= 4,
            Kind::Plain(Fma) => node.operands.contains(&kept) || self.is_filled_with(kept, 0),
            Kind::Special(Intrinsic::Lesser | Intrinsic::Greater | Intrinsic::Shift(_)) => true,
            _ => false,
        };
        has_own_lanes.then_some(node)
    }

    /// The vector and the number of the bit, if the mask says where one bit is clear.
    fn tested_bit(&self, mask: Value) -> Option<(Value, u32)> {
        let comparison = self.absorbable(mask).filter(|node| node.data.cond_code() == Some(IntCC::Equal))?;
        let &[tested, bit] = operands_of(self.absorbable(comparison.operands[0]), Opcode::Band)? else { return None };
        let (bytes, lane) = (self.vector_bytes(bit)?, lane_bytes(self.ty(bit)) as usize);
        let bit = cranecl_ir::little_endian(&bytes[..lane]);
        let is_uniform = bytes[lane..] == bytes[..bytes.len() - lane];
        (is_uniform && bit.is_power_of_two() && self.is_filled_with(comparison.operands[1], 0))
            .then(|| (tested, bit.ilog2()))
    }

    fn blend_by_lanes(&mut self, mask: Value, a: Value, b: Value, ty: Type) -> Instruction {
        let (lane, size) = (lane_bytes(ty), length(ty));
        if self.is_filled_with(b, 0) {
            return self.sources(x86::and(lane), size, mask, a);
        } else if self.is_filled_with(a, 0) {
            return self.sources(x86::and_not(lane), size, mask, b);
        } else if self.is_filled_with(a, 0xff) {
            return self.sources(x86::or(lane), size, mask, b);
        }
        // The blend looks at signs alone.
        if let Some((tested, bit)) = self.tested_bit(mask).filter(|_| lane >= 4) {
            let shift = x86::Shift::Left.vector(lane).sized(size).last(self.register(tested));
            let selector = self.fresh(self.shape(ty), shift.immediate((ty.lane_bits() - 1 - bit) as u8));
            return self.on(x86::blend_by_signs(lane), size, b).second(self.register(a)).mask(selector);
        }
        let selector = match self.nearby(mask) {
            Some(Node { kind: Kind::Plain(Opcode::Icmp), operands: &[signed, zero], data })
                if lane != 2 && self.is_filled_with(zero, 0) && data.cond_code() == Some(IntCC::SignedLessThan) =>
            {
                signed
            }
            _ => mask,
        };
        self.on(x86::blend_by_signs(lane), size, a).second(self.register(b)).mask(self.register(selector))
    }
}
