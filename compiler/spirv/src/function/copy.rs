//! Copies from memory to memory.

use cranecl_ir::{self as ir, Access, Space, Value};
use spirv::Op;

use super::{Operand, Translator};
use crate::Result;
use crate::binary::Instruction;
use crate::types::Type;

/// A longer copy is a loop.
const MOST_COPIED_SCALARS: u64 = 256;

impl Translator<'_> {
    pub(super) fn copy_memory(&mut self, mut operands: Instruction<'_>) -> Result<()> {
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
        self.copy(places, size, align, hints.iter().flatten().find(|ty| Some(ty.size) == known).map(|ty| &**ty))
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
}
