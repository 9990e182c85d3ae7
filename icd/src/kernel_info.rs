//! What a kernel answers to queries.

use runtime::ir::{self, ImageAccess, ParameterKind, Space};
use runtime::{KernelFacts, Value};

use crate::kernel::Kernel;
use crate::prelude::*;

#[entry_point(clGetKernelInfo)]
fn get_kernel_info(kernel: &Object<Kernel>, name: cl_kernel_info, answer: Answer) -> Result<()> {
    let signature = kernel.first.signature();
    match name {
        CL_KERNEL_FUNCTION_NAME => answer.text(&*signature.name),
        CL_KERNEL_NUM_ARGS => answer.uint(signature.parameters.len() as cl_uint),
        CL_KERNEL_REFERENCE_COUNT => answer.uint(kernel.references()),
        CL_KERNEL_CONTEXT => answer.handle(kernel.program.context.handle()),
        CL_KERNEL_PROGRAM => answer.handle(kernel.program.handle()),
        CL_KERNEL_ATTRIBUTES => answer.text(&signature.attributes),
        _ => answer.unknown(name),
    }
}

#[entry_point(clGetKernelArgInfo)]
fn get_kernel_arg_info(
    kernel: &Object<Kernel>,
    index: cl_uint,
    name: cl_kernel_arg_info,
    answer: Answer,
) -> Result<()> {
    let parameter = kernel.parameter(index)?;
    match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => answer.uint(match parameter.kind {
            ParameterKind::Pointer(Space::Local) => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ParameterKind::Pointer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ParameterKind::Pointer(_) | ParameterKind::Image(..) | ParameterKind::Pipe { .. } => {
                CL_KERNEL_ARG_ADDRESS_GLOBAL
            }
            _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => answer.uint(match parameter.kind {
            ParameterKind::Image(_, ImageAccess::ReadOnly) | ParameterKind::Pipe { is_written: false } => {
                CL_KERNEL_ARG_ACCESS_READ_ONLY
            }
            ParameterKind::Image(_, ImageAccess::WriteOnly) | ParameterKind::Pipe { is_written: true } => {
                CL_KERNEL_ARG_ACCESS_WRITE_ONLY
            }
            ParameterKind::Image(_, ImageAccess::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        CL_KERNEL_ARG_TYPE_NAME => answer.text(&parameter.type_name),
        CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let ir::Qualifiers { is_const, is_restrict, is_volatile } = parameter.qualifiers;
            let bit = |is_set: bool, bit: u32| if is_set { cl_bitfield::from(bit) } else { 0 };
            answer.ulong(
                bit(is_const, CL_KERNEL_ARG_TYPE_CONST)
                    | bit(is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT)
                    | bit(is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE)
                    | bit(matches!(parameter.kind, ParameterKind::Pipe { .. }), CL_KERNEL_ARG_TYPE_PIPE),
            )
        }
        CL_KERNEL_ARG_NAME => answer.text(&parameter.name),
        _ => answer.unknown(name),
    }
}

#[entry_point(clGetKernelWorkGroupInfo)]
fn get_kernel_work_group_info(
    kernel: &Object<Kernel>,
    device: Handle,
    name: cl_kernel_work_group_info,
    answer: Answer,
) -> Result<()> {
    let code = kernel.code_on(device)?;
    let required = code.signature().required_group_size.map(|size| size.map(|length| length as usize));
    match name {
        CL_KERNEL_WORK_GROUP_SIZE => answer.size(largest_group(code)),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => answer.list(&required.unwrap_or_default()),
        CL_KERNEL_LOCAL_MEM_SIZE => {
            let add =
                |sum: u64, value: &Value| if let Value::Local(size) = value { sum.saturating_add(*size) } else { sum };
            let declared = facts(code)?.local_bytes;
            answer.ulong(kernel.arguments.lock().iter().fold(declared, add))
        }
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => answer.size(facts(code)?.preferred_group_multiple as usize),
        CL_KERNEL_PRIVATE_MEM_SIZE => answer.ulong(facts(code)?.private_bytes),
        CL_KERNEL_SPILL_MEM_SIZE_INTEL => answer.ulong(0),
        _ => answer.unknown(name),
    }
}

fn largest_group(code: &runtime::Kernel) -> usize {
    let required = code.signature().required_group_size.into_iter().flatten().map(|length| length as usize);
    required.reduce(usize::saturating_mul).unwrap_or(usize::MAX).min(runtime::Device::MAX_GROUP_SIZE)
}

#[entry_point(clGetKernelSubGroupInfo)]
fn get_kernel_sub_group_info(
    kernel: &Object<Kernel>,
    device: Handle,
    name: cl_kernel_sub_group_info,
    input: Bytes,
    answer: Answer,
) -> Result<()> {
    let code = kernel.code_on(device)?;
    let lanes = facts(code)?.sub_group_size as usize;
    // The product of the input's sizes, of which there may be up to `most`.
    let product = |most: usize| {
        let (sizes, rest) = input.get().or_fail(CL_INVALID_VALUE, "the input is null")?.as_chunks();
        ensure(rest.is_empty() && (1..=most).contains(&sizes.len()), CL_INVALID_VALUE, "the input has the wrong size")?;
        Ok::<_, Error>(sizes.iter().map(|&size| usize::from_ne_bytes(size)).fold(1, usize::saturating_mul))
    };
    match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => answer.size(product(3).map(|_| lanes)?),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => answer.size(product(3)?.div_ceil(lanes)),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let count = product(1)?;
            let dimensions = answer.room().map_or(3, |room| room / size_of::<usize>()).clamp(1, 3);
            let size = match code.signature().required_group_size {
                Some(required) => required.map(|length| length as usize),
                None => [count.saturating_mul(lanes), 1, 1],
            };
            let items = size[..dimensions].iter().copied().fold(1, usize::saturating_mul);
            let is_possible = (1..=largest_group(code)).contains(&items) && items.div_ceil(lanes) == count;
            answer.list(&if is_possible { size } else { [0; 3] }[..dimensions])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => answer.size(largest_group(code).div_ceil(lanes)),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => answer.size(0),
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
            answer.size(code.signature().required_sub_group_size.unwrap_or(0) as usize)
        }
        _ => answer.unknown(name),
    }
}

fn facts(code: &runtime::Kernel) -> Result<KernelFacts> {
    code.facts().or_fail(CL_OUT_OF_RESOURCES, "the kernel's code can't be made")
}
