use crate::prelude::*;

fn has(s: &Session, capability: cl_device_svm_capabilities) -> bool {
    s.device_info::<u64>(CL_DEVICE_SVM_CAPABILITIES) & capability != 0
}

#[test]
fn coarse_memory_is_filled_copied_and_followed_through_pointers() {
    let s = Session::new();
    let [table, values] = [(); 2].map(|()| call!(clSVMAlloc(s.context.raw(), CL_MEM_READ_WRITE, 64, 128)));
    assert!(!values.is_null() && values.addr().is_multiple_of(128));
    assert!(call!(clSVMAlloc(s.context.raw(), CL_MEM_READ_WRITE, 64, 3)).is_null());
    let (queue, mut host) = (s.queue.raw(), [0i32; 16]);
    enqueue!(clEnqueueSVMMemFill(queue, values, address(&7), 4, 64)).unwrap();
    enqueue!(clEnqueueSVMMemcpy(queue, CL_TRUE, table, address(&values), 8)).unwrap();
    let source = "typedef struct { global int *values; } Table; kernel void k(global Table *t) { t->values[get_global_id(0)] += get_global_id(0); }";
    let kernel = s.kernel(source, "-cl-std=CL3.0");
    ok!(clSetKernelArgSVMPointer(kernel.raw(), 0, table));
    ok!(clSetKernelExecInfo(kernel.raw(), CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, address(&values)));
    s.launch(&kernel, &[16], None, &[]).unwrap();
    enqueue!(clEnqueueSVMMemcpy(queue, CL_TRUE, place(&mut host), values, 64)).unwrap();
    assert!(host.into_iter().eq(7..23));
    enqueue!(clEnqueueSVMFree(queue, 2, [table, values].as_mut_ptr().cast(), None, null_mut()))
        .unwrap()
        .wait()
        .unwrap();
}

#[test]
fn kernels_reach_any_host_memory() {
    let s = Session::new();
    if has(&s, CL_DEVICE_SVM_FINE_GRAIN_SYSTEM) {
        let (kernel, mut host) = (s.kernel(ADD, ""), vec![1i32; 101]);
        ok!(clSetKernelArgSVMPointer(kernel.raw(), 0, place(&mut host[1..])));
        ok!(clSetKernelArg(kernel.raw(), 1, 4, address(&2)));
        s.launch(&kernel, &[99], None, &[]).unwrap().wait().unwrap();
        assert_eq!(host, [&[1][..], &[3; 99], &[1]].concat());
    }
}

#[test]
fn the_host_and_a_running_kernel_talk_through_atomics() {
    let s = Session::new();
    if !has(&s, CL_DEVICE_SVM_ATOMICS) {
        return;
    }
    let flags = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;
    let memory = call!(clSVMAlloc(s.context.raw(), flags, 4, 0));
    let word = user_data::<AtomicI32>(memory);
    word.store(0, SeqCst);
    let source = "kernel void k(global atomic_int *word) { atomic_store(word, 1); while (atomic_load(word) != 2); atomic_store(word, 3); }";
    let kernel = s.kernel(source, "-cl-std=CL3.0");
    ok!(clSetKernelArgSVMPointer(kernel.raw(), 0, memory));
    let event = s.launch(&kernel, &[1], None, &[]).unwrap();
    ok!(clFlush(s.queue.raw()));
    eventually(|| word.compare_exchange(1, 2, SeqCst, SeqCst).is_ok());
    event.wait().unwrap();
    assert_eq!(word.load(SeqCst), 3);
    call!(clSVMFree(s.context.raw(), memory));
}

#[test]
fn unified_memory_knows_its_allocations() {
    let s = Session::new();
    if !s.has_extension("cl_intel_unified_shared_memory") {
        return;
    }
    let context = s.context.raw();
    let memory = create(|code| call!(s => clSharedMemAllocINTEL_fn(context, s.device, null(), 64, 0, code))).unwrap();
    let (inside, mut kind, mut base) = (memory.wrapping_byte_add(9), 0u32, null_mut::<c_void>());
    ok!(s => clGetMemAllocInfoINTEL_fn(context, inside, CL_MEM_ALLOC_TYPE_INTEL, 4, place(&mut kind), null_mut()));
    ok!(s => clGetMemAllocInfoINTEL_fn(context, inside, CL_MEM_ALLOC_BASE_PTR_INTEL, 8, place(&mut base), null_mut()));
    assert_eq!((kind, base), (CL_MEM_TYPE_SHARED_INTEL, memory));
    ok!(s => clEnqueueMemFillINTEL_fn(s.queue.raw(), memory, address(&4), 4, 64, 0, null(), null_mut()));
    let kernel = s.kernel(ADD, "");
    ok!(s => clSetKernelArgMemPointerINTEL_fn(kernel.raw(), 0, memory));
    ok!(clSetKernelArg(kernel.raw(), 1, 4, address(&2)));
    s.launch(&kernel, &[16], None, &[]).unwrap().wait().unwrap();
    assert_eq!(*user_data::<[i32; 16]>(memory), [6; 16]);
    ok!(s => clMemBlockingFreeINTEL_fn(context, memory));
}

#[test]
fn a_buffer_has_a_device_address() {
    let s = Session::new();
    if !s.has_extension("cl_ext_buffer_device_address") {
        return;
    }
    let (properties, host) = ([CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0], address(&[1i32; 4]));
    let buffer =
        make!(Mem, clCreateBufferWithProperties(s.context.raw(), properties.as_ptr(), CL_MEM_COPY_HOST_PTR, 16, host))
            .unwrap();
    let start: u64 = info!(clGetMemObjectInfo(buffer.raw(), CL_MEM_DEVICE_ADDRESS_EXT)).unwrap();
    let kernel = s.kernel(ADD, "");
    ok!(s => clSetKernelArgDevicePointerEXT_fn(kernel.raw(), 0, start + 4));
    ok!(clSetKernelArg(kernel.raw(), 1, 4, address(&2)));
    s.launch(&kernel, &[2], None, &[]).unwrap();
    assert_eq!(s.read::<i32>(&buffer), [1, 3, 3, 1]);
}
