use crate::prelude::*;

#[test]
fn offsets_and_uneven_groups_cover_each_item_once() {
    let s = Session::new();
    let source = "kernel void k(global uint *out) {
        global uint *mine = out + 4 * get_global_linear_id();
        for (int axis = 0; axis < 3; axis++)
            mine[axis] = get_global_id(axis) << 16 | get_group_id(axis) << 8 | get_local_size(axis);
        mine[3]++;
    }";
    let kernel = s.kernel(source, "-cl-std=CL3.0");
    let is_uneven = s.device_info::<u32>(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) != 0;
    let (global, local) = (if is_uneven { [37, 5, 4] } else { [32, 6, 3] }, [16, 2, 3]);
    for offset in [[0; 3], [5, 0, 1000], [0; 3]] {
        let buffer = s.buffer(&vec![[0u32; 4]; global.iter().product()]);
        kernel.set_arguments(&[&buffer]).unwrap();
        s.queue.launch(&kernel, Some(&offset), &global, Some(&local), &[]).unwrap();
        for (index, got) in s.read::<[u32; 4]>(&buffer).into_iter().enumerate() {
            let at = [index % global[0], index / global[0] % global[1], index / global[0] / global[1]];
            let [x, y, z] = [0, 1, 2].map(|axis| {
                let group = at[axis] / local[axis];
                ((at[axis] + offset[axis]) << 16 | group << 8 | local[axis].min(global[axis] - group * local[axis]))
                    as u32
            });
            assert_eq!(got, [x, y, z, 1], "at {at:?}");
        }
    }
}

#[test]
fn the_driver_picks_groups_for_prime_sizes() {
    let s = Session::new();
    let kernel = s.kernel(ADD, "");
    for items in [1, 7, 8191, 100_003] {
        let buffer = s.buffer(&vec![0i32; items + 1]);
        s.launch(&kernel, &[items], None, &[&buffer, &1]).unwrap();
        assert!(s.read::<i32>(&buffer) == [vec![1; items], vec![0]].concat());
    }
}

#[test]
fn an_empty_range_runs_nothing_but_waits() {
    let s = Session::new();
    let (kernel, buffer, gate) = (s.kernel(ADD, ""), s.buffer(&[0i32]), s.user_event());
    kernel.set_arguments(&[&buffer, &1]).unwrap();
    let event = s.queue.launch(&kernel, None, &[1, 0], None, &[&gate]).unwrap();
    assert!(event.status() > CL_COMPLETE);
    gate.set(CL_COMPLETE);
    assert_eq!(s.read::<i32>(&buffer), [0]);
}

#[test]
fn ids_go_past_32_bits() {
    let s = Session::new();
    let source = "kernel void k(global ulong *out) { if (get_global_id(0) >= get_global_size(0) - 2) out[get_global_id(0) & 1] = get_global_id(0); }";
    let (buffer, items) = (s.buffer(&[0usize; 2]), (1 << 32) + 1024);
    s.launch(&s.kernel(source, ""), &[items], Some(&[1024]), &[&buffer]).unwrap();
    assert_eq!(s.read::<usize>(&buffer), [items - 2, items - 1]);
}

#[test]
fn the_largest_group_shares_its_local_memory() {
    let s = Session::new();
    let source = "kernel void k(global int *out, local int *shared) {
        shared[get_local_id(0)] = get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = shared[get_local_size(0) - 1 - get_local_id(0)];
    }";
    let kernel = s.kernel(source, "");
    let group: usize = info!(clGetKernelWorkGroupInfo(kernel.raw(), s.device, CL_KERNEL_WORK_GROUP_SIZE)).unwrap();
    let buffer = s.buffer(&vec![0i32; 2 * group]);
    s.launch(&kernel, &[2 * group], Some(&[group]), &[&buffer, &Local(4 * group)]).unwrap();
    assert!(
        s.read::<i32>(&buffer).into_iter().eq((0..group).rev().chain((group..2 * group).rev()).map(|id| id as i32))
    );
    let local: u64 = info!(clGetKernelWorkGroupInfo(kernel.raw(), s.device, CL_KERNEL_LOCAL_MEM_SIZE)).unwrap();
    assert!(local >= 4 * group as u64);
}

#[test]
fn bad_launches_are_refused_and_leave_the_kernel_usable() {
    let s = Session::new();
    let (kernel, buffer) = (s.kernel(ADD, ""), s.buffer(&[0i32; 8]));
    assert_eq!(code(s.launch(&kernel, &[8], None, &[&buffer])), CL_INVALID_KERNEL_ARGS);
    assert_eq!(code(s.launch(&kernel, &[8, 1, 1, 1], None, &[&buffer, &1])), CL_INVALID_WORK_DIMENSION);
    assert_eq!(code(s.launch(&kernel, &[8], Some(&[3]), &[])), CL_INVALID_WORK_GROUP_SIZE);
    let fixed = s.kernel("kernel __attribute__((reqd_work_group_size(4, 1, 1))) void k() {}", "");
    assert_eq!(code(s.launch(&fixed, &[8], Some(&[2]), &[])), CL_INVALID_WORK_GROUP_SIZE);
    s.launch(&kernel, &[8], None, &[]).unwrap();
    assert_eq!(s.read::<i32>(&buffer), [1; 8]);
}

#[test]
fn structs_vectors_and_null_buffers_are_arguments() {
    let s = Session::new();
    let source = "typedef struct { char c; long l; short s[3]; } Mixed;
    kernel void k(global long *out, char c, Mixed m, float3 f, uchar16 u, global int *none) {
        out[0] = c; out[1] = m.c; out[2] = m.l; out[3] = m.s[2]; out[4] = f.z; out[5] = u.sf; out[6] = none == 0;
    }";
    let (buffer, mixed) = (s.buffer(&[0i64; 7]), [2i64, 3, 4 << 32]);
    let arguments: [&dyn Argument; 6] = [&buffer, &-1i8, &mixed, &[0.0f32, 0.0, 5.0, 0.0], &[6u8; 16], &0usize];
    s.launch(&s.kernel(source, ""), &[1], None, &arguments).unwrap();
    assert_eq!(s.read::<i64>(&buffer), [-1, 2, 3, 4, 5, 6, 1]);
}

#[test]
fn a_clone_has_its_own_arguments() {
    let s = Session::new();
    let (kernel, buffer) = (s.kernel(STEP, ""), s.buffer(&[0i32]));
    kernel.set_arguments(&[&buffer, &1]).unwrap();
    let clone = make!(Kernel, clCloneKernel(kernel.raw())).unwrap();
    s.launch(&kernel, &[1], None, &[&buffer, &2]).unwrap();
    s.launch(&clone, &[1], None, &[]).unwrap();
    assert_eq!(s.read::<i32>(&buffer), [21]);
}

#[test]
fn sub_group_queries_agree_with_the_kernel() {
    let s = Session::new();
    if !s.has_feature("__opencl_c_subgroups") {
        return;
    }
    let source =
        "kernel void k(global ulong *out) { out[0] = get_max_sub_group_size(); out[1] = get_num_sub_groups(); }";
    let (kernel, buffer) = (s.kernel(source, "-cl-std=CL3.0"), s.buffer(&[0usize; 2]));
    s.launch(&kernel, &[96], Some(&[96]), &[&buffer]).unwrap();
    let ask = |name| info!(clGetKernelSubGroupInfo(kernel.raw(), s.device, name, 8, address(&96usize))).unwrap();
    let answers: [usize; 2] =
        [CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE].map(ask);
    assert_eq!(s.read::<usize>(&buffer), answers);
}

#[test]
fn the_suggested_local_size_is_the_one_used() {
    let s = Session::new();
    if !s.has_extension("cl_khr_suggested_local_work_size") {
        return;
    }
    let kernel =
        s.kernel("kernel void k(global ulong *out) { out[0] = get_local_size(0); out[1] = get_local_size(1); }", "");
    let (buffer, global, mut local) = (s.buffer(&[0usize; 2]), [600, 14], [0; 2]);
    s.launch(&kernel, &global, None, &[&buffer]).unwrap();
    ok!(s => clGetKernelSuggestedLocalWorkSizeKHR_fn(s.queue.raw(), kernel.raw(), 2, null(), global.as_ptr(), local.as_mut_ptr()));
    assert_eq!(s.read::<usize>(&buffer), local);
}

#[test]
fn commands_keep_what_the_application_releases() {
    let s = Session::new();
    let (kernel, gate) = (s.kernel("constant int weights[] = {3, 5}; kernel void k(global int *to, global int *from) { to[get_global_id(0)] = from[0] * weights[get_global_id(0)]; }", ""), s.user_event());
    let (queue, to, from) = (s.queue_with(0), s.buffer(&[0i32; 2]), s.buffer(&[7i32]));
    kernel.set_arguments(&[&to, &from]).unwrap();
    let done = queue.launch(&kernel, None, &[2], None, &[&gate]).unwrap();
    drop((kernel, from));
    let _reusers = [s.buffer(&[-1i32]), s.buffer(&[-1i32])];
    gate.set(CL_COMPLETE);
    drop(queue);
    done.wait().unwrap();
    assert_eq!(s.read::<i32>(&to), [21, 35]);
}
