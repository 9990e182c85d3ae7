//! The kernel-side extensions and optional features. Each is a macro in kernels and is listed by the device.

#[derive(Clone, Copy, Debug)]
pub struct Extension {
    pub name: &'static str,
    /// Major, minor and patch.
    pub version: [u32; 3],
}

const fn first(name: &'static str) -> Extension {
    Extension { name, version: [1, 0, 0] }
}

pub const EXTENSIONS: &[Extension] = &[
    first("cl_khr_byte_addressable_store"),
    first("cl_khr_fp16"),
    first("cl_khr_fp64"),
    first("cl_khr_global_int32_base_atomics"),
    first("cl_khr_global_int32_extended_atomics"),
    first("cl_khr_local_int32_base_atomics"),
    first("cl_khr_local_int32_extended_atomics"),
    first("cl_khr_int64_base_atomics"),
    first("cl_khr_int64_extended_atomics"),
    first("cl_khr_3d_image_writes"),
    first("cl_khr_depth_images"),
];

/// The features of OpenCL C 3.0, each at version 3.0.0.
pub const FEATURES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_fp16",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];
