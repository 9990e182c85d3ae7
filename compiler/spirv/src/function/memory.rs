//! Variables, addresses, loads, stores, copies and atomics.

use cranecl_ir::{self as ir, Access, Binary, Cast, SlotData, Space, Value};
use smallvec::smallvec;
use spirv::{BuiltIn, Op};

use super::library::Sign;
use super::{Operand, Step, Translator, Values};
use crate::binary::Instruction;
use crate::types::{Kind, Type};
use crate::{Id, Result};

/// A longer copy is a loop.
const MOST_COPIED_SCALARS: u64 = 256;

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
                let size = self.origin_size(operands)?;
                let [a, b] = [self.scalar(operands, ir::Type::PTR)?, self.scalar(operands, ir::Type::PTR)?];
                let [a, b] = [a, b].map(|pointer| self.cast(Cast::Bits, pointer, ir::Type::I64));
                let bytes = self.binary(Binary::Sub, a, b);
                let count = self.with_constant(Binary::SDiv, bytes, size);
                smallvec![self.resize(count, ty.register(), true)]
            }
            Op::SizeOf => {
                let size = self.origin_size(operands)?;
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
            Op::CopyMemory | Op::CopyMemorySized => {
                let ([to, from], is_sized) = (operands.take()?, operands.op == Op::CopyMemorySized);
                let size = if is_sized {
                    self.index(&mut operands, false)?
                } else {
                    let pointer = self.operand(to)?;
                    self.builder.long(self.known.pointee(&pointer.ty)?.1.size as i64)
                };
                let mask = operands.optional();
                let align = operands.optional().filter(|_| mask.is_some_and(|mask| mask & 2 != 0)).unwrap_or(1);
                let (places, hints) =
                    ([self.pointer(to, mask)?, self.pointer(from, mask)?], [to, from].map(|id| self.origin(id)));
                let known = self.function().as_constant(size);
                self.copy(
                    places,
                    size,
                    align,
                    hints.iter().flatten().find(|ty| Some(ty.size) == known).map(|ty| &**ty),
                )?;
            }
            Op::AtomicStore | Op::AtomicFlagClear => _ = self.atomic(&mut operands, &Type::new(Kind::Void, false))?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The size of what the next operand points to.
    fn origin_size(&mut self, operands: &Instruction<'_>) -> Result<u64> {
        let pointer = self.next(&mut operands.clone())?;
        Ok(self.known.pointee(&pointer.ty)?.1.size)
    }

    fn pointer(&mut self, id: Id, mask: Option<u32>) -> Result<(Value, Access)> {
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

    fn load_scalar(&mut self, address: Value, offset: u64, ty: ir::Type, access: Access) -> Value {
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

    fn store_scalar(&mut self, address: Value, offset: u64, value: Value, access: Access) {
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

    /// Gives a parameter that is passed by value its own copy.
    pub(super) fn detach(&mut self, pointer: &mut Operand) -> Result<()> {
        let (space, ty) = self.known.pointee(&pointer.ty)?;
        let (copy, size) = (self.slot(ty.size, ty.align), self.long(ty.size as i64));
        let places = [(copy, Space::Private), (pointer.values[0], space)]
            .map(|(address, space)| (address, Access::plain(space)));
        pointer.values[0] = copy;
        self.copy(places, size, ty.align, Some(ty))
    }

    /// A short copy moves the scalars of its type, if that is known, so that the optimiser can turn them into values.
    fn copy(&mut self, [to, from]: [(Value, Access); 2], size: Value, align: u32, ty: Option<&Type>) -> Result<()> {
        let known = self.function().as_constant(size);
        let word = if align >= 4 && known.is_some_and(|size| size % 4 == 0) { 4 } else { 1 };
        let ty = ty.filter(|ty| ty.count <= MOST_COPIED_SCALARS && ty.size <= 16 * MOST_COPIED_SCALARS);
        let Some(bytes) = known.filter(|bytes| ty.is_some() || bytes / word <= MOST_COPIED_SCALARS) else {
            let word = self.constant(ir::Type::I32, word);
            return self.call_helper("__copy_packet", &[to.0, from.0, size, word]).map(drop);
        };
        let typed = ty.map(|ty| self.known.scalars(ty)).transpose()?.unwrap_or_default();
        let (mut pieces, mut end) = (Vec::new(), 0);
        for (offset, register) in
            typed.into_iter().filter(|scalar| !scalar.1.is_bool()).chain([(bytes, ir::Type::VOID)])
        {
            // What is padding in this type may be data in a union.
            while end < offset {
                let filler = if end % 4 == 0 && offset - end >= 4 { ir::Type::I32 } else { ir::Type::I8 };
                pieces.push((end, filler));
                end += u64::from(filler.bytes());
            }
            pieces.extend((register != ir::Type::VOID).then_some((offset, register)));
            end += u64::from(register.bytes());
        }
        self.known.spend(pieces.len() as u64 / 16)?;
        let values: Vec<_> =
            pieces.iter().map(|&(offset, register)| self.load_scalar(from.0, offset, register, from.1)).collect();
        pieces.iter().zip(values).for_each(|(&(offset, _), value)| self.store_scalar(to.0, offset, value, to.1));
        Ok(())
    }

    fn atomic(&mut self, operands: &mut Instruction<'_>, result: &Type) -> Result<Option<Values>> {
        let op = operands.op;
        let name = match op {
            Op::AtomicLoad => "atomic_load",
            Op::AtomicStore => "atomic_store",
            Op::AtomicExchange => "atomic_exchange",
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => "atomic_cmpxchg",
            Op::AtomicIIncrement => "atomic_inc",
            Op::AtomicIDecrement => "atomic_dec",
            Op::AtomicIAdd | Op::AtomicFAddEXT => "atomic_fetch_add",
            Op::AtomicISub => "atomic_fetch_sub",
            Op::AtomicSMin | Op::AtomicUMin | Op::AtomicFMinEXT => "atomic_fetch_min",
            Op::AtomicSMax | Op::AtomicUMax | Op::AtomicFMaxEXT => "atomic_fetch_max",
            Op::AtomicAnd => "atomic_fetch_and",
            Op::AtomicOr => "atomic_fetch_or",
            Op::AtomicXor => "atomic_fetch_xor",
            Op::AtomicFlagTestAndSet => "atomic_flag_test_and_set",
            Op::AtomicFlagClear => "atomic_flag_clear",
            _ => return Ok(None),
        };
        // Every atomic is sequentially consistent, whatever scope and order it asks for.
        let (mut arguments, _) = (vec![self.next(operands)?], operands.take::<2>()?);
        if name == "atomic_cmpxchg" {
            operands.word()?;
        }
        arguments.extend(self.rest(operands)?.into_iter().rev());
        let sign = if matches!(op, Op::AtomicUMin | Op::AtomicUMax) { Sign::Unsigned } else { Sign::Signed };
        self.call_with(name, &arguments, sign, result).map(Some)
    }

    /// For a variable that is not simply loaded.
    pub(super) fn built_in_address(&mut self, id: Id, pointer: &Type) -> Result<Values> {
        let ty = self.known.pointee(pointer)?.1;
        let values = self.built_in(id, ty)?;
        Ok(smallvec![self.spill(&Operand { ty: ty.clone(), values, origin: None })?])
    }

    fn built_in(&mut self, id: Id, ty: &Type) -> Result<Values> {
        use ir::Query::*;
        let built_in = self.known.decorations(id).built_in.ok_or("it is not a built-in")?;
        let name = match built_in {
            BuiltIn::WorkDim => "get_work_dim",
            BuiltIn::GlobalLinearId => "get_global_linear_id",
            BuiltIn::LocalInvocationIndex => "get_local_linear_id",
            BuiltIn::SubgroupSize => "get_sub_group_size",
            BuiltIn::SubgroupMaxSize => "get_max_sub_group_size",
            BuiltIn::NumSubgroups => "get_num_sub_groups",
            BuiltIn::NumEnqueuedSubgroups => "get_enqueued_num_sub_groups",
            BuiltIn::SubgroupId => "get_sub_group_id",
            BuiltIn::SubgroupLocalInvocationId => "get_sub_group_local_id",
            BuiltIn::SubgroupEqMask => "get_sub_group_eq_mask",
            BuiltIn::SubgroupGeMask => "get_sub_group_ge_mask",
            BuiltIn::SubgroupGtMask => "get_sub_group_gt_mask",
            BuiltIn::SubgroupLeMask => "get_sub_group_le_mask",
            BuiltIn::SubgroupLtMask => "get_sub_group_lt_mask",
            _ => {
                let query = match built_in {
                    BuiltIn::GlobalInvocationId => GlobalId,
                    BuiltIn::LocalInvocationId => LocalId,
                    BuiltIn::WorkgroupId => GroupId,
                    BuiltIn::GlobalSize => GlobalSize,
                    BuiltIn::WorkgroupSize => LocalSize,
                    BuiltIn::EnqueuedWorkgroupSize => EnqueuedLocalSize,
                    BuiltIn::NumWorkgroups => GroupCount,
                    BuiltIn::GlobalOffset => GlobalOffset,
                    _ => return Err(format!("the built-in {built_in:?} is not supported")),
                };
                let component = |dimension| {
                    let value = self.push(ir::Op::Query(query(dimension)), ir::Type::I64);
                    self.resize(value, ty.register(), false)
                };
                return Ok((0..3).take(ty.count as usize).map(component).collect());
            }
        };
        self.call_with(name, &[], Sign::Signed, ty)
    }
}
