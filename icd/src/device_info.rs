//! What a device answers to queries.

use std::hash::{DefaultHasher, Hash, Hasher};

use runtime::builtins::FEATURES;
use runtime::{host, spirv};

use crate::capabilities::*;
use crate::platform::PLATFORM;
use crate::prelude::*;

/// `cl_ext_float_atomics`: the queries for single, double and half.
const FLOAT_ATOMIC_QUERIES: std::ops::RangeInclusive<cl_device_info> = 0x4231..=0x4233;

#[entry_point(clGetDeviceInfo)]
fn get_device_info(device: &Object<Device>, name: cl_device_info, answer: Answer) -> Result<()> {
    const IEEE: cl_device_fp_config =
        CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;
    const ATOMICS: cl_device_atomic_capabilities = CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
        | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | CL_DEVICE_ATOMIC_SCOPE_DEVICE
        | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
    const GROUP: usize = runtime::Device::MAX_GROUP_SIZE;
    let units = device.inner.compute_units() as cl_uint;
    match name {
        CL_DEVICE_TYPE => answer.ulong(CL_DEVICE_TYPE_CPU),
        CL_DEVICE_VENDOR_ID => answer.uint(0),
        CL_DEVICE_NAME => answer.text(&host::PROCESSOR.name),
        CL_DEVICE_VENDOR => answer.text(NAME),
        CL_DEVICE_PLATFORM => answer.handle(PLATFORM.handle()),
        CL_DEVICE_PROFILE => answer.text("FULL_PROFILE"),
        // Applications key their caches on this, and binaries from other runs have lost the source's lines.
        CL_DRIVER_VERSION if runtime::keeps_sites() => answer.text(format!("{}.lines", runtime::VERSION)),
        CL_DRIVER_VERSION => answer.text(runtime::VERSION),
        CL_DEVICE_VERSION => answer.text(format!("{VERSION_TEXT} {}", runtime::Device::target().isa.name())),
        CL_DEVICE_NUMERIC_VERSION => answer.uint(OPENCL_VERSION),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => answer.text("v0000-01-01-00"),
        CL_DEVICE_EXTENSIONS => answer.text(&*EXTENSION_NAMES),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => answer.list(&with_versions(extensions())),
        CL_DEVICE_UUID => answer.list(&uuid(&host::PROCESSOR.name)),
        CL_DRIVER_UUID => answer.list(&uuid(runtime::VERSION)),
        CL_DEVICE_LUID_VALID => answer.bool(false),
        CL_DEVICE_LUID => answer.list(&[0u8; 8]),
        CL_DEVICE_NODE_MASK => answer.uint(0),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => answer.bool(true),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => answer.uint(host::PROCESSOR.megahertz),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => answer.size(runtime::clock::resolution() as usize),
        CL_DEVICE_EXECUTION_CAPABILITIES => answer.ulong(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => answer.ulong(Queue::HOST_FLAGS),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => answer.bool(true),

        CL_DEVICE_MAX_COMPUTE_UNITS => answer.uint(units),
        CL_DEVICE_PARENT_DEVICE => answer.handle(device.parent.as_ref().map_or(Handle::NULL, |parent| parent.handle())),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => answer.uint(if units > 1 { units } else { 0 }),
        CL_DEVICE_PARTITION_PROPERTIES => answer.list(&device.partition_schemes()),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => answer.ulong(device.affinity_domains()),
        CL_DEVICE_PARTITION_TYPE => answer.list(&device.partition),
        CL_DEVICE_REFERENCE_COUNT => answer.uint(if device.parent.is_some() { device.references() } else { 1 }),

        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => answer.uint(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => answer.list(&[GROUP; 3]),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => answer.size(GROUP),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            answer.size(runtime::Device::target().vector_bytes() as usize / 4)
        }
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => answer.bool(true),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => answer.uint((GROUP / SUB_GROUP_SIZES[0]) as cl_uint),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => answer.bool(false),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => answer.list(&SUB_GROUP_SIZES),

        CL_DEVICE_ADDRESS_BITS => answer.uint(usize::BITS),
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_HOST_UNIFIED_MEMORY => answer.bool(true),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => answer.bool(false),
        CL_DEVICE_GLOBAL_MEM_SIZE => answer.ulong(*host::MEMORY),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => answer.ulong(runtime::Device::max_allocation()),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => answer.uint(8 * runtime::ALIGN as cl_uint),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => answer.uint(runtime::ALIGN as cl_uint),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => answer.uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => answer.uint(64),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => answer.ulong(*host::CACHE_BYTES),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => answer.ulong(runtime::Device::max_allocation().min(64 << 20)),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => answer.size(16 << 20),
        CL_DEVICE_LOCAL_MEM_TYPE => answer.uint(CL_GLOBAL),
        CL_DEVICE_LOCAL_MEM_SIZE => answer.ulong(runtime::Device::local_bytes()),
        CL_DEVICE_SVM_CAPABILITIES => answer.ulong(
            CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
                | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
                | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
                | CL_DEVICE_SVM_ATOMICS,
        ),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => answer.ulong(
            CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
                | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
                | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
                | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL,
        ),

        CL_DEVICE_IMAGE_SUPPORT => answer.bool(true),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => answer.size(MAX_IMAGE_2D),
        CL_DEVICE_IMAGE3D_MAX_WIDTH | CL_DEVICE_IMAGE3D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_DEPTH => {
            answer.size(MAX_IMAGE_3D)
        }
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => answer.size(MAX_IMAGE_BUFFER),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => answer.size(MAX_IMAGE_LAYERS),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => answer.uint(1),

        CL_DEVICE_MAX_PARAMETER_SIZE => answer.size(4096),
        CL_DEVICE_MAX_CONSTANT_ARGS
        | CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS => answer.uint(128),
        CL_DEVICE_PRINTF_BUFFER_SIZE => answer.size(1 << 20),

        CL_DEVICE_OPENCL_C_VERSION => answer.text("OpenCL C 1.2 CraneCL"),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => answer.uint(version([1, 2, 0])),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => answer.list(&with_versions(
            [[1, 0, 0], [1, 1, 0], [1, 2, 0], [2, 0, 0], [3, 0, 0], [3, 1, 0]].map(|number| ("OpenCL C", number)),
        )),
        CL_DEVICE_OPENCL_C_FEATURES => answer.list(&with_versions(FEATURES.iter().map(|&name| (name, [3, 0, 0])))),
        // The compiler puts work-items into lanes, so a kernel gains nothing from vectors of its own.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => answer.uint(1),
        CL_DEVICE_SINGLE_FP_CONFIG => answer.ulong(IEEE | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_DOUBLE_FP_CONFIG | CL_DEVICE_HALF_FP_CONFIG => answer.ulong(IEEE),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => answer.ulong(ATOMICS),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => answer.ulong(ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT => answer.uint(64),
        CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => answer.uint(0),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            answer.bool(kernels_have("__opencl_c_work_group_collective_functions"))
        }
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => answer.bool(kernels_have("__opencl_c_generic_address_space")),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES if kernels_have("cl_khr_integer_dot_product") => {
            answer.ulong(CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED)
        }
        opencl_sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | opencl_sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
            answer.list(&[CL_FALSE; 6])
        }
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR if kernels_have("cl_khr_kernel_clock") => answer.ulong(
            CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR
                | CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR
                | CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR,
        ),
        _ if FLOAT_ATOMIC_QUERIES.contains(&name) => {
            answer.ulong(float_atomics(["fp32", "fp64", "fp16"][(name - FLOAT_ATOMIC_QUERIES.start()) as usize]))
        }

        CL_DEVICE_BUILT_IN_KERNELS => answer.text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => answer.list(&with_versions([])),
        CL_DEVICE_IL_VERSION => {
            answer.text(spirv::VERSIONS.map(|(major, minor)| format!("SPIR-V_{major}.{minor}")).join(" "))
        }
        CL_DEVICE_ILS_WITH_VERSION => answer
            .list(&with_versions(spirv::VERSIONS.map(|(major, minor)| ("SPIR-V", [major.into(), minor.into(), 0])))),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => answer.list(&crate::spirv::INSTRUCTION_SETS),
        CL_DEVICE_SPIRV_EXTENSIONS => answer.list(&crate::spirv::EXTENSIONS),
        CL_DEVICE_SPIRV_CAPABILITIES => answer.list(spirv::CAPABILITIES),

        CL_DEVICE_PIPE_SUPPORT => answer.bool(true),
        CL_DEVICE_MAX_PIPE_ARGS => answer.uint(128),
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => answer.uint(1 << 16),
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => answer.uint(MAX_PACKET_BYTES),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            answer.ulong(CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => answer.ulong(Queue::HOST_FLAGS),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => answer.uint(DEVICE_QUEUE_BYTES),
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => answer.uint(MAX_DEVICE_QUEUE_BYTES),
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => answer.uint(1024),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => answer.uint(runtime::DeviceQueue::MAX_EVENTS as cl_uint),

        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => answer.ulong(
            CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
                | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR
                | CL_COMMAND_BUFFER_CAPABILITY_MULTIPLE_QUEUE_KHR
                | CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR,
        ),
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => answer.ulong(Queue::HOST_FLAGS),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => answer.ulong(0),
        CL_DEVICE_COMMAND_BUFFER_NUM_SYNC_DEVICES_KHR => answer.uint(0),
        CL_DEVICE_COMMAND_BUFFER_SYNC_DEVICES_KHR => answer.list::<Handle>(&[]),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => answer.ulong(crate::command_buffer::dispatch::ALL_FIELDS),
        _ => answer.unknown(name),
    }
}

/// The bits of `cl_device_fp_atomic_capabilities_ext` for the features that kernels have.
fn float_atomics(precision: &str) -> cl_bitfield {
    let mut bits = 0;
    for (first_bit, space) in [(0, "global"), (16, "local")] {
        for (bit, operation) in ["load_store", "add", "min_max"].into_iter().enumerate() {
            let has = kernels_have(&format!("__opencl_c_ext_{precision}_{space}_atomic_{operation}"));
            bits |= u64::from(has) << (first_bit + bit);
        }
    }
    bits
}

fn uuid(name: &str) -> [u64; 2] {
    [0, 1].map(|half: u8| {
        let mut hasher = DefaultHasher::new();
        (half, NAME, name).hash(&mut hasher);
        hasher.finish()
    })
}
