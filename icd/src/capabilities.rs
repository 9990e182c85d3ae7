//! The version, extensions and limits that the platform and its devices advertise.

use cranecl_runtime::Lazy;
use runtime::builtins::{EXTENSIONS, FEATURES};

use crate::prelude::*;

pub const NAME: &str = "CraneCL";
pub const OPENCL_VERSION: cl_version = version([3, 1, 0]);
pub const VERSION_TEXT: &str = concat!("OpenCL 3.1 CraneCL ", env!("CARGO_PKG_VERSION"));

pub const MAX_IMAGE_2D: usize = 16384;
pub const MAX_IMAGE_3D: usize = 2048;
pub const MAX_IMAGE_LAYERS: usize = 2048;
pub const MAX_IMAGE_BUFFER: usize = 1 << 30;
pub const MAX_PACKET_BYTES: cl_uint = 1 << 20;
pub const DEVICE_QUEUE_BYTES: cl_uint = 64 << 20;
pub const MAX_DEVICE_QUEUE_BYTES: cl_uint = 1 << 30;
pub const SUB_GROUP_SIZES: [usize; 3] = [4, 8, 16];

/// Those that need nothing of the kernel language. The library lists the others.
const HOST_EXTENSIONS: &[(&str, [u32; 3])] = &[
    ("cl_khr_icd", [1, 0, 0]),
    ("cl_khr_command_buffer", [1, 0, 0]),
    ("cl_khr_command_buffer_multi_device", [0, 9, 2]),
    ("cl_khr_command_buffer_mutable_dispatch", [0, 9, 5]),
    ("cl_khr_create_command_queue", [1, 0, 0]),
    ("cl_khr_device_uuid", [1, 0, 0]),
    ("cl_khr_extended_versioning", [1, 0, 0]),
    ("cl_khr_il_program", [1, 0, 0]),
    ("cl_khr_image2d_from_buffer", [1, 0, 0]),
    ("cl_khr_priority_hints", [1, 0, 0]),
    ("cl_khr_spirv_linkonce_odr", [1, 0, 0]),
    ("cl_khr_spirv_no_integer_wrap_decoration", [1, 0, 0]),
    ("cl_khr_spirv_queries", [1, 0, 0]),
    ("cl_khr_suggested_local_work_size", [1, 0, 0]),
    ("cl_khr_throttle_hints", [1, 0, 0]),
    ("cl_ext_buffer_device_address", [1, 0, 2]),
    ("cl_intel_spirv_subgroups", [1, 0, 0]),
    ("cl_intel_unified_shared_memory", [1, 0, 0]),
];

pub static EXTENSION_NAMES: Lazy<String> =
    Lazy::new(|| extensions().map(|(name, _)| name).collect::<Vec<_>>().join(" "));

pub fn extensions() -> impl Iterator<Item = (&'static str, [u32; 3])> {
    let is_new = |(name, _): &(&str, _)| EXTENSIONS.iter().all(|extension| extension.name != *name);
    let of_kernels = EXTENSIONS.iter().map(|extension| (extension.name, extension.version));
    HOST_EXTENSIONS.iter().copied().filter(is_new).chain(of_kernels)
}

/// Whether kernels have an extension or a feature.
pub fn kernels_have(name: &str) -> bool {
    EXTENSIONS.iter().any(|extension| extension.name == name) || FEATURES.contains(&name)
}

pub const fn version([major, minor, patch]: [u32; 3]) -> cl_version {
    major << 22 | minor << 12 | patch
}

pub fn with_versions<'a>(names: impl IntoIterator<Item = (&'a str, [u32; 3])>) -> Vec<cl_name_version> {
    let entry = |(name, number): (&str, [u32; 3])| {
        let mut entry = cl_name_version { version: version(number), name: [0; CL_NAME_VERSION_MAX_NAME_SIZE] };
        entry.name[..name.len()].copy_from_slice(name.as_bytes());
        entry
    };
    names.into_iter().map(entry).collect()
}
