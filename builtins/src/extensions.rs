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
    first("cl_khr_mipmap_image"),
    first("cl_khr_mipmap_image_writes"),
    first("cl_khr_srgb_image_writes"),
    first("cl_khr_extended_async_copies"),
    first("cl_khr_expect_assume"),
    first("cl_khr_extended_bit_ops"),
    first("cl_khr_kernel_clock"),
    first("cl_khr_subgroup_ballot"),
    first("cl_khr_subgroup_clustered_reduce"),
    first("cl_khr_subgroup_extended_types"),
    first("cl_khr_subgroup_non_uniform_arithmetic"),
    first("cl_khr_subgroup_non_uniform_vote"),
    first("cl_khr_subgroup_rotate"),
    first("cl_khr_subgroup_shuffle"),
    first("cl_khr_subgroup_shuffle_relative"),
    Extension { name: "cl_khr_integer_dot_product", version: [2, 0, 0] },
    first("cl_ext_float_atomics"),
    first("cl_intel_subgroups"),
    first("cl_intel_subgroups_char"),
    first("cl_intel_subgroups_short"),
    first("cl_intel_subgroups_long"),
    first("cl_intel_required_subgroup_size"),
];

/// The features of OpenCL C 3.0, each at version 3.0.0.
pub const FEATURES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_ext_fp16_global_atomic_add",
    "__opencl_c_ext_fp16_global_atomic_load_store",
    "__opencl_c_ext_fp16_global_atomic_min_max",
    "__opencl_c_ext_fp16_local_atomic_add",
    "__opencl_c_ext_fp16_local_atomic_load_store",
    "__opencl_c_ext_fp16_local_atomic_min_max",
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_min_max",
    "__opencl_c_device_enqueue",
    "__opencl_c_fp16",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_kernel_clock_scope_device",
    "__opencl_c_kernel_clock_scope_sub_group",
    "__opencl_c_kernel_clock_scope_work_group",
    "__opencl_c_pipes",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];
