//! Queries of programs and of their builds.

use runtime::BinaryKind;

use crate::prelude::*;
use crate::program::{Origin, Program, Slot};

#[entry_point(clGetProgramInfo)]
fn get_program_info(program: &Object<Program>, name: cl_program_info, answer: Answer) -> Result<()> {
    match name {
        CL_PROGRAM_REFERENCE_COUNT => answer.uint(program.references()),
        CL_PROGRAM_CONTEXT => answer.handle(program.context.handle()),
        CL_PROGRAM_NUM_DEVICES => answer.uint(program.devices.len() as cl_uint),
        CL_PROGRAM_DEVICES => answer.list(&program.devices.iter().map(|device| device.handle()).collect::<Vec<_>>()),
        CL_PROGRAM_SOURCE => answer.text(if let Origin::Source(source) = &program.origin { &source[..] } else { &[] }),
        CL_PROGRAM_IL => answer.list(if let Origin::SpirV(spirv) = &program.origin { &spirv.module[..] } else { &[] }),
        CL_PROGRAM_BINARY_SIZES | CL_PROGRAM_BINARIES => {
            let products: Vec<_> = program.slots.lock().iter().map(|slot| slot.build.product.clone()).collect();
            let binaries: Vec<&[u8]> = products.iter().map(|it| it.as_ref().map_or(&[][..], |it| it.bytes())).collect();
            match name {
                CL_PROGRAM_BINARIES => answer.through_pointers(&binaries),
                _ => answer.list(&binaries.iter().map(|binary| binary.len()).collect::<Vec<_>>()),
            }
        }
        CL_PROGRAM_NUM_KERNELS => answer.size(program.kernel_names()?.len()),
        CL_PROGRAM_KERNEL_NAMES => answer.text(program.kernel_names()?.join(";")),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT => {
            answer.bool(program.attach()?.0.iter().flatten().any(|executable| executable.has_initialisers()))
        }
        CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => answer.bool(false),
        _ => answer.unknown(name),
    }
}

#[entry_point(clGetProgramBuildInfo)]
fn get_program_build_info(
    program: &Object<Program>,
    device: &Object<Device>,
    name: cl_program_build_info,
    answer: Answer,
) -> Result<()> {
    let slots = program.slots.lock();
    let Slot { status, options, build } = program.slot(&slots, program.index_serving(device)?);
    match name {
        CL_PROGRAM_BUILD_STATUS => answer.int(*status),
        CL_PROGRAM_BUILD_OPTIONS => answer.text(options),
        CL_PROGRAM_BUILD_LOG => answer.text(&build.log),
        CL_PROGRAM_BINARY_TYPE => answer.uint(match build.product.as_ref().map(|product| product.kind()) {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(BinaryKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(BinaryKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(BinaryKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            answer.size(build.executable.as_ref().map_or(0, |executable| executable.global_bytes as usize))
        }
        _ => answer.unknown(name),
    }
}
