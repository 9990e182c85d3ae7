use crate::prelude::*;

fn partition(device: cl_device_id, properties: &[isize]) -> Result<Vec<cl_device_id>, Error> {
    let mut count = 0;
    check(call!(clCreateSubDevices(device, properties.as_ptr(), 0, null_mut(), &mut count)))?;
    let mut parts = vec![null_mut(); count as usize];
    check(call!(clCreateSubDevices(device, properties.as_ptr(), count, parts.as_mut_ptr(), null_mut()))).map(|()| parts)
}

#[test]
fn sub_devices_share_a_context_a_program_and_a_buffer() {
    let root = Session::new();
    let units = root.device_info::<u32>(CL_DEVICE_MAX_COMPUTE_UNITS) as isize;
    if units < 2 {
        return;
    }
    assert_eq!(
        code(partition(root.device, &[CL_DEVICE_PARTITION_BY_COUNTS, units, 1, 0, 0])),
        CL_INVALID_DEVICE_PARTITION_COUNT
    );
    for properties in
        [&[CL_DEVICE_PARTITION_EQUALLY, units / 2, 0][..], &[CL_DEVICE_PARTITION_BY_COUNTS, units / 2, units / 2, 0, 0]]
    {
        let parts = partition(root.device, properties).unwrap();
        let context = make!(Context, clCreateContext(null(), 2, parts.as_ptr(), None, null_mut())).unwrap();
        let [first, second] =
            [0, 1].map(|index| make!(Queue, clCreateCommandQueue(context.raw(), parts[index], 0)).unwrap());
        let s = Session { platform: root.platform, device: parts[0], queue: first, context };
        assert_eq!(s.device_info::<u32>(CL_DEVICE_MAX_COMPUTE_UNITS) as isize, units / 2);
        assert_eq!(s.device_info::<*mut c_void>(CL_DEVICE_PARENT_DEVICE), root.device);

        let (kernel, buffer) = (s.kernel(STEP, ""), s.buffer(&[0i32; 1000]));
        let earlier = s.launch(&kernel, &[1000], None, &[&buffer, &1]).unwrap();
        ok!(clFlush(s.queue.raw()));
        kernel.set_arguments(&[&buffer, &2]).unwrap();
        second.launch(&kernel, None, &[1000], None, &[&earlier]).unwrap().wait().unwrap();
        assert_eq!(s.read::<i32>(&buffer), [12; 1000]);
        drop((earlier, kernel, buffer, second, s));
        parts.into_iter().for_each(|part| ok!(clReleaseDevice(part)));
    }
}

#[test]
fn a_sub_device_runs_what_was_built_for_its_parent() {
    let root = Session::new();
    let Ok(parts) = partition(root.device, &[CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0]) else { return };
    let context =
        make!(Context, clCreateContext(null(), 2, [root.device, parts[0]].as_ptr(), None, null_mut())).unwrap();
    let queue = make!(Queue, clCreateCommandQueue(context.raw(), parts[0], 0)).unwrap();
    let s = Session { platform: root.platform, device: parts[0], queue, context };
    let (program, buffer) = (s.source(ADD), s.buffer(&[1i32]));
    ok!(clBuildProgram(program.raw(), 1, &root.device, null(), None, null_mut()));
    s.launch(&program.kernel("k").unwrap(), &[1], None, &[&buffer, &2]).unwrap();
    assert_eq!(s.read::<i32>(&buffer), [3]);
    drop((program, buffer, s));
    ok!(clReleaseDevice(parts[0]));
}
