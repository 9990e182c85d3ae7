//! Variables, addresses, loads and stores.

use cranecl_ir::{self as ir, Access, Binary, Cast, SlotData, Space, Value};
use smallvec::smallvec;
use spirv::Op;

use super::library::Sign;
use super::{Operand, Step, Translator, Values};
use crate::binary::Instruction;
use crate::types::{Kind, Type};
use crate::{Id, Result};

impl<'a> Translator<'a> {
    pub(super) fn memory(&mut self, Step { ty, id, operands }: &mut Step<'a>) -> Result<Option<Values>> {
        Ok(Some(match operands.op {
            Op::Variable => {
                let ((_, pointee), _) = (self.known.pointee(ty)?, operands.word()?);
                let address =
                    self.slot(pointee.size, self.known.decorations(*id).alignment.unwrap_or(1).max(pointee.align));
                if !operands.words.is_empty() {
                    let initial = self.next(operands)?;
                    self.check(&initial.values, pointee)?;
                    self.store(address, &initial, Access::plain(Space::Private))?;
                }
                smallvec![address]
            }
            Op::Load => match operands.word()? {
                id if self.known.built_ins.contains_key(&id) => self.built_in(id, ty)?,
                id => {
                    let (address, access) = self.pointer(id, operands.optional())?;
                    self.load(address, ty, access)?
                }
            },
            Op::AccessChain | Op::InBoundsAccessChain => smallvec![self.access_chain(operands, false)?],
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => smallvec![self.access_chain(operands, true)?],
            Op::PtrDiff => {
                let size = self.pointee_size(operands)?;
                let [a, b] = [self.scalar(operands, ir::Type::PTR)?, self.scalar(operands, ir::Type::PTR)?];
                let [a, b] = [a, b].map(|pointer| self.cast(Cast::Bits, pointer, ir::Type::I64));
                let bytes = self.binary(Binary::Sub, a, b);
                let count = self.with_constant(Binary::SDiv, bytes, size);
                smallvec![self.resize(count, ty.register(), true)]
            }
            Op::SizeOf => {
                let size = self.pointee_size(operands)?;
                smallvec![self.constant(ty.register(), size)]
            }
            Op::GenericCastToPtrExplicit => {
                let name = match self.known.pointee(ty)?.0 {
                    Space::Local => "to_local",
                    Space::Private => "to_private",
                    _ => "to_global",
                };
                let pointer = self.next(operands)?;
                self.call_with(name, &[pointer], Sign::Signed, ty)?
            }
            Op::GenericPtrMemSemantics => {
                let pointer = self.next(operands)?;
                let flags = self.call_with("get_fence", &[pointer], Sign::Signed, ty)?;
                flags.into_iter().map(|flags| self.with_constant(Binary::Shl, flags, 8)).collect()
            }
            _ => return self.atomic(operands, ty),
        }))
    }

    /// False if the instruction is of another kind.
    pub(super) fn memory_effect(&mut self, mut operands: Instruction<'a>) -> Result<bool> {
        match operands.op {
            Op::Store => {
                let [pointer, value] = operands.take()?;
                let (value, (address, access)) = (self.operand(value)?, self.pointer(pointer, operands.optional())?);
                self.store(address, &value, access)?;
            }
            Op::CopyMemory | Op::CopyMemorySized => self.copy_memory(operands)?,
            Op::AtomicStore | Op::AtomicFlagClear => _ = self.atomic(&mut operands, &Type::new(Kind::Void, false))?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The size of what the next operand points to.
    fn pointee_size(&mut self, operands: &Instruction<'_>) -> Result<u64> {
        let pointer = self.next(&mut operands.clone())?;
        Ok(self.known.pointee(&pointer.ty)?.1.size)
    }

    pub(super) fn pointer(&mut self, id: Id, mask: Option<u32>) -> Result<(Value, Access)> {
        let pointer = self.operand(id)?;
        let volatile = mask.is_some_and(|mask| mask & 1 != 0);
        let access = Access { volatile, ..Access::plain(self.known.pointee(&pointer.ty)?.0) };
        Ok((pointer.values[0], access))
    }

    pub(super) fn slot(&mut self, size: u64, align: u32) -> Value {
        let slot = self.function_mut().slots.push(SlotData { size: size.max(1), align, name: None });
        self.push(ir::Op::Slot(slot), ir::Type::PTR)
    }

    /// The address of a private copy of the values, which are all 64 bits wide.
    pub(super) fn list(&mut self, words: &[Value]) -> Value {
        let list = self.slot(8 * words.len() as u64, 8);
        words
            .iter()
            .zip(0..)
            .for_each(|(&word, index)| self.store_scalar(list, 8 * index, word, Access::plain(Space::Private)));
        list
    }

    pub(super) fn spill(&mut self, operand: &Operand) -> Result<Value> {
        let address = self.slot(operand.ty.size, operand.ty.align);
        self.store(address, operand, Access::plain(Space::Private)).map(|()| address)
    }

    pub(super) fn offset(&mut self, address: Value, bytes: u64) -> Value {
        let distance = self.long(bytes as i64);
        if bytes == 0 { address } else { self.push(ir::Op::PtrAdd(address, distance), ir::Type::PTR) }
    }

    pub(super) fn load(&mut self, address: Value, ty: &Type, access: Access) -> Result<Values> {
        Ok(self
            .known
            .scalars(ty)?
            .into_iter()
            .map(|(offset, ty)| self.load_scalar(address, offset, ty, access))
            .collect())
    }

    pub(super) fn load_scalar(&mut self, address: Value, offset: u64, ty: ir::Type, access: Access) -> Value {
        let address = self.offset(address, offset);
        let value =
            self.push(ir::Op::Load { address, mask: None, access }, if ty.is_bool() { ir::Type::I8 } else { ty });
        self.resize(value, ty, false)
    }

    fn store(&mut self, address: Value, operand: &Operand, access: Access) -> Result<()> {
        let places = self.known.scalars(&operand.ty)?;
        places
            .into_iter()
            .zip(&operand.values)
            .for_each(|((offset, _), &value)| self.store_scalar(address, offset, value, access));
        Ok(())
    }

    pub(super) fn store_scalar(&mut self, address: Value, offset: u64, value: Value, access: Access) {
        let value = if self.ty(value).is_bool() { self.resize(value, ir::Type::I8, false) } else { value };
        let address = self.offset(address, offset);
        self.push(ir::Op::Store { address, value, mask: None, access }, ir::Type::VOID);
    }

    fn access_chain(&mut self, operands: &mut Instruction<'_>, has_element: bool) -> Result<Value> {
        let base = self.next(operands)?;
        let (mut ty, mut offset) = (self.known.pointee(&base.ty)?.1, 0u64);
        let (mut address, mut is_element) = (base.values[0], has_element);
        while !operands.words.is_empty() {
            let index = self.index(operands, true)?;
            let constant = self.function().as_constant(index);
            match &ty.kind {
                _ if std::mem::take(&mut is_element) => {}
                Kind::Array(element, _) | Kind::Vector(element, _) => ty = element,
                _ => {
                    let (member, start, _) = ty.part(constant.ok_or("a member's index must be a constant")?)?;
                    (ty, offset) = (member, offset.wrapping_add(start));
                    continue;
                }
            }
            if let Some(index) = constant {
                offset = offset.wrapping_add(index.wrapping_mul(ty.size));
            } else {
                let bytes = self.with_constant(Binary::Mul, index, ty.size);
                address = self.push(ir::Op::PtrAdd(address, bytes), ir::Type::PTR);
            }
        }
        Ok(self.offset(address, offset))
    }
}
