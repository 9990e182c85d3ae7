use crate::prelude::*;

fn marker(queue: &Queue, after: &[&Event]) -> Event {
    enqueue!(clEnqueueMarkerWithWaitList(queue.raw()), after = after).unwrap()
}

fn step(queue: &Queue, kernel: &Kernel, buffer: &Mem, digit: i32, after: &[&Event]) -> Event {
    kernel.set_arguments(&[buffer, &digit]).unwrap();
    queue.launch(kernel, None, &[1], None, after).unwrap()
}

#[test]
fn a_user_event_holds_back_an_in_order_queue() {
    let s = Session::new();
    let (kernel, buffer, gate) = (s.kernel(STEP, ""), s.buffer(&[0i32]), s.user_event());
    assert_eq!(gate.status(), CL_SUBMITTED);
    step(&s.queue, &kernel, &buffer, 1, &[&gate]);
    let last = step(&s.queue, &kernel, &buffer, 2, &[]);
    ok!(clFlush(s.queue.raw()));
    assert!(last.status() > CL_RUNNING);
    assert_eq!(call!(clSetUserEventStatus(gate.raw(), CL_RUNNING)), CL_INVALID_VALUE);
    gate.set(CL_COMPLETE);
    assert_eq!(call!(clSetUserEventStatus(gate.raw(), CL_COMPLETE)), CL_INVALID_OPERATION);
    assert_eq!(s.read::<i32>(&buffer), [12]);
}

#[test]
fn out_of_order_commands_pass_each_other_but_not_a_barrier() {
    let s = Session::new();
    let queue = s.queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (kernel, buffer, gate) = (s.kernel(STEP, ""), s.buffer(&[0i32]), s.user_event());
    step(&queue, &kernel, &buffer, 2, &[&gate]);
    step(&queue, &kernel, &buffer, 1, &[]).wait().unwrap();
    let all = marker(&queue, &[]);
    enqueue!(clEnqueueBarrierWithWaitList(queue.raw())).unwrap();
    step(&queue, &kernel, &buffer, 3, &[]);
    assert!(all.status() > CL_COMPLETE);
    gate.set(CL_COMPLETE);
    queue.finish();
    assert_eq!(s.read::<i32>(&buffer), [123]);
}

#[test]
fn events_order_commands_across_queues() {
    let s = Session::new();
    let (queues, kernel, buffer) = ([s.queue_with(0), s.queue_with(0)], s.kernel(STEP, ""), s.buffer(&[0i32]));
    let gate = s.user_event();
    let mut last = marker(&queues[0], &[&gate]);
    for digit in 1..=8 {
        last = step(&queues[digit as usize % 2], &kernel, &buffer, digit, &[&last]);
    }
    queues.iter().for_each(|queue| ok!(clFlush(queue.raw())));
    gate.set(CL_COMPLETE);
    last.wait().unwrap();
    assert_eq!(s.read::<i32>(&buffer), [12_345_678]);
}

#[test]
fn an_error_spreads_to_dependent_commands() {
    let s = Session::new();
    let (gate, buffer, mut host) = (s.user_event(), s.buffer(&[5i32]), 0i32);
    let read = enqueue!(clEnqueueReadBuffer(s.queue.raw(), buffer.raw(), 0, 0, 4, place(&mut host)), after = [&gate]);
    let (read, other) = (read.unwrap(), s.queue_with(0));
    let later = marker(&other, &[&read]);
    gate.set(-1234);
    assert_eq!(code(later.wait()), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert!(gate.status() == -1234 && read.status() < 0 && later.status() < 0 && host == 0);
}

#[test]
fn flushed_work_ends_with_nobody_waiting() {
    extern "C" fn note(_: cl_event, status: cl_int, seen: *mut c_void) {
        user_data::<AtomicI32>(seen).fetch_or(1 << status, SeqCst);
    }
    let (s, seen) = (Session::new(), AtomicI32::new(0));
    let buffer = s.buffer(&vec![0i32; 1 << 20]);
    let event = s.launch(&s.kernel(ADD, ""), &[1 << 20], None, &[&buffer, &1]).unwrap();
    for status in [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE] {
        ok!(clSetEventCallback(event.raw(), status, Some(note), address(&seen)));
    }
    drop(event);
    ok!(clFlush(s.queue.raw()));
    eventually(|| seen.load(SeqCst) == 0b111);
}

#[test]
fn a_callback_may_use_the_api() {
    extern "C" fn open(_: cl_event, _: cl_int, gate: *mut c_void) {
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    }
    let s = Session::new();
    let (first, second, other) = (s.user_event(), s.user_event(), s.queue_with(0));
    ok!(clSetEventCallback(marker(&s.queue, &[&first]).raw(), CL_COMPLETE, Some(open), second.raw()));
    let last = marker(&other, &[&second]);
    ok!(clFlush(s.queue.raw()));
    first.set(CL_COMPLETE);
    last.wait().unwrap();
}

#[test]
fn profiling_times_are_in_order() {
    let s = Session::new();
    let (kernel, buffer) = (s.kernel(ADD, ""), s.buffer(&vec![0i32; 1 << 18]));
    let events = [1, 1 << 18, 1].map(|items| s.launch(&kernel, &[items], None, &[&buffer, &1]).unwrap());
    s.finish();
    let names = [
        CL_PROFILING_COMMAND_QUEUED,
        CL_PROFILING_COMMAND_SUBMIT,
        CL_PROFILING_COMMAND_START,
        CL_PROFILING_COMMAND_END,
    ];
    let times = events.each_ref().map(|event| names.map(|name| event.time(name).unwrap()));
    assert!(times.iter().all(|times| times.is_sorted()) && times.iter().flat_map(|times| &times[2..]).is_sorted());
    assert!(times[1][3] > times[1][2]);
    let unprofiled = marker(&s.queue_with(0), &[]);
    unprofiled.wait().unwrap();
    assert_eq!(code(unprofiled.time(CL_PROFILING_COMMAND_END)), CL_PROFILING_INFO_NOT_AVAILABLE);
}

#[test]
fn bad_wait_lists_are_refused() {
    let s = Session::new();
    let marker = |count, list| call!(clEnqueueMarkerWithWaitList(s.queue.raw(), count, list, null_mut()));
    assert_eq!(marker(1, null()), CL_INVALID_EVENT_WAIT_LIST);
    assert_eq!(marker(0, &null_mut()), CL_INVALID_EVENT_WAIT_LIST);
    assert_eq!(marker(1, &null_mut()), CL_INVALID_EVENT_WAIT_LIST);
}

#[test]
fn a_native_kernel_gets_a_copy_of_its_arguments_with_buffers_as_pointers() {
    extern "C" fn store(arguments: *mut c_void) {
        let [target, value] = *user_data::<[usize; 2]>(arguments);
        // SAFETY: the driver has put the buffer's address there.
        unsafe { *(target as *mut usize) = value };
    }
    let s = Session::new();
    if s.device_info::<u64>(CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_NATIVE_KERNEL == 0 {
        return;
    }
    let (buffer, gate) = (s.buffer(&[0usize]), s.user_event());
    let mut arguments = [buffer.raw().addr(), 42];
    let (queue, start) = (s.queue.raw(), place(&mut arguments));
    let places = &mut start.cast_const();
    enqueue!(clEnqueueNativeKernel(queue, Some(store), start, 16, 1, &buffer.raw(), places), after = [&gate]).unwrap();
    *std::hint::black_box(&mut arguments) = [0, 0];
    gate.set(CL_COMPLETE);
    assert_eq!(s.read::<usize>(&buffer), [42]);
}

#[test]
fn threads_share_a_queue() {
    let s = Session::new();
    let (program, buffer) = (s.build(ADD, "").unwrap(), s.buffer(&vec![0i32; 50_000]));
    std::thread::scope(|scope| {
        for items in [1, 100, 50_000, 50_000] {
            let (s, kernel, buffer) = (&s, program.kernel("k").unwrap(), &buffer);
            scope.spawn(move || {
                for round in 0..200 {
                    let event = s.launch(&kernel, &[items], None, &[buffer, &1]).unwrap();
                    if round % 7 == 0 {
                        event.wait().unwrap();
                    }
                }
            });
        }
    });
    let sums = s.read::<i32>(&buffer);
    assert_eq!([sums[0], sums[99], sums[100], sums[49_999]], [800, 600, 400, 400]);
}
