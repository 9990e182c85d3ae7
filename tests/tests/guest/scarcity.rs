//! The process runs out of memory, or may not map code.

use std::ptr::null_mut;

use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::*;

use crate::process::{in_fork, intercept, limit, memory, with_room};
use crate::{ADD, add, try_add};

#[test]
fn without_room_for_buffers_threads_or_code_calls_fail_or_make_do() {
    in_subprocess(&[], || {
        let s = Session::new();
        let (kernel, small) = (s.kernel(ADD, ""), s.buffer(&[0i32]));
        let large = make!(Mem, clCreateBuffer(s.context.raw(), 0, 8 << 20, null_mut())).unwrap();
        let _limit_as_reported: u64 = s.device_info(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        limit(libc::RLIMIT_AS, memory("VmSize") + (4 << 20));
        let refused = make!(Mem, clCreateBuffer(s.context.raw(), 0, 256 << 20, null_mut()));
        let filled = enqueue!(clEnqueueFillBuffer(s.queue.raw(), large.raw(), address(&7), 4, 0, 8 << 20));
        let filled = filled.and_then(|event| event.wait());
        let launched = s.launch(&kernel, &[1], None, &[&small, &1]).and_then(|event| event.wait());
        limit(libc::RLIMIT_AS, libc::RLIM_INFINITY);
        assert_eq!((code(refused), code(filled)), (CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_SUCCESS));
        assert!(s.read::<i32>(&large).iter().all(|&value| value == 7));
        s.launch(&kernel, &[1], None, &[&small, &1]).unwrap();
        assert_eq!(s.read::<i32>(&small), [1 + i32::from(launched.is_ok())]);
    });
}

#[test]
fn when_memory_runs_out_calls_fail_until_some_is_freed() {
    in_subprocess(&[], || {
        let s = Session::new();
        let (kernel, buffer) = (s.kernel(ADD, ""), s.buffer(&[0i32]));
        s.launch(&kernel, &[1], None, &[&buffer, &0]).unwrap().wait().unwrap();
        let gate = s.user_event();
        let launched = with_room(0, || {
            // The test's own allocations have no reserve behind them, so it makes none.
            let launch = || check(call!(clEnqueueTask(s.queue.raw(), kernel.raw(), 1, &gate.raw(), null_mut())));
            kernel.set_arguments(&[&buffer, &1]).unwrap();
            let (count, error) = (0..).find_map(|count| Some((count, launch().err()?.code))).unwrap();
            assert_eq!(error, CL_OUT_OF_HOST_MEMORY);
            assert_eq!(code(make!(Event, clCreateUserEvent(s.context.raw()))), CL_OUT_OF_HOST_MEMORY);
            gate.set(CL_COMPLETE);
            s.finish();
            count
        });
        assert_eq!(s.read::<i32>(&buffer), [launched]);
        add(1);
    });
}

#[test]
fn the_driver_can_be_called_when_malloc_has_nothing_left() {
    in_subprocess(&[], || {
        let s = Session::new();
        let (kernel, buffer, program) = (s.kernel(ADD, ""), s.buffer(&[0i32]), s.source(ADD));
        kernel.set_arguments(&[&buffer, &1]).unwrap();
        let calls = || {
            let built = call!(clBuildProgram(program.raw(), 0, null_mut(), null_mut(), None, null_mut()));
            [
                built,
                call!(clEnqueueTask(s.queue.raw(), kernel.raw(), 0, null_mut(), null_mut())),
                call!(clFinish(s.queue.raw())),
            ]
        };
        assert_eq!(calls(), [CL_SUCCESS; 3]);
        let codes = with_room(0, || {
            for size in [1 << 20, 4096].into_iter().chain((1..=64).rev().map(|size| 16 * size)) {
                // SAFETY: the blocks are never used.
                while !std::hint::black_box(unsafe { libc::malloc(size) }).is_null() {}
            }
            calls()
        });
        assert_eq!(codes, [CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_HOST_MEMORY, CL_SUCCESS]);
        assert_eq!(calls(), [CL_SUCCESS; 3]);
    });
}

/// Has memory run out at one point of a large build after another, in steps of that size.
fn build_with_ever_more_room(statements: i32, mebibytes: usize) {
    for isa in ["sse2", "avx512"] {
        // Otherwise this thread's arena would have room in hand.
        in_subprocess(&[("CRANECL_ISA", isa), ("CRANECL_CACHE_MIB", "0"), ("MALLOC_ARENA_MAX", "1")], || {
            let body: String = (1..=statements).map(|n| format!("if (v[1] < {n}) v[x & 1] += {n};\n")).collect();
            let source = format!("kernel void k(global int *v) {{ int x = v[2]; {body} }}");
            let s = Session::new();
            let (program, buffer) = (s.source(source), s.buffer(&[0i32; 3]));
            try_add(&s, 1).unwrap();
            let run = || {
                check(call!(clBuildProgram(program.raw(), 0, null_mut(), null_mut(), None, null_mut())))?;
                s.launch(&program.kernel("k")?, &[1], None, &[&buffer])?.wait()
            };
            let mut rooms = (0..).step_by(mebibytes << 20);
            let enough = rooms.find(|&room| {
                let mut outcome = std::io::pipe().unwrap();
                let survives = in_fork(|| {
                    let code = with_room(room, || code(run()));
                    assert!([CL_SUCCESS, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES].contains(&code), "{code}");
                    assert!(code != CL_SUCCESS || s.read::<i32>(&buffer)[0] == (1..=statements).sum::<i32>());
                    try_add(&s, 1).unwrap();
                    std::io::Write::write_all(&mut outcome.1, &[u8::from(code == CL_SUCCESS)]).unwrap();
                });
                assert!(survives, "with {} MiB to spare", room >> 20);
                std::io::Read::bytes(std::io::BufReader::new(outcome.0)).next().unwrap().unwrap() == 1
            });
            println!("{isa}: {} MiB are enough", enough.unwrap() >> 20);
            assert!(enough > Some(2 * (mebibytes << 20) as u64));
        })
        .inspect(|printed| print!("{printed}"));
    }
}

#[test]
fn a_build_fails_cleanly_wherever_memory_runs_out() {
    build_with_ever_more_room(4000, 6);
}

#[test]
#[ignore = "takes a minute"]
fn a_huge_build_fails_cleanly_wherever_memory_runs_out() {
    build_with_ever_more_room(50_000, 50);
}

#[test]
fn where_code_cannot_be_mapped_a_launch_fails_and_can_be_tried_again() {
    let s = Session::new();
    let (kernel, buffer) = (s.kernel(ADD, ""), s.buffer(&[0i32]));
    let launch = || code(s.launch(&kernel, &[1], None, &[&buffer, &1]));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let executable = (libc::PROT_READ | libc::PROT_EXEC) as u32;
            intercept(libc::SYS_mprotect, executable, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32);
            assert_eq!(launch(), CL_OUT_OF_RESOURCES);
        });
    });
    assert_eq!((launch(), s.read::<i32>(&buffer)), (CL_SUCCESS, vec![1]));
}
