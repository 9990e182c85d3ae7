//! Checked mode, as an application sees it.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::*;

/// Comes before each body, on the first line.
const HEAD: &str = "typedef struct { int first, second; } Pair; constant int primes[] = {2, 3, 5, 7}; global int counters[3]; \
    int fetch(global const int *p, int i) { return p[i]; } \
    kernel void k(global int *out, global const int *in, constant int *table, local int *scratch, global int *nothing, int n) { \
    int i = get_global_id(0), lid = get_local_id(0);";

static TOLD: Mutex<String> = Mutex::new(String::new());

unsafe extern "C" fn listen(message: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
    // SAFETY: the driver passes a C string.
    TOLD.lock().unwrap().push_str(&unsafe { CStr::from_ptr(message) }.to_string_lossy());
}

fn listening_session() -> Session {
    let plain = Session::new();
    // SAFETY: the device is live, and the objects are fresh.
    unsafe {
        let context =
            create(|code| cl!(clCreateContext(null(), 1, &plain.device, Some(listen), null_mut(), code))).unwrap();
        let queue = create(|code| cl!(clCreateCommandQueue(context, plain.device, 0, code))).unwrap();
        Session { queue: Queue::from_raw(queue), context: Context::from_raw(context), ..plain }
    }
}

/// Runs a body that starts on that line, and gives what the callback was told. Memory that is not the kernel's must
/// stay as it is.
fn run(session: &Session, line: usize, body: &str) -> String {
    #[repr(align(128))]
    struct Memory([i32; 512]);
    let start = || Memory(std::array::from_fn(|i| i as i32 % 128));
    let mut memory = start();
    let base = memory.0.as_mut_ptr();
    let buffer = |flags, first: usize, count: usize| {
        let (context, flags) = (session.context.raw(), flags | CL_MEM_USE_HOST_PTR);
        // SAFETY: the range is within the memory, which outlives the launch.
        unsafe {
            Mem::from_raw(
                create(|code| cl!(clCreateBuffer(context, flags, 4 * count, base.add(first).cast(), code))).unwrap(),
            )
        }
    };
    let (out, input, table) = (buffer(0, 128, 128), buffer(CL_MEM_READ_ONLY, 0, 128), buffer(0, 384, 16));
    let kernel = session.kernel(format!("{HEAD}{}{body}\n}}", "\n".repeat(line - 1)), "-cl-std=CL3.0");
    let arguments: [&dyn Argument; 6] = [&out, &input, &table, &Local(256), &0usize, &128];
    let event = session.launch(&kernel, &[128], Some(&[64]), &arguments).unwrap();
    session.finish();
    let report = std::mem::take(&mut *TOLD.lock().unwrap());
    assert_eq!(event.status(), if report.is_empty() { CL_COMPLETE } else { CL_OUT_OF_RESOURCES }, "{body}");
    assert!(memory.0[..128] == start().0[..128] && memory.0[256..] == start().0[256..], "{body}");
    report
}

/// Checks each paragraph but the first, given its first line's number, at each level and with arbitrary code.
fn for_each_body(text: &str, check: impl Fn(usize, &str, String)) {
    for (isa, tier) in [("scalar", ""), ("sse2", ""), ("avx2", "full"), ("avx512", ""), ("avx512", "random")] {
        in_subprocess(&[("CRANECL_CHECK", "1"), ("CRANECL_ISA", isa), ("CRANECL_TIER", tier)], || {
            let (session, mut line) = (listening_session(), 1);
            for body in text.split("\n\n") {
                if line > 1 {
                    check(line, body, run(&session, line, body));
                }
                line += body.lines().count() + 1;
            }
        });
    }
}

#[test]
fn faults_are_reported_at_their_lines() {
    for_each_body(include_str!("faulty.cl"), |first, body, report| {
        let (index, line) = body.lines().enumerate().find(|(_, line)| line.contains(" // ")).unwrap();
        let place = format!("<source>:{}:", first + index);
        // The report quotes the line, comment and all.
        let own_words: String = report.lines().filter(|line| !line.contains(" | ")).collect();
        for phrase in line.split_once(" // ").unwrap().1.split("; ").chain([&*place, "in kernel `k`"]) {
            assert!(own_words.contains(phrase), "{body}\nhas no {phrase:?} in\n{report}");
        }
    });
}

#[test]
fn sound_kernels_are_not_reported() {
    for_each_body(include_str!("sound.cl"), |_, body, report| assert!(report.is_empty(), "{body}\n{report}"));
}

#[test]
fn the_report_goes_to_standard_error_and_the_queue_goes_on() {
    let printed = in_subprocess(&[("CRANECL_CHECK", "1")], || {
        let session = listening_session();
        assert!(!run(&session, 2, "out[n] = 1; /* \x1b[2J */").is_empty());
        assert!(run(&session, 2, "out[i] = 1;").is_empty());
    });
    let Some(printed) = printed else { return };
    assert!(
        printed.contains("error: out-of-bounds write in kernel `k`") && printed.contains("2 | out[n] = 1;"),
        "{printed}"
    );
    assert!(!printed.contains('\x1b'));
}

#[test]
fn a_racing_access_is_left_out_and_unwritten_memory_is_zero() {
    in_subprocess(&[("CRANECL_CHECK", "1")], || {
        let session = Session::new();
        let run = |body: &str| {
            let source =
                format!("kernel void k(global int *out, local int *cell) {{ int i = get_local_id(0); {body} }}");
            let out = session.buffer(&[9, 9]);
            let event = session.launch(&session.kernel(source, ""), &[2], Some(&[2]), &[&out, &Local(8)]).unwrap();
            assert!(event.wait().is_err(), "{body}");
            session.read::<i32>(&out)
        };
        let start = "cell[i] = 5; barrier(CLK_LOCAL_MEM_FENCE);";
        let kept = run(&format!("{start} out[i] = cell[1 - i]; cell[i] = 7; barrier(1); out[i] += 10 * cell[i];"));
        assert!(kept.contains(&55), "{kept:?}");
        assert_eq!(run("out[i] = cell[i] + 1;"), [1, 1]);
    });
}

#[test]
fn shared_virtual_memory_has_bounds() {
    in_subprocess(&[("CRANECL_CHECK", "1")], || {
        let session = listening_session();
        // SAFETY: the context is live.
        let allocate = |size| unsafe { cl!(clSVMAlloc(session.context.raw(), CL_MEM_READ_WRITE, size, 0)) };
        let (numbers, pointers) = (allocate(400).cast::<i32>(), allocate(16).cast::<*mut i32>());
        let mut of_the_host = [0; 200];
        // SAFETY: the allocation has room for both.
        unsafe { pointers.cast::<[*mut i32; 2]>().write([numbers, of_the_host.as_mut_ptr()]) };
        let run = |body: &str| {
            let source = format!("kernel void k(global int *middle, global int *global *pointers) {{ {body} }}");
            let kernel = session.kernel(source, "-cl-std=CL3.0");
            ok!(clSetKernelArgSVMPointer(kernel.raw(), 0, numbers.wrapping_add(60).cast()));
            ok!(clSetKernelArgSVMPointer(kernel.raw(), 1, pointers.cast()));
            session.launch(&kernel, &[1], None, &[]).unwrap();
            session.finish();
            std::mem::take(&mut *TOLD.lock().unwrap())
        };
        assert_eq!(run("middle[-60] = middle[39] = pointers[0][99] = pointers[1][199] = 1;"), "");
        assert_eq!(of_the_host[199], 1);
        for (body, phrase) in [
            ("middle[40] = 1;", "offset 160 of global argument `middle`, which has 160 bytes, and 240 before them"),
            ("middle[-61] = 1;", "offset -244 of global argument `middle`"),
            ("pointers[0][100] = 1;", "offset 400 of a pointer that is 400 bytes from its allocation's end"),
            ("*pointers[2] = 1;", "offset 16 of global argument `pointers`"),
        ] {
            let report = run(body);
            assert!(report.contains("out-of-bounds") && report.contains(phrase), "{body}\n{report}");
        }
    });
}

#[test]
fn a_program_from_its_binary_is_reported_at_the_same_place() {
    let version = |session: &Session| session.device_text(CL_DRIVER_VERSION);
    let printed = in_subprocess(&[("CRANECL_CHECK", "1")], || {
        let session = listening_session();
        let source = "#define TWICE(x) ((x) + (x))\n// A comment.\nkernel void k(global int *out) {\n\
            #pragma unroll\nfor (int i = 0; i < 1; i++) out[i] = TWICE(\n- -i);\n#line 70 \"a \\\"b\\\".cl\"\n\
            out[0]++;  /* far */ out[9] = 1;\n}";
        let mut program = session.build(source, "").unwrap();
        for _ in 0..3 {
            session.launch(&program.kernel("k").unwrap(), &[1], None, &[&session.buffer(&[0])]).unwrap();
            session.finish();
            let report = std::mem::take(&mut *TOLD.lock().unwrap());
            assert!(report.contains("a \"b\".cl:70:29") && report.contains("out[9] = 1;"), "{report}");
            program = session.build_program(session.load(&program.binary()).unwrap(), "").unwrap();
        }
        println!("version {}", version(&session));
    });
    // So that an application does not reuse a binary from a run without checks.
    let Some(printed) = printed else { return };
    assert!(printed.contains("version ") && !printed.contains(&format!("version {}\n", version(&Session::new()))));
}
