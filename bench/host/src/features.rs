//! Programs that use the optional features. Each checks its result, and passes over a driver that lacks its feature.

use std::ptr::{null, null_mut};

use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::*;

use crate::measure;

pub fn enqueue(s: &Session) {
    if !s.has_feature("__opencl_c_device_enqueue") {
        return;
    }
    let _queue = s.queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT);
    quicksort(s);
    mandelbrot(s);
}

fn mandelbrot(s: &Session) {
    const SIDE: usize = 1024;
    let program = s.build(include_str!("mandelbrot.cl"), "-cl-std=CL3.0").expect("a program");
    let [adaptive, every_pixel] = ["k", "every_pixel"].map(|name| program.kernel(name).expect("a kernel"));
    let [image, exact] = [(); 2].map(|()| s.buffer(&vec![-1i32; SIDE * SIDE]));
    measure(s, "adaptive Mandelbrot, 1,024 wide", || {
        s.launch(&adaptive, &[4 * 16, 4], Some(&[16, 1]), &[&image]).expect("a launch");
    });
    s.launch(&every_pixel, &[SIDE, SIDE], None, &[&exact]).expect("a launch");
    // A filament may pass between two pixels of a border.
    let differing = s.read::<i32>(&image).into_iter().zip(s.read::<i32>(&exact)).filter(|(a, b)| a != b).count();
    assert!(differing < SIDE * SIDE / 1000, "{differing} pixels are wrong");
}

fn quicksort(s: &Session) {
    const KEYS: usize = 100_000;
    let mut keys: Vec<u32> =
        (0..KEYS as u32).map(|n| n.wrapping_mul(n).wrapping_mul(2_654_435_761).rotate_left(9)).collect();
    let (kernel, scratch, sorted) =
        (s.kernel(include_str!("quicksort.cl"), "-cl-std=CL3.0"), s.buffer(&keys), s.buffer(&keys));
    measure(s, "quicksort, 100,000 keys", || {
        s.write(&scratch, &keys);
        s.launch(&kernel, &[1], None, &[&scratch, &sorted, &(KEYS as i32)]).expect("a launch");
    });
    keys.sort();
    assert!(s.read::<u32>(&sorted) == keys, "the keys are not sorted");
}

pub fn pipes(s: &Session) {
    const PACKETS: usize = 1 << 18;
    const SOURCE: &str = "
        kernel void produce(write_only pipe uint to) {
            uint value = get_global_id(0);
            write_pipe(to, &value);
        }
        kernel void consume(read_only pipe uint from, global uint *out) {
            uint value;
            if (read_pipe(from, &value) == 0) out[get_global_id(0)] = 3 * value;
        }";
    if !s.has_feature("__opencl_c_pipes") {
        return;
    }
    let program = s.build(SOURCE, "-cl-std=CL3.0").expect("a program");
    let [produce, consume] = ["produce", "consume"].map(|name| program.kernel(name).expect("a kernel"));
    let pipe = make!(Mem, clCreatePipe(s.context.raw(), 0, 4, PACKETS as u32, null())).expect("a pipe");
    let out = s.buffer(&vec![0u32; PACKETS]);
    measure(s, "pipe, 262,144 packets", || {
        s.launch(&produce, &[PACKETS], None, &[&pipe]).expect("a launch");
        s.launch(&consume, &[PACKETS], None, &[&pipe, &out]).expect("a launch");
    });
    let mut values = s.read::<u32>(&out);
    values.sort();
    assert!(values.into_iter().eq((0..3 * PACKETS as u32).step_by(3)), "packets are lost");
}

pub fn replay(s: &Session) {
    const LAUNCHES: u32 = 100;
    if !s.has_extension("cl_khr_command_buffer") {
        return;
    }
    let kernel = s.kernel("kernel void k(global uint *v, uint n) { v[get_global_id(0)] += n; }", "");
    let (values, queue, mut rounds) = (s.buffer(&[0u32; 256]), s.queue.raw(), 0);
    let each_launch = |launch: &dyn Fn()| {
        for number in 1..=LAUNCHES {
            kernel.set_arguments(&[&values, &number]).expect("arguments");
            launch();
        }
    };
    measure(s, "100 launches, enqueued anew", || {
        each_launch(&|| {
            ok!(clEnqueueNDRangeKernel(queue, kernel.raw(), 1, null(), &256, null(), 0, null(), null_mut()))
        });
        rounds += 1;
    });
    let buffer = create(|code| call!(s => clCreateCommandBufferKHR_fn(1, &queue, null(), code))).expect("a buffer");
    each_launch(&|| {
        let (kernel, no_sizes) = (kernel.raw(), null());
        ok!(s => clCommandNDRangeKernelKHR_fn(
            buffer, null_mut(), null(), kernel, 1, no_sizes, &256, no_sizes, 0, null(), null_mut(), null_mut()
        ));
    });
    ok!(s => clFinalizeCommandBufferKHR_fn(buffer));
    measure(s, "100 launches, replayed", || {
        ok!(s => clEnqueueCommandBufferKHR_fn(0, null_mut(), buffer, 0, null(), null_mut()));
        rounds += 1;
    });
    assert_eq!(s.read::<u32>(&values), [rounds * LAUNCHES * (LAUNCHES + 1) / 2; 256]);
}
