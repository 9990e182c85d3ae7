//! Pipes, device-side enqueue, and the synchronising instructions that have no result.

use cranecl_ir::{self as ir, Compare, Value};
use smallvec::smallvec;
use spirv::Op;

use super::library::Sign;
use super::{Step, Translator, Values};
use crate::Result;
use crate::binary::Instruction;
use crate::kernel::block_name;
use crate::types::{Kind, Type};

impl<'a> Translator<'a> {
    pub(super) fn device(&mut self, Step { ty, operands, .. }: &mut Step<'a>) -> Result<Option<Values>> {
        let (helper, arguments) = match operands.op {
            Op::ReadPipe => ("__read_pipe".into(), self.scalars(operands, 4)?),
            Op::WritePipe => ("__write_pipe".into(), self.scalars(operands, 4)?),
            Op::ReservedReadPipe => ("__read_reserved_pipe".into(), self.scalars(operands, 6)?),
            Op::ReservedWritePipe => ("__write_reserved_pipe".into(), self.scalars(operands, 6)?),
            Op::ReserveReadPipePackets | Op::ReserveWritePipePackets => {
                ("__reserve_pipe".into(), self.scalars(operands, 2)?)
            }
            Op::GroupReserveReadPipePackets | Op::GroupReserveWritePipePackets => {
                (format!("__{}_reserve_pipe", self.scope_prefix(operands)?), self.scalars(operands, 2)?)
            }
            Op::GetNumPipePackets => ("__get_pipe_num_packets".into(), self.scalars(operands, 1)?),
            Op::GetMaxPipePackets => ("__get_pipe_max_packets".into(), self.scalars(operands, 1)?),
            Op::IsValidReserveId => {
                let reservation = self.scalar(operands, ir::Type::I64)?;
                return Ok(Some(smallvec![self.test_constant(Compare::Ne, reservation, u64::MAX)]));
            }
            Op::GetDefaultQueue => ("__get_default_queue".into(), Vec::new()),
            Op::CreateUserEvent => ("__create_user_event".into(), Vec::new()),
            Op::IsValidEvent => ("__is_valid_event".into(), self.scalars(operands, 1)?),
            Op::EnqueueMarker => ("__enqueue_marker".into(), self.scalars(operands, 4)?),
            Op::EnqueueKernel => ("__enqueue_kernel".into(), self.enqueue_arguments(operands)?),
            Op::BuildNDRange => return self.range(operands).map(Some),
            Op::GetKernelWorkGroupSize => {
                ("__get_kernel_work_group_size".into(), vec![self.block_kernel(operands)?[0]])
            }
            Op::GetKernelPreferredWorkGroupSizeMultiple => {
                ("__get_kernel_preferred_work_group_size_multiple".into(), vec![self.block_kernel(operands)?[0]])
            }
            op @ (Op::GetKernelNDrangeSubGroupCount | Op::GetKernelNDrangeMaxSubGroupSize) => {
                let what =
                    if op == Op::GetKernelNDrangeSubGroupCount { "sub_group_count" } else { "max_sub_group_size" };
                (
                    format!("__get_kernel_{what}_for_ndrange"),
                    vec![self.range_address(operands)?, self.block_kernel(operands)?[0]],
                )
            }
            _ => return Ok(None),
        };
        let results = self.call_helper(&helper, &arguments)?;
        Ok(Some(results.into_iter().map(|value| self.resize(value, ty.register(), false)).collect()))
    }

    /// False if the instruction is of another kind.
    pub(super) fn device_effect(&mut self, mut operands: Instruction<'a>) -> Result<bool> {
        let operands = &mut operands;
        let (helper, arguments) = match operands.op {
            Op::RetainEvent => ("__retain_event", self.scalars(operands, 1)?),
            Op::ReleaseEvent => ("__release_event", self.scalars(operands, 1)?),
            Op::SetUserEventStatus => ("__set_user_event_status", self.scalars(operands, 2)?),
            Op::CaptureEventProfilingInfo => {
                ("__capture_event_profiling_info", self.scalars(operands, 3)?.into_iter().step_by(2).collect())
            }
            Op::CommitReadPipe | Op::CommitWritePipe => ("__commit_pipe", self.scalars(operands, 2)?),
            Op::GroupCommitReadPipe | Op::GroupCommitWritePipe => {
                ("__commit_pipe", self.scalars(operands, 3)?.split_off(1))
            }
            Op::GroupWaitEvents => ("wait_group_events", self.scalars(operands, 3)?.split_off(1)),
            Op::MemoryBarrier => return self.fence(operands).map(|()| true),
            Op::ControlBarrier => {
                let (scope, flags) = (self.scope_prefix(operands)?, self.int(0));
                self.fence(operands)?;
                return self.call_raw(&format!("{scope}_barrier"), &[flags], Sign::Unsigned).map(|_| true);
            }
            Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL => {
                return self.intel_sub_group(operands, &Type::new(Kind::Void, false)).map(|_| true);
            }
            _ => return Ok(false),
        };
        self.call_helper(helper, &arguments).map(|_| true)
    }

    fn scalars(&mut self, operands: &mut Instruction<'_>, count: usize) -> Result<Vec<Value>> {
        let mut scalar = || match self.next(operands)?.values[..] {
            [value] => Ok(value),
            _ => Err("expected a scalar".into()),
        };
        (0..count).map(|_| scalar()).collect()
    }

    fn enqueue_arguments(&mut self, operands: &mut Instruction<'_>) -> Result<Vec<Value>> {
        let mut arguments = vec![self.scalars(operands, 2)?[0], self.range_address(operands)?];
        arguments.extend(self.scalars(operands, 3)?);
        arguments.extend(self.block_kernel(operands)?);
        let mut sizes = Vec::new();
        while !operands.words.is_empty() {
            // The standard has integers here, and clang pointers to them.
            let size = self.next(operands)?;
            let values = match self.known.pointee(&size.ty) {
                Ok((space, pointee)) => self.load(size.values[0], pointee, ir::Access::plain(space))?,
                Err(_) => size.values,
            };
            let size = values.first().filter(|&&size| self.ty(size).is_int()).ok_or("expected a size")?;
            sizes.push(self.resize(*size, ir::Type::I64, false));
        }
        let list = if sizes.is_empty() { self.constant(ir::Type::PTR, 0) } else { self.list(&sizes) };
        arguments.extend([self.long(sizes.len() as i64), list]);
        Ok(arguments)
    }

    /// Reads a block's four operands, and gives the addresses of its kernel's name and of its captures.
    fn block_kernel(&mut self, operands: &mut Instruction<'_>) -> Result<[Value; 2]> {
        let (function, captures) = (operands.word()?, self.scalar(operands, ir::Type::PTR)?);
        let [size, align] = operands.take()?.map(|id| self.known.integer(id));
        let parameters = self.known.functions.get(&function).map_or(&[][..], |function| &function.parameters);
        if parameters.is_empty() || parameters.iter().any(|(_, ty)| !matches!(ty.kind, Kind::Pointer(..))) {
            return Err("a block is a function of pointers".into());
        }
        self.known.blocks.borrow_mut().push((
            function,
            size? as u32,
            (align? as u32).clamp(1, 128).next_power_of_two(),
        ));
        Ok([self.address_of(&format!("{}.name", block_name(function, self.known))), captures])
    }

    /// The standard passes a range itself, and clang its address.
    fn range_address(&mut self, operands: &mut Instruction<'_>) -> Result<Value> {
        let range = self.next(operands)?;
        if let Kind::Pointer(..) = range.ty.kind { Ok(range.values[0]) } else { self.spill(&range) }
    }

    /// The scalars of an `ndrange_t`.
    fn range(&mut self, operands: &mut Instruction<'_>) -> Result<Values> {
        let [global, local, offset] = self.exactly(operands)?;
        let (dimensions, zero) = (self.constant(ir::Type::I32, global.ty.count), self.long(0));
        let padded = |sizes: Values| sizes.into_iter().chain([zero; 3]).take(3);
        Ok([dimensions]
            .into_iter()
            .chain([offset, global, local].into_iter().flat_map(|sizes| padded(sizes.values)))
            .collect())
    }
}
