//! The SPIR-V front end: a module for the OpenCL environment in, IR out.
//!
//! `binary` cuts the words into instructions, `declarations` reads those before the first function, `function`
//! translates the bodies, and `kernel` makes the entry points. As in the C front end, a value is a list of scalars, and
//! built-in functions are calls into the kernel library. Nothing is assumed of the input: whatever would make unsound IR
//! is refused.

mod binary;
mod constant;
mod declarations;
mod decorations;
mod function;
mod kernel;
mod types;

use cranecl_ir::{Module, Name};
use spirv::Capability;

use crate::binary::Binary;
use crate::declarations::Declarations;

/// The major and minor versions that are accepted.
pub const VERSIONS: [(u8, u8); 7] = [(1, 0), (1, 1), (1, 2), (1, 3), (1, 4), (1, 5), (1, 6)];

pub const INSTRUCTION_SETS: &[&str] = &["OpenCL.std"];

pub const EXTENSIONS: &[&str] = &[
    "SPV_EXT_optnone",
    "SPV_EXT_shader_atomic_float16_add",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_subgroups",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_shader_clock",
    "SPV_KHR_subgroup_rotate",
    "SPV_KHR_uniform_group_instructions",
];

macro_rules! capabilities {
    ($($name:ident)*) => { &[$(Capability::$name as u32),*] };
}

pub const CAPABILITIES: &[u32] = capabilities! {
    Addresses Linkage Kernel Vector16 Float16Buffer Float16 Float64 Int8 Int16 Int64 Int64Atomics GenericPointer
    ImageBasic ImageReadWrite ImageMipmap LiteralSampler Sampled1D Image1D SampledBuffer ImageBuffer
    Pipes DeviceEnqueue Groups SubgroupDispatch GroupUniformArithmeticKHR
    GroupNonUniform GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformShuffle
    GroupNonUniformShuffleRelative GroupNonUniformClustered GroupNonUniformRotateKHR
    SubgroupShuffleINTEL SubgroupBufferBlockIOINTEL SubgroupImageBlockIOINTEL
    AtomicFloat16AddEXT AtomicFloat32AddEXT AtomicFloat64AddEXT
    AtomicFloat16MinMaxEXT AtomicFloat32MinMaxEXT AtomicFloat64MinMaxEXT
    BitInstructions DotProduct DotProductInput4x8Bit DotProductInput4x8BitPacked ExpectAssumeKHR ShaderClockKHR
    UniformDecoration OptNoneEXT
};

pub struct Translated {
    pub module: Module,
    /// What another unit must define.
    pub imports: Vec<Name>,
}

/// Translates a module, given the bits of some of its specialisation constants by id. The error is the build log.
pub fn translate(
    bytes: &[u8],
    specialisations: &[(u32, u64)],
    needs_uniform_groups: bool,
) -> Result<Translated, String> {
    let translate = || {
        let binary = Binary::new(bytes)?;
        let instructions = binary.instructions()?;
        let mut declarations = Declarations::read(&instructions, specialisations)?;
        declarations.needs_uniform_groups = needs_uniform_groups;
        kernel::assemble(&declarations)
    };
    translate().map_err(as_log)
}

/// Each specialisation constant's id and size in bytes. It fails if the bytes are not a module of a known version.
pub fn specialisation_constants(bytes: &[u8]) -> Result<Vec<(u32, usize)>, String> {
    let list = || declarations::specialisation_constants(&Binary::new(bytes)?.instructions()?);
    list().map_err(as_log)
}

/// Why a module is refused.
type Result<T, E = String> = std::result::Result<T, E>;

type Id = u32;

fn as_log(reason: String) -> String {
    // A log is a C string.
    format!("error: SPIR-V: {}\n", reason.replace('\0', " "))
}
