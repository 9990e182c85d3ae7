//! The values that ids stand for, and reading them from an instruction.

use std::rc::Rc;

use cranecl_ir::{self as ir, Op, Value};

use super::{Operand, Translator, Values};
use crate::binary::Instruction;
use crate::constant::{Constant, Form, Scalar};
use crate::types::{Kind, Type};
use crate::{Id, Result};

impl Translator<'_> {
    pub(super) fn define(&mut self, id: Id, operand: Operand) -> Result<()> {
        if self.far_uses.contains(&id) {
            let variables = operand.values.iter().map(|&value| {
                let variable = self.builder.variable(self.builder.ty(value));
                self.builder.write(variable, value);
                variable
            });
            self.travelling.insert(id, variables.collect());
        }
        if self.results.insert(id, (operand, self.label)).is_some() {
            Err(format!("%{id} is defined twice"))
        } else {
            Ok(())
        }
    }

    pub(super) fn operand(&mut self, id: Id) -> Result<Operand> {
        if let Some((operand, label)) = self.results.get(&id) {
            self.known.spend(operand.values.len() as u64)?;
            let mut operand = operand.clone();
            if let Some(variables) = self.travelling.get(&id).filter(|_| *label != self.label) {
                for (value, &variable) in operand.values.iter_mut().zip(variables) {
                    if !self.builder.function().op(*value).is_floating() {
                        *value = self.builder.read(variable);
                    }
                }
            }
            return Ok(operand);
        }
        if let Some(ty) = self.known.built_ins.get(&id) {
            return Ok(Operand { ty: ty.clone(), values: self.built_in_address(id, ty)?, origin: None });
        }
        let (constant, mut values) = (self.known.constant(id)?, Values::new());
        self.materialise(constant, &mut values)?;
        Ok(Operand { ty: constant.ty.clone(), values, origin: None })
    }

    fn materialise(&mut self, constant: &Constant, values: &mut Values) -> Result<()> {
        if let Form::Composite(parts) = &constant.form {
            self.known.spend(parts.len() as u64)?;
            return parts.iter().try_for_each(|part| self.materialise(part, values));
        }
        for (index, (_, register)) in self.known.scalars(&constant.ty)?.into_iter().enumerate() {
            values.push(match &constant.form {
                Form::Scalars(scalars) => match &scalars[index] {
                    Scalar { bits, base: None } => self.constant(register, *bits),
                    Scalar { bits, base: Some(name) } => {
                        let address = self.address_of(name);
                        let address = self.offset(address, *bits);
                        self.cast(ir::Cast::Bits, address, register)
                    }
                },
                // Zero serves for an undefined value too, which unlike the IR's must be the same at each use.
                _ => self.constant(register, 0),
            });
        }
        Ok(())
    }

    pub(super) fn address_of(&mut self, name: &str) -> Value {
        let symbol = self.symbol(name);
        self.push(Op::Address(symbol), ir::Type::PTR)
    }

    pub(super) fn next(&mut self, operands: &mut Instruction<'_>) -> Result<Operand> {
        self.operand(operands.word()?)
    }

    pub(super) fn rest(&mut self, operands: &mut Instruction<'_>) -> Result<Vec<Operand>> {
        std::mem::take(&mut operands.words).iter().map(|&id| self.operand(id)).collect()
    }

    /// An operand that is one scalar of that type.
    pub(super) fn scalar(&mut self, operands: &mut Instruction<'_>, register: ir::Type) -> Result<Value> {
        match self.next(operands)?.values[..] {
            [value] if self.ty(value) == register => Ok(value),
            _ => Err(format!("expected a scalar {register}")),
        }
    }

    /// An integer operand of any width, as an `I64`.
    pub(super) fn index(&mut self, operands: &mut Instruction<'_>, is_signed: bool) -> Result<Value> {
        match self.next(operands)?.values[..] {
            [value] if self.ty(value).is_int() => Ok(self.resize(value, ir::Type::I64, is_signed)),
            _ => Err("expected an integer".into()),
        }
    }

    pub(super) fn exactly<const N: usize>(&mut self, operands: &mut Instruction<'_>) -> Result<[Operand; N]> {
        let taken: Vec<_> = (0..N).map(|_| self.next(operands)).collect::<Result<_>>()?;
        Ok(taken.try_into().ok().expect("there are so many"))
    }
}

impl Operand {
    pub(super) fn new(ty: Rc<Type>, values: impl IntoIterator<Item = Value>) -> Operand {
        Operand { ty, values: values.into_iter().collect(), origin: None }
    }

    pub(super) fn of(kind: Kind, value: Value) -> Operand {
        Operand::new(Rc::new(Type::new(kind, false)), [value])
    }
}
