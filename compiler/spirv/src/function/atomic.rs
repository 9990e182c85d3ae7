//! Atomics and fences.

use cranecl_ir::{self as ir, Binary, Compare};
use spirv::{Op, Scope};

use super::library::Sign;
use super::{Translator, Values};
use crate::Result;
use crate::binary::Instruction;
use crate::types::Type;

impl Translator<'_> {
    pub(super) fn atomic(&mut self, operands: &mut Instruction<'_>, result: &Type) -> Result<Option<Values>> {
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

    /// The operands are a memory scope and semantics, which need not be constants.
    pub(super) fn fence(&mut self, operands: &mut Instruction<'_>) -> Result<()> {
        const ORDERS: u64 = 0x1e;
        const SHARED_MEMORIES: u64 = 0xa00;
        let (scope, semantics) = (self.index(operands, false)?, self.index(operands, false)?);
        let mut is_needed = self.test_constant(Compare::ULe, scope, Scope::Device as u64);
        for bits in [ORDERS, SHARED_MEMORIES] {
            let chosen = self.with_constant(Binary::And, semantics, bits);
            let is_chosen = self.test_constant(Compare::Ne, chosen, 0);
            is_needed = self.binary(Binary::And, is_needed, is_chosen);
        }
        let (fence, after) = (self.block(), self.block());
        self.branch(is_needed, fence, after);
        self.switch_to(fence);
        self.push(ir::Op::Fence, ir::Type::VOID);
        self.jump(after);
        self.switch_to(after);
        Ok(())
    }
}
