use crate::prelude::*;

const ON_DEVICE: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE;

fn session() -> Option<(Session, Queue)> {
    let s = Some(Session::new()).filter(|s| s.has_feature("__opencl_c_device_enqueue"))?;
    let queue = s.queue_with(ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_PROFILING_ENABLE);
    Some((s, queue))
}

/// Runs one work-item of a kernel on so many zeros, and gives them.
fn run(s: &Session, source: &str, outputs: usize, others: &[&dyn Argument]) -> Vec<i32> {
    let out = s.buffer(&vec![0i32; outputs]);
    s.launch(&s.kernel(source, "-cl-std=CL3.0"), &[1], None, &[&[&out as &dyn Argument], others].concat()).unwrap();
    s.read(&out)
}

#[test]
fn a_parent_completes_after_all_its_descendants() {
    let Some((s, _queue)) = session() else { return };
    let source = "void split(global int *out, int first, int count) {
        queue_t queue = get_default_queue();
        if (count <= 100)
            enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(count), ^{ out[first + get_global_id(0)] += first + get_global_id(0); });
        else
            enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(2), ^{
                split(out, first + get_global_id(0) * (count / 2), get_global_id(0) ? count - count / 2 : count / 2);
            });
    }
    kernel void k(global int *out) { split(out, 0, 10007); }";
    assert!(run(&s, source, 10_007, &[]).into_iter().eq(0..10_007));
}

#[test]
fn events_order_children_and_cover_grandchildren() {
    let Some((s, _queue)) = session() else { return };
    let source = "kernel void k(global int *out) {
        queue_t queue = get_default_queue();
        clk_event_t gate = create_user_event(), first, marker;
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 1, &gate, &first, ^{
            *out = *out * 10 + 2;
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ *out = *out * 10 + 3; });
        });
        enqueue_marker(queue, 1, &first, &marker);
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 1, &marker, NULL, ^{ *out = *out * 10 + 4; });
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{
            *out = 1;
            set_user_event_status(gate, CL_COMPLETE);
            release_event(gate);
        });
        release_event(first);
        release_event(marker);
    }";
    assert_eq!(run(&s, source, 1, &[]), [1234]);
}

#[test]
fn children_get_local_memory_on_a_queue_that_is_an_argument() {
    let Some((s, _default)) = session() else { return };
    let source = "kernel void k(global int *out, queue_t queue) {
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(8, 4), ^(local void *memory) {
            local int *shared = memory;
            shared[get_local_id(0)] = get_global_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = shared[3 - get_local_id(0)];
        }, 16u);
    }";
    let queue = s.queue_with(ON_DEVICE);
    assert_eq!(run(&s, source, 8, &[&queue.raw()]), [3, 2, 1, 0, 7, 6, 5, 4]);
}

#[test]
fn a_child_runs_only_if_its_queue_had_room() {
    let Some((s, _default)) = session() else { return };
    let properties = [CL_QUEUE_PROPERTIES.into(), ON_DEVICE, CL_QUEUE_SIZE.into(), 16 << 10, 0];
    let queue =
        make!(Queue, clCreateCommandQueueWithProperties(s.context.raw(), s.device, properties.as_ptr())).unwrap();
    let source = "kernel void k(global int *out, queue_t queue) {
        for (int child = 0; child < 5000; child++)
            out[0] += enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ atomic_inc(out + 1); }) == CLK_SUCCESS;
    }";
    let counts = run(&s, source, 2, &[&queue.raw()]);
    assert!(counts[0] > 0 && counts[0] == counts[1], "{counts:?}");
}

#[test]
fn the_default_queue_is_shared_and_can_be_replaced() {
    let Some((s, first)) = session() else { return };
    let default = || info!(clGetCommandQueueInfo(s.queue.raw(), CL_QUEUE_DEVICE_DEFAULT));
    assert_eq!(s.queue_with(ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_PROFILING_ENABLE).raw(), first.raw());
    assert_eq!(default(), Ok(first.raw()));
    let second = s.queue_with(ON_DEVICE);
    ok!(clSetDefaultDeviceCommandQueue(s.context.raw(), s.device, second.raw()));
    assert_eq!(default(), Ok(second.raw()));
    assert_eq!(
        call!(clSetDefaultDeviceCommandQueue(s.context.raw(), s.device, s.queue.raw())),
        CL_INVALID_COMMAND_QUEUE
    );
}
