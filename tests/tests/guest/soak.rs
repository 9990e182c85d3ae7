use std::ptr::null_mut;

use cranecl_cts_subset::*;

use crate::process::memory;

/// Each round has a build, 10 buffers and 100 launches.
fn soak(rounds: i32) {
    let (s, mut early) = (Session::new(), 0);
    for round in 1..=rounds {
        let source = format!(
            "constant int t[] = {{{round}, 1}}; kernel void k(global int *v, int n) {{ v[get_global_id(0)] += t[n & 1]; }}"
        );
        let kernel = s.kernel(source, "");
        for size in 0..10 {
            let items = 4 << size;
            let buffer = make!(Mem, clCreateBuffer(s.context.raw(), 0, 4 * items, null_mut())).unwrap();
            s.write(&buffer, &vec![0i32; items]);
            (0..10).for_each(|step| drop(s.launch(&kernel, &[items], None, &[&buffer, &step]).unwrap()));
            assert_eq!(s.read::<i32>(&buffer)[items - 1], 5 * (round + 1));
        }
        if round == rounds / 10 {
            early = memory("VmRSS");
        }
    }
    let late = memory("VmRSS");
    println!("resident KiB: {} after a tenth, {} at the end", early >> 10, late >> 10);
    assert!(late * 10 <= early * 11);
}

#[test]
fn memory_does_not_grow() {
    in_subprocess(&[], || soak(500));
}

#[test]
#[ignore = "takes minutes"]
fn memory_does_not_grow_in_ten_million_launches() {
    in_subprocess(&[], || soak(100_000)).inspect(|printed| print!("{printed}"));
}

#[test]
fn large_buffers_go_back_to_the_system() {
    in_subprocess(&[], || {
        let (s, before) = (Session::new(), memory("VmRSS"));
        for mebibytes in [64, 64, 100, 64] {
            let buffer = make!(Mem, clCreateBuffer(s.context.raw(), 0, mebibytes << 20, null_mut())).unwrap();
            let filled = enqueue!(clEnqueueFillBuffer(s.queue.raw(), buffer.raw(), address(&1), 4, 0, mebibytes << 20));
            filled.unwrap().wait().unwrap();
        }
        assert!((before + (90 << 20)..before + (120 << 20)).contains(&memory("VmHWM")));
        let is_back = |_: u32| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            memory("VmRSS") < before + (20 << 20)
        };
        assert!((0..600).any(is_back));
    });
}
