//! Constants, specialised, and the initial bytes of variables.

use std::rc::Rc;

use cranecl_ir::{self as ir, Global, Name, Relocation};
use smallvec::{SmallVec, smallvec};
use spirv::Op;

use crate::binary::Instruction;
use crate::declarations::Declarations;
use crate::types::{Kind, Type};
use crate::{Id, Result, function};

pub struct Constant {
    pub ty: Rc<Type>,
    pub form: Form,
}

pub enum Form {
    Null,
    Undefined,
    Scalars(SmallVec<[Scalar; 1]>),
    Composite(Vec<Rc<Constant>>),
}

#[derive(Clone)]
pub struct Scalar {
    pub bits: u64,
    /// The variable whose address is added to the bits.
    pub base: Option<Name>,
}

impl Constant {
    /// The operands follow the result's id.
    pub fn read(mut operands: Instruction<'_>, ty: &Rc<Type>, id: Id, known: &Declarations<'_>) -> Result<Constant> {
        let given = known.specialisation(id);
        let bits = |bits: u64| Form::Scalars(smallvec![Scalar { bits: bits & ty.register().ones(), base: None }]);
        let form = match (operands.op, &ty.kind) {
            (Op::ConstantNull, _) => Form::Null,
            (Op::Undef, _) => Form::Undefined,
            (Op::ConstantTrue | Op::ConstantFalse, Kind::Bool) => bits((operands.op == Op::ConstantTrue).into()),
            (Op::SpecConstantTrue | Op::SpecConstantFalse, Kind::Bool) => {
                bits(given.map_or(operands.op == Op::SpecConstantTrue, |bits| bits != 0).into())
            }
            (Op::Constant | Op::SpecConstant, Kind::Int(register) | Kind::Float(register)) => {
                let written = operands.number(register.lane_bits())?;
                bits(given.filter(|_| operands.op == Op::SpecConstant).unwrap_or(written))
            }
            (Op::ConstantSampler, Kind::Sampler) => {
                let [addressing, is_normalized, is_linear] = operands.take()?.map(u64::from);
                bits(addressing << 1 | is_normalized | 0x10 << (is_linear & 1))
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, _)
                if operands.words.len() as u64 == ty.part_count() =>
            {
                let part = |(&id, index)| {
                    let (part, wanted) = (known.constant(id)?, ty.part(index)?.0);
                    let fits = Rc::ptr_eq(&part.ty, wanted)
                        || (wanted.register() != ir::Type::VOID
                            && (part.ty.register(), part.ty.count) == (wanted.register(), wanted.count));
                    if fits { Ok(part.clone()) } else { Err(format!("%{id} has the wrong type")) }
                };
                Form::Composite(operands.words.iter().zip(0..).map(part).collect::<Result<_>>()?)
            }
            (Op::SpecConstantOp, _) => {
                operands.op = Op::from_u32(operands.word()?).ok_or("the opcode is unknown")?;
                Form::Scalars(function::evaluate(operands, ty, id, known)?)
            }
            _ => return Err("the constant does not suit its type".into()),
        };
        Ok(Constant { ty: ty.clone(), form })
    }

    /// Writes what is not zero into a variable's initial value.
    pub fn write(&self, offset: u64, global: &mut Global, known: &Declarations<'_>) -> Result<()> {
        known.spend(1)?;
        match &self.form {
            Form::Null | Form::Undefined => {}
            Form::Composite(parts) => {
                for (part, index) in parts.iter().zip(0..) {
                    part.write(offset + self.ty.part(index)?.1, global, known)?;
                }
            }
            Form::Scalars(scalars) => {
                let end = offset + self.ty.size;
                known.spend(end.saturating_sub(global.initial.len() as u64) / 8 + self.ty.count)?;
                global.initial.resize(global.initial.len().max(end as usize), 0);
                for (&(at, register), Scalar { bits, base }) in known.scalars(&self.ty)?.iter().zip(scalars) {
                    let (offset, bytes) = (offset + at, register.bytes().max(1) as usize);
                    match base.clone() {
                        Some(target) => global.relocations.push(Relocation { offset, target, addend: *bits as i64 }),
                        None => {
                            global.initial[offset as usize..][..bytes].copy_from_slice(&bits.to_le_bytes()[..bytes])
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
