//! Programs from SPIR-V, and their specialisation constants.

use std::collections::BTreeMap;
use std::ffi::CString;

use runtime::Lazy;
use runtime::{Build, Lock, Source, guarded, spirv};

use crate::prelude::*;
use crate::program::{Origin, Program};

pub static INSTRUCTION_SETS: Lazy<Vec<usize>> = Lazy::new(|| lasting_strings(spirv::INSTRUCTION_SETS));
pub static EXTENSIONS: Lazy<Vec<usize>> = Lazy::new(|| lasting_strings(spirv::EXTENSIONS));

/// The addresses of C strings that the application may keep.
fn lasting_strings(names: &[&str]) -> Vec<usize> {
    names.iter().flat_map(|&name| CString::new(name)).map(|name| name.into_raw().expose_provenance()).collect()
}

pub struct SpirV {
    pub module: Vec<u8>,
    /// Each specialisation constant's id and size.
    sizes: Vec<(u32, usize)>,
    constants: Lock<BTreeMap<u32, u64>>,
}

impl SpirV {
    pub fn compile(&self, options: &str) -> Build {
        let constants: Vec<(u32, u64)> = self.constants.lock().clone().into_iter().collect();
        Build::compile(Source::SpirV { module: &self.module, constants: &constants }, options)
    }
}

#[entry_point(clCreateProgramWithIL)]
fn create_program_with_il(context: &Object<Context>, start: *mut c_void, size: usize) -> Result<Ref<Program>> {
    // SAFETY: the application passes so many bytes.
    let bytes = unsafe { Bytes::from_c((size, start)) }?;
    let module = bytes.get().or_fail(CL_INVALID_VALUE, "the module is null")?;
    ensure_room(module.len().saturating_mul(runtime::Unit::SPIRV_GROWTH))?;
    let sizes = guarded(|| spirv::specialisation_constants(module)).flatten();
    let sizes = sizes.map_err(|reason| Error::from_log(CL_INVALID_VALUE, reason))?;
    let origin = Origin::SpirV(SpirV { module: module.to_vec(), sizes, constants: Lock::default() });
    Ok(Program::new(context, context.devices.clone(), origin))
}

#[entry_point(clSetProgramSpecializationConstant)]
fn set_program_specialization_constant(program: &Object<Program>, id: cl_uint, value: Bytes) -> Result<()> {
    let Origin::SpirV(spirv) = &program.origin else {
        return Err(Error::new(CL_INVALID_PROGRAM, "the program is not from SPIR-V"));
    };
    let known = spirv.sizes.iter().find(|(known, _)| *known == id);
    let &(_, size) = known.or_fail(CL_INVALID_SPEC_ID, "the module has no such constant")?;
    let bytes = value.get().filter(|bytes| bytes.len() == size);
    let bytes = bytes.or_fail(CL_INVALID_VALUE, "the value is null, or not of the constant's size")?;
    spirv.constants.lock().insert(id, runtime::ir::little_endian(bytes));
    Ok(())
}
