use crate::prelude::*;

/// Revisions from 0.9.5 on have the signatures that we call.
fn session(extension: &str) -> Option<Session> {
    let s = Session::new();
    let extensions: Vec<[u8; 68]> = info!(list clGetDeviceInfo(s.device, CL_DEVICE_EXTENSIONS_WITH_VERSION)).unwrap();
    let version = |entry: &[u8; 68]| u32::from_ne_bytes(*entry.first_chunk().unwrap());
    let is_recent = |entry| version(entry) >= 9 << 12 | 5 && entry[4..].starts_with(b"cl_khr_command_buffer\0");
    (s.has_extension(extension) && extensions.iter().any(is_recent)).then_some(s)
}

fn new_buffer(s: &Session, queues: &[&Queue], flags: u64) -> cl_command_buffer_khr {
    let (queues, properties): (Vec<_>, _) =
        (queues.iter().map(|it| it.raw()).collect(), [CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0]);
    create(
        |code| call!(s => clCreateCommandBufferKHR_fn(queues.len() as u32, queues.as_ptr(), properties.as_ptr(), code)),
    )
    .unwrap()
}

/// Gives the command's sync-point.
fn record(
    s: &Session,
    buffer: cl_command_buffer_khr,
    queue: cl_command_queue,
    kernel: &Kernel,
    after: Option<u32>,
    handle: *mut cl_mutable_command_khr,
) -> u32 {
    let (count, list, mut point) = (after.iter().len() as u32, after.as_ref().map_or(null(), std::ptr::from_ref), 0);
    ok!(s => clCommandNDRangeKernelKHR_fn(buffer, queue, null(), kernel.raw(), 1, null(), &2, null(), count, list, &mut point, handle));
    point
}

fn replay(s: &Session, buffer: cl_command_buffer_khr, after: &[&Event]) -> Result<Event, Error> {
    with_events(
        after,
        |count, list, event| call!(s => clEnqueueCommandBufferKHR_fn(0, null_mut(), buffer, count, list, event)),
    )
}

#[test]
fn a_buffer_replays_what_was_recorded() {
    let Some(s) = session("cl_khr_command_buffer") else { return };
    let (kernel, values, copy) = (s.kernel(STEP, ""), s.buffer(&[0i32; 2]), s.buffer(&[0i32; 2]));
    let buffer = new_buffer(&s, &[&s.queue], 0);
    let (no_queue, no_point, no_handle) = (null_mut(), null_mut(), null_mut());
    ok!(s => clCommandFillBufferKHR_fn(buffer, no_queue, null(), values.raw(), address(&9), 4, 0, 4, 0, null(), no_point, no_handle));
    for digit in [1, 2] {
        kernel.set_arguments(&[&values, &digit]).unwrap();
        record(&s, buffer, no_queue, &kernel, None, no_handle);
    }
    ok!(s => clCommandCopyBufferKHR_fn(buffer, no_queue, null(), values.raw(), copy.raw(), 0, 0, 8, 0, null(), no_point, no_handle));
    assert_eq!(code(replay(&s, buffer, &[])), CL_INVALID_OPERATION);
    ok!(s => clFinalizeCommandBufferKHR_fn(buffer));
    assert_eq!(s.read::<i32>(&values), [0, 0]);
    drop(kernel);
    for expected in [12, 1212, 121_212] {
        replay(&s, buffer, &[]).unwrap();
        assert_eq!(s.read::<i32>(&copy), [912, expected]);
    }
    ok!(s => clReleaseCommandBufferKHR_fn(buffer));
}

#[test]
fn an_update_changes_only_later_replays() {
    let Some(s) = session("cl_khr_command_buffer_mutable_dispatch") else { return };
    let (kernel, values, mut command) = (s.kernel(STEP, ""), s.buffer(&[0i32; 3]), null_mut());
    let buffer = new_buffer(&s, &[&s.queue], CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR);
    kernel.set_arguments(&[&values, &1]).unwrap();
    record(&s, buffer, null_mut(), &kernel, None, &mut command);
    ok!(s => clFinalizeCommandBufferKHR_fn(buffer));
    let update = |arg_index, global: usize| {
        let argument = cl_mutable_dispatch_arg_khr { arg_index, arg_size: 4, arg_value: address(&2) };
        let config = cl_mutable_dispatch_config_khr {
            command,
            num_args: 1,
            num_svm_args: 0,
            num_exec_infos: 0,
            work_dim: 0,
            arg_list: &argument,
            arg_svm_list: null(),
            exec_info_list: null(),
            global_work_offset: null(),
            global_work_size: &global,
            local_work_size: null(),
        };
        let configs = &mut address(&config).cast_const();
        call!(s => clUpdateMutableCommandsKHR_fn(buffer, 1, &CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR, configs))
    };
    assert_eq!(update(7, 1), CL_INVALID_ARG_INDEX);
    let gate = s.user_event();
    replay(&s, buffer, &[&gate]).unwrap();
    assert_eq!(update(1, 3), CL_SUCCESS);
    replay(&s, buffer, &[]).unwrap();
    gate.set(CL_COMPLETE);
    assert_eq!(s.read::<i32>(&values), [12, 12, 2]);
    ok!(s => clReleaseCommandBufferKHR_fn(buffer));
}

#[test]
fn a_buffer_spans_queues_and_is_remapped() {
    let Some(s) = session("cl_khr_command_buffer_multi_device") else { return };
    let (kernel, values, other) = (s.kernel(STEP, ""), s.buffer(&[0i32; 2]), s.queue_with(0));
    let buffer = new_buffer(&s, &[&s.queue, &other], 0);
    kernel.set_arguments(&[&values, &1]).unwrap();
    let first = record(&s, buffer, other.raw(), &kernel, None, null_mut());
    kernel.set_arguments(&[&values, &2]).unwrap();
    record(&s, buffer, s.queue.raw(), &kernel, Some(first), null_mut());
    ok!(s => clFinalizeCommandBufferKHR_fn(buffer));
    let swapped = [other.raw(), s.queue.raw()];
    let remapped = create(
        |code| call!(s => clRemapCommandBufferKHR_fn(buffer, CL_FALSE, 2, swapped.as_ptr(), 0, null(), null_mut(), code)),
    );
    for buffer in [buffer, remapped.unwrap()] {
        replay(&s, buffer, &[]).unwrap().wait().unwrap();
        ok!(s => clReleaseCommandBufferKHR_fn(buffer));
    }
    assert_eq!(s.read::<i32>(&values), [1212; 2]);
}
