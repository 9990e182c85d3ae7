//! Blocks, jumps, phis and calls.

use cranecl_cfg::Block;
use cranecl_ir::{self as ir, Callee, Unroll};
use rustc_hash::FxHashMap;
use spirv::Op;

use super::{Operand, Step, Translator, Values};
use crate::binary::Instruction;
use crate::declarations::Definition;
use crate::{Id, Result};

impl<'a> Translator<'a> {
    pub(super) fn body(&mut self, definition: &Definition<'a>) -> Result<()> {
        self.survey(definition.body)?;
        for (_, register) in self.known.scalars(&definition.result)? {
            self.result(register);
        }
        for (id, ty) in &definition.parameters {
            let mut operand = Operand { ty: ty.clone(), values: self.parameters(ty)?, origin: None };
            let decorations = self.known.decorations(*id);
            if decorations.is_by_value && !decorations.is_const {
                self.detach(&mut operand)?;
            }
            self.define(*id, operand)?;
        }
        let entry = self.target(&mut definition.body[0].clone())?;
        self.jump(entry);
        // In the order of discovery, since LLVM's translator may put a block before its dominator.
        while let Some(block) = self.reached.pop() {
            block.iter().try_for_each(|it| it.read(|operands| self.instruction(operands, definition)))?;
        }
        Ok(())
    }

    /// Finds the blocks, the phis, and the ids that occur in more than one block.
    fn survey(&mut self, body: &'a [Instruction<'a>]) -> Result<()> {
        for block in body.chunk_by(|_, next| next.op != Op::Label) {
            let label = block[0].clone().word()?;
            if self.blocks.insert(label, (self.builder.block(), block)).is_some() {
                return Err(format!("%{label} is defined twice"));
            }
        }
        let (mut first_seen, mut label) = (FxHashMap::default(), 0);
        for mut instruction in body.iter().copied() {
            if instruction.op == Op::Label {
                label = instruction.word()?;
            } else if instruction.op == Op::Phi {
                let [ty, id] = instruction.take()?;
                let scalars = self.known.scalars(self.known.ty(ty)?)?;
                let variables = scalars.into_iter().map(|(_, register)| self.builder.variable(register)).collect();
                self.phis.insert(id, variables);
                first_seen.insert(id, label);
                for &[value, predecessor] in instruction.words.as_chunks().0 {
                    self.edges.entry(predecessor).or_default().push((id, value));
                    self.far_uses.insert(value);
                }
                continue;
            }
            // A literal that looks like an id costs only a variable.
            self.far_uses
                .extend(instruction.words.iter().filter(|&&word| *first_seen.entry(word).or_insert(label) != label));
        }
        Ok(())
    }

    fn instruction(&mut self, mut operands: Instruction<'a>, definition: &Definition<'a>) -> Result<()> {
        if matches!(operands.op, Op::Branch | Op::BranchConditional | Op::Switch) {
            self.feed_phis()?;
        }
        match operands.op {
            Op::Label => {
                self.label = operands.word()?;
                let block = self.blocks[&self.label].0;
                self.switch_to(block);
            }
            Op::Branch => {
                let target = self.target(&mut operands)?;
                self.jump(target);
            }
            Op::BranchConditional => {
                let condition = self.scalar(&mut operands, ir::Type::BOOL)?;
                let (then, otherwise) = (self.target(&mut operands)?, self.target(&mut operands)?);
                self.branch(condition, then, otherwise);
            }
            Op::Switch => {
                let selector = self.next(&mut operands)?;
                let value =
                    *selector.values.first().filter(|&&it| self.ty(it).is_int()).ok_or("expected an integer")?;
                let (default, mut cases) = (self.target(&mut operands)?, Vec::new());
                while !operands.words.is_empty() {
                    cases.push((
                        operands.number(self.ty(value).lane_bits())? & self.ty(value).ones(),
                        self.target(&mut operands)?,
                    ));
                }
                cases.sort_by_key(|case| case.0);
                cases.dedup_by_key(|case| case.0);
                self.switch(value, &cases, default);
            }
            Op::Return => self.ret(&[]),
            Op::ReturnValue => {
                let values = self.next(&mut operands)?.values;
                self.check(&values, &definition.result)?;
                self.ret(&values);
            }
            Op::Unreachable => self.unreachable(),
            Op::LoopMerge => {
                let ([_, _, control], header) = (operands.take()?, self.blocks[&self.label].0);
                self.set_unroll(
                    header,
                    [Unroll::Unspecified, Unroll::Wanted, Unroll::Unwanted][control as usize % 4 % 3],
                );
            }
            Op::SelectionMerge | Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR => {}
            Op::Line | Op::NoLine | Op::Nop => {}
            _ if self.memory_effect(operands)? || self.device_effect(operands)? || self.image_effect(operands)? => {}
            op => {
                let [ty, id] = operands.take()?;
                let step = Step { ty: self.known.ty(ty)?.clone(), id, operands };
                let result = match op {
                    Op::Phi => {
                        let values = self.phis[&id].clone().into_iter().map(|variable| self.read(variable)).collect();
                        Operand { ty: step.ty, values, origin: None }
                    }
                    Op::FunctionCall => self.function_call(step)?,
                    _ => self.compute(step)?,
                };
                self.check(&result.values, &result.ty)?;
                self.define(id, result)?;
            }
        }
        Ok(())
    }

    /// A phi's variable is read only at the start of its block, so it does no harm to write it on the other edges too.
    fn feed_phis(&mut self) -> Result<()> {
        for (phi, source) in self.edges.remove(&self.label).unwrap_or_default() {
            let (values, variables) = (self.operand(source)?.values, self.phis[&phi].clone());
            let types = variables.iter().map(|&variable| self.variable_type(variable));
            if !types.eq(values.iter().map(|&value| self.ty(value))) {
                return Err(format!("%{source} does not suit the phi %{phi}"));
            }
            variables.into_iter().zip(values).for_each(|(variable, value)| self.write(variable, value));
        }
        Ok(())
    }

    fn target(&mut self, operands: &mut Instruction<'_>) -> Result<Block> {
        let label: Id = operands.word()?;
        let (block, waiting) = self.blocks.get_mut(&label).ok_or_else(|| format!("%{label} is not a label here"))?;
        self.reached.push(std::mem::take(waiting));
        Ok(*block)
    }

    fn function_call(&mut self, Step { ty, mut operands, .. }: Step<'a>) -> Result<Operand> {
        let callee = self.known.functions.get(&operands.word()?).ok_or("the callee is not a function")?;
        let arguments = self.rest(&mut operands)?;
        if callee.body.is_empty()
            && let Some(values) = self.call_mangled(&callee.name, &arguments, &ty)?
        {
            return Ok(Operand { ty, values, origin: None });
        }
        if arguments.len() != callee.parameters.len()
            || (callee.body.is_empty() && callee.linkage == ir::Linkage::Internal)
        {
            return Err(format!("{:?} cannot be called so", callee.name));
        }
        arguments
            .iter()
            .zip(&callee.parameters)
            .try_for_each(|(argument, (_, ty))| self.check(&argument.values, ty))?;
        let results: Vec<_> = self.known.scalars(&callee.result)?.into_iter().map(|scalar| scalar.1).collect();
        let symbol = Callee::Symbol(self.symbol(&callee.name));
        let values: Values =
            self.call(symbol, arguments.into_iter().flat_map(|it| it.values).collect(), &results).into();
        Ok(Operand { ty, values, origin: None })
    }
}
