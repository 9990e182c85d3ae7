use crate::prelude::*;

fn sub_buffer(parent: &Mem, flags: cl_mem_flags, origin: usize, size: usize) -> Result<Mem, Error> {
    make!(Mem, clCreateSubBuffer(parent.raw(), flags, CL_BUFFER_CREATE_TYPE_REGION, address(&[origin, size])))
}

fn map(s: &Session, buffer: &Mem, flags: cl_map_flags, offset: usize, size: usize) -> Result<*mut c_void, Error> {
    let (queue, buffer) = (s.queue.raw(), buffer.raw());
    create(|code| call!(clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, offset, size, 0, null(), null_mut(), code)))
}

#[test]
fn creation_checks_flags_sizes_and_pointers() {
    let s = Session::new();
    let create = |flags, size, host| code(make!(Mem, clCreateBuffer(s.context.raw(), flags, size, host)));
    let host = address(&0u64);
    assert_eq!(create(0, 0, null_mut()), CL_INVALID_BUFFER_SIZE);
    assert_eq!(create(0, usize::MAX, null_mut()), CL_INVALID_BUFFER_SIZE);
    assert_eq!(create(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 8, null_mut()), CL_INVALID_VALUE);
    assert_eq!(create(CL_MEM_KERNEL_READ_AND_WRITE, 8, null_mut()), CL_INVALID_VALUE);
    assert_eq!(create(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 8, host), CL_INVALID_VALUE);
    assert_eq!(create(CL_MEM_COPY_HOST_PTR, 8, null_mut()), CL_INVALID_HOST_PTR);
    assert_eq!(create(0, 8, host), CL_INVALID_HOST_PTR);
}

#[test]
fn copies_of_any_size_and_alignment_touch_only_their_range() {
    let s = Session::new();
    for (size, from, to) in [(1, 0, 0), (127, 3, 9), (16_385, 64, 1), (700_001, 5, 77), (40 << 20, 1, 130)] {
        let (data, mut expected) = (pattern(size + 200), vec![0xee; size + 200]);
        let (source, target) = (s.buffer(&data), s.buffer(&expected));
        enqueue!(clEnqueueCopyBuffer(s.queue.raw(), source.raw(), target.raw(), from, to, size)).unwrap();
        expected[to..to + size].copy_from_slice(&data[from..from + size]);
        assert!(s.read::<u8>(&target) == expected, "{size} bytes");
    }
}

#[test]
fn fills_repeat_each_size_of_pattern() {
    let s = Session::new();
    for (width, count) in [1, 2, 4, 8, 16, 32, 64, 128].into_iter().zip([40 << 20, 1, 70_001, 3, 513, 1 << 20, 33, 999])
    {
        let (bytes, size) = (pattern(width + 1)[1..].to_vec(), width * count);
        let buffer = s.buffer(&vec![0xeeu8; size + 2 * width]);
        enqueue!(clEnqueueFillBuffer(s.queue.raw(), buffer.raw(), address(&bytes[..]), width, width, size)).unwrap();
        assert!(s.read::<u8>(&buffer) == [vec![0xee; width], bytes.repeat(count), vec![0xee; width]].concat());
    }
}

#[test]
fn bad_ranges_are_refused() {
    let s = Session::new();
    let buffer = s.buffer(&[0u8; 64]);
    let (queue, raw) = (s.queue.raw(), buffer.raw());
    let copy = |from, to, size| code(enqueue!(clEnqueueCopyBuffer(queue, raw, raw, from, to, size)));
    assert_eq!(copy(0, 8, 16), CL_MEM_COPY_OVERLAP);
    assert_eq!(copy(0, 60, 8), CL_INVALID_VALUE);
    assert_eq!(copy(0, 16, 16), CL_SUCCESS);
    assert_eq!(code(enqueue!(clEnqueueFillBuffer(queue, raw, address(&0), 3, 0, 6))), CL_INVALID_VALUE);
    assert_eq!(code(enqueue!(clEnqueueFillBuffer(queue, raw, address(&0), 4, 2, 8))), CL_INVALID_VALUE);
    assert_eq!(code(enqueue!(clEnqueueReadBuffer(queue, raw, CL_TRUE, 0, 4, null_mut()))), CL_INVALID_VALUE);
    s.finish();
}

#[test]
fn rectangles_follow_both_sides_pitches() {
    let s = Session::new();
    let (origin, other_origin, extent) = ([3usize, 2, 1], [1usize, 0, 2], [50usize, 70, 30]);
    let ([row, slice], [other_row, other_slice]) = ([64, 64 * 80], [53, 53 * 71]);
    let data = pattern(slice * 32);
    let mut expected = vec![0u8; other_slice * 32];
    for (y, z) in (0..extent[1]).flat_map(|y| (0..extent[2]).map(move |z| (y, z))) {
        let from = (origin[2] + z) * slice + (origin[1] + y) * row + origin[0];
        let to = (other_origin[2] + z) * other_slice + (other_origin[1] + y) * other_row + other_origin[0];
        expected[to..][..extent[0]].copy_from_slice(&data[from..][..extent[0]]);
    }
    let (queue, a, b, size) = (s.queue.raw(), origin.as_ptr(), other_origin.as_ptr(), extent.as_ptr());
    let (source, mut host) = (s.buffer(&data), vec![0u8; expected.len()]);
    let (copied, written) = (s.buffer(&host), s.buffer(&host));
    let (from, to, given) = (source.raw(), place(&mut host[..]), address(&data[..]));
    enqueue!(clEnqueueCopyBufferRect(queue, from, copied.raw(), a, b, size, row, slice, other_row, other_slice))
        .unwrap();
    enqueue!(clEnqueueWriteBufferRect(queue, written.raw(), 0, b, a, size, other_row, other_slice, row, slice, given))
        .unwrap();
    enqueue!(clEnqueueReadBufferRect(queue, from, 1, a, b, size, row, slice, other_row, other_slice, to)).unwrap();
    assert!(host == expected && s.read::<u8>(&copied) == expected && s.read::<u8>(&written) == expected);
}

#[test]
fn interleaved_rectangles_of_one_buffer_do_not_overlap() {
    let s = Session::new();
    let buffer = s.buffer(&[1u8, 2, 0, 0, 3, 4, 0, 0]);
    let copy = |to: usize| {
        let (queue, raw, [from, to, size]) = (s.queue.raw(), buffer.raw(), [[0; 3], [to, 0, 0], [2, 2, 1]]);
        code(enqueue!(clEnqueueCopyBufferRect(queue, raw, raw, from.as_ptr(), to.as_ptr(), size.as_ptr(), 4, 0, 4, 0)))
    };
    assert_eq!((copy(1), copy(2)), (CL_MEM_COPY_OVERLAP, CL_SUCCESS));
    assert_eq!(s.read::<u8>(&buffer), [1, 2, 1, 2, 3, 4, 3, 4]);
}

#[test]
fn sub_buffers_are_views_that_keep_their_parent() {
    let s = Session::new();
    let align = s.device_info::<u32>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) as usize / 8;
    let parent = s.buffer(&vec![1i32; align]);
    assert_eq!(code(sub_buffer(&parent, 0, 4, 4)), CL_MISALIGNED_SUB_BUFFER_OFFSET);
    assert_eq!(code(sub_buffer(&parent, 0, align, 4 * align)), CL_INVALID_VALUE);
    let part = sub_buffer(&parent, 0, align, 8).unwrap();
    assert_eq!(code(sub_buffer(&part, 0, 0, 4)), CL_INVALID_MEM_OBJECT);
    assert_eq!(info!(clGetMemObjectInfo(part.raw(), CL_MEM_OFFSET)), Ok(align));
    s.launch(&s.kernel(ADD, ""), &[2], None, &[&part, &5]).unwrap();
    assert_eq!(s.read::<i32>(&parent)[align / 4 - 1..][..4], [1, 6, 6, 1]);
    drop(parent);
    assert_eq!(s.read::<i32>(&part), [6, 6]);
}

#[test]
fn a_misaligned_host_pointer_is_used_and_mapped_in_place() {
    let s = Session::new();
    let mut host = vec![2i32; 1002];
    let start = place(&mut host[1..]);
    let buffer = make!(Mem, clCreateBuffer(s.context.raw(), CL_MEM_USE_HOST_PTR, 4000, start)).unwrap();
    s.launch(&s.kernel(ADD, ""), &[1000], None, &[&buffer, &3]).unwrap();
    let mapped = map(&s, &buffer, CL_MAP_READ, 0, 4000).unwrap();
    assert_eq!(mapped, start);
    assert_eq!(host, [&[2][..], &[5; 1000], &[2]].concat());
    assert_eq!(info!(clGetMemObjectInfo(buffer.raw(), CL_MEM_MAP_COUNT)), Ok(1u32));
    enqueue!(clEnqueueUnmapMemObject(s.queue.raw(), buffer.raw(), mapped)).unwrap().wait().unwrap();
    assert_eq!(code(enqueue!(clEnqueueUnmapMemObject(s.queue.raw(), buffer.raw(), mapped))), CL_INVALID_VALUE);
}

#[test]
fn host_access_flags_are_enforced_and_inherited() {
    let s = Session::new();
    let cases = [
        (CL_MEM_HOST_READ_ONLY, true, false),
        (CL_MEM_HOST_WRITE_ONLY, false, true),
        (CL_MEM_HOST_NO_ACCESS, false, false),
    ];
    for (flags, reads, writes) in cases {
        let whole = make!(Mem, clCreateBuffer(s.context.raw(), flags, 64, null_mut())).unwrap();
        for buffer in [&sub_buffer(&whole, 0, 0, 8).unwrap(), &whole] {
            let (queue, host) = (s.queue.raw(), &mut 0u64);
            let expect = |is_allowed| if is_allowed { CL_SUCCESS } else { CL_INVALID_OPERATION };
            assert_eq!(code(enqueue!(clEnqueueReadBuffer(queue, buffer.raw(), 1, 0, 8, place(host)))), expect(reads));
            assert_eq!(code(enqueue!(clEnqueueWriteBuffer(queue, buffer.raw(), 1, 0, 8, place(host)))), expect(writes));
            assert_eq!(code(map(&s, buffer, CL_MAP_READ | CL_MAP_WRITE, 0, 8)), CL_INVALID_OPERATION);
        }
    }
}

#[test]
fn migration_keeps_the_contents() {
    let s = Session::new();
    let buffer = s.buffer(&[7i32; 9]);
    let migrate = |flags| code(enqueue!(clEnqueueMigrateMemObjects(s.queue.raw(), 1, &buffer.raw(), flags)));
    assert_eq!([migrate(CL_MIGRATE_MEM_OBJECT_HOST), migrate(0), migrate(64)], [0, 0, CL_INVALID_VALUE]);
    assert_eq!(s.read::<i32>(&buffer), [7; 9]);
}

#[test]
fn destructors_run_last_first_after_the_commands() {
    extern "C" fn note<const NUMBER: i32>(_: cl_mem, calls: *mut c_void) {
        user_data::<Mutex<Vec<i32>>>(calls).lock().unwrap().push(NUMBER);
    }
    let (s, calls) = (Session::new(), Mutex::new(Vec::<i32>::new()));
    let (buffer, gate) = (s.buffer(&[0i32]), s.user_event());
    ok!(clSetMemObjectDestructorCallback(buffer.raw(), Some(note::<1>), address(&calls)));
    ok!(clSetMemObjectDestructorCallback(buffer.raw(), Some(note::<2>), address(&calls)));
    enqueue!(clEnqueueFillBuffer(s.queue.raw(), buffer.raw(), address(&1), 4, 0, 4), after = [&gate]).unwrap();
    drop(buffer);
    assert!(calls.lock().unwrap().is_empty());
    gate.set(CL_COMPLETE);
    s.finish();
    eventually(|| *calls.lock().unwrap() == [2, 1]);
}
