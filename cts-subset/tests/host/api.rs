use std::ffi::CStr;

use crate::prelude::*;

#[test]
fn limits_reach_the_full_profile() {
    let s = Session::new();
    assert_eq!(s.device_text(CL_DEVICE_PROFILE), "FULL_PROFILE");
    assert!(s.device_text(CL_DEVICE_VERSION).starts_with("OpenCL 3."));
    let memory: u64 = s.device_info(CL_DEVICE_GLOBAL_MEM_SIZE);
    assert!((32 << 20..=memory).contains(&s.device_info(CL_DEVICE_MAX_MEM_ALLOC_SIZE)));
    assert!(s.device_info::<u64>(CL_DEVICE_LOCAL_MEM_SIZE) >= 32 << 10);
    assert!(s.device_info::<u64>(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE) >= 64 << 10);
    assert!(s.device_info::<usize>(CL_DEVICE_MAX_PARAMETER_SIZE) >= 1024);
    assert!(s.device_info::<u32>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) >= 1024);
    assert_eq!(s.device_info::<*mut c_void>(CL_DEVICE_PLATFORM), s.platform);
}

#[test]
fn both_lists_of_extensions_agree() {
    let s = Session::new();
    let versioned: Vec<[u8; 68]> = info!(list clGetDeviceInfo(s.device, CL_DEVICE_EXTENSIONS_WITH_VERSION)).unwrap();
    let name = |entry: &[u8; 68]| CStr::from_bytes_until_nul(&entry[4..]).unwrap().to_string_lossy().into_owned();
    let mut versioned: Vec<String> = versioned.iter().map(name).collect();
    let mut plain: Vec<String> = s.device_text(CL_DEVICE_EXTENSIONS).split_whitespace().map(str::to_owned).collect();
    versioned.sort();
    plain.sort();
    assert_eq!(versioned, plain);
}

#[test]
fn a_query_needs_a_known_name_and_enough_room() {
    let s = Session::new();
    let mut room = [0xaau8; 4];
    assert_eq!(call!(clGetDeviceInfo(s.device, CL_DEVICE_PROFILE, 3, place(&mut room), null_mut())), CL_INVALID_VALUE);
    assert_eq!(room[3], 0xaa);
    assert_eq!(code(info!(text clGetDeviceInfo(s.device, 0x7fff))), CL_INVALID_VALUE);
    assert_eq!(code(info!(text clGetPlatformInfo(s.platform, 0x7fff))), CL_INVALID_VALUE);
    assert_eq!(code(info!(text clGetContextInfo(s.context.raw(), 0x7fff))), CL_INVALID_VALUE);
    assert_eq!(code(info!(text clGetCommandQueueInfo(s.queue.raw(), 0x7fff))), CL_INVALID_VALUE);
}

#[test]
fn a_context_checks_its_arguments_and_reports_its_properties() {
    let s = Session::new();
    let create = |properties: &[isize], count| {
        make!(Context, clCreateContext(properties.as_ptr(), count, &s.device, None, null_mut()))
    };
    let (name, platform) = (CL_CONTEXT_PLATFORM, s.platform.addr() as isize);
    let context = create(&[name, platform, 0], 1).unwrap();
    assert_eq!(info!(list clGetContextInfo(context.raw(), CL_CONTEXT_PROPERTIES)), Ok(vec![name, platform, 0]));
    assert_eq!(info!(clGetContextInfo(context.raw(), CL_CONTEXT_DEVICES)), Ok(s.device));
    assert_eq!(code(create(&[name, platform, 0], 0)), CL_INVALID_VALUE);
    assert_eq!(code(create(&[name, platform, name, platform, 0], 1)), CL_INVALID_PROPERTY);
    assert_eq!(code(create(&[name, platform, 0x7777, 1, 0], 1)), CL_INVALID_PROPERTY);
}

#[test]
fn objects_of_two_contexts_do_not_mix() {
    let (s, other) = (Session::new(), Session::new());
    let (buffer, event) = (other.buffer(&[0i32]), other.user_event());
    let filled = enqueue!(clEnqueueFillBuffer(s.queue.raw(), buffer.raw(), address(&1), 4, 0, 4));
    assert_eq!(code(filled), CL_INVALID_CONTEXT);
    assert_eq!(code(enqueue!(clEnqueueMarkerWithWaitList(s.queue.raw()), after = [&event])), CL_INVALID_CONTEXT);
    assert_eq!(code(s.launch(&other.kernel(ADD, ""), &[1], None, &[&buffer, &1])), CL_INVALID_CONTEXT);
    event.set(CL_COMPLETE);
}

#[test]
fn references_are_counted() {
    let s = Session::new();
    let buffer = s.buffer(&[0i32]);
    let count = || info!(clGetMemObjectInfo(buffer.raw(), CL_MEM_REFERENCE_COUNT));
    ok!(clRetainMemObject(buffer.raw()));
    assert_eq!(count(), Ok(2u32));
    ok!(clReleaseMemObject(buffer.raw()));
    assert_eq!(count(), Ok(1));
}

#[test]
fn a_contexts_destructor_waits_for_its_objects() {
    extern "C" fn note(_: cl_context, calls: *mut c_void) {
        user_data::<AtomicI32>(calls).fetch_add(1, SeqCst);
    }
    let (s, calls) = (Session::new(), AtomicI32::new(0));
    let buffer = s.buffer(&[0i32]);
    ok!(clSetContextDestructorCallback(s.context.raw(), Some(note), address(&calls)));
    drop(s);
    assert_eq!(calls.load(SeqCst), 0);
    drop(buffer);
    eventually(|| calls.load(SeqCst) == 1);
}

#[test]
fn kernels_describe_their_arguments() {
    let s = Session::new();
    let source =
        "kernel void k(global const float4 *restrict in, local uint *scratch, constant int *table, short n) {}";
    let kernel = s.kernel(source, "-cl-kernel-arg-info");
    let expected = [
        ("in", "float4*", CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT),
        ("scratch", "uint*", CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_TYPE_NONE),
        ("table", "int*", CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_TYPE_CONST),
        ("n", "short", CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_TYPE_NONE),
    ];
    for (index, (name, type_name, space, qualifiers)) in (0..).zip(expected) {
        assert_eq!(info!(text clGetKernelArgInfo(kernel.raw(), index, CL_KERNEL_ARG_NAME)).unwrap(), name);
        assert_eq!(info!(text clGetKernelArgInfo(kernel.raw(), index, CL_KERNEL_ARG_TYPE_NAME)).unwrap(), type_name);
        assert_eq!(info!(clGetKernelArgInfo(kernel.raw(), index, CL_KERNEL_ARG_ADDRESS_QUALIFIER)), Ok(space));
        assert_eq!(info!(clGetKernelArgInfo(kernel.raw(), index, CL_KERNEL_ARG_TYPE_QUALIFIER)), Ok(qualifiers as u64));
    }
    assert_eq!(call!(clSetKernelArg(kernel.raw(), 4, 2, address(&0i16))), CL_INVALID_ARG_INDEX);
    assert_eq!(call!(clSetKernelArg(kernel.raw(), 3, 4, address(&0i32))), CL_INVALID_ARG_SIZE);
    assert_eq!(call!(clSetKernelArg(kernel.raw(), 3, 2, null())), CL_INVALID_ARG_VALUE);
    assert_eq!(call!(clSetKernelArg(kernel.raw(), 1, 4, address(&0i32))), CL_INVALID_ARG_VALUE);
}

#[test]
fn the_timers_run_forwards() {
    let s = Session::new();
    if info!(clGetPlatformInfo(s.platform, CL_PLATFORM_HOST_TIMER_RESOLUTION)) == Ok(0u64) {
        return;
    }
    let (mut device, mut host, mut later) = (0, 0, 0);
    ok!(clGetDeviceAndHostTimer(s.device, &mut device, &mut host));
    std::thread::sleep(std::time::Duration::from_millis(2));
    ok!(clGetHostTimer(s.device, &mut later));
    assert!(device > 0 && later >= host + 1_000_000);
    assert_eq!(call!(clGetHostTimer(s.device, null_mut())), CL_INVALID_VALUE);
}
