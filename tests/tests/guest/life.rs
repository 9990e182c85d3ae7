use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::*;

use crate::process::in_fork;
use crate::{ADD, add, try_add};

/// Waits for the host to change a word.
const SPIN: &str = "kernel void k(volatile global int *v) { while (*v == 0); }";

#[test]
fn a_child_forked_at_any_moment_can_use_the_driver() {
    in_subprocess(&[], || {
        add(0);
        let is_over = AtomicBool::new(false);
        let survivors = std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| (0..).take_while(|_| !is_over.load(SeqCst)).for_each(add));
            }
            let survivors = (0..20).filter(|&amount| in_fork(|| add(amount))).count();
            is_over.store(true, SeqCst);
            survivors
        });
        assert_eq!(survivors, 20);
    });
}

#[test]
fn a_command_in_flight_fails_in_the_child_and_ends_in_the_parent() {
    in_subprocess(&[], || {
        let (s, word) = (Session::new(), std::sync::atomic::AtomicI32::new(0));
        let buffer = make!(Mem, clCreateBuffer(s.context.raw(), CL_MEM_USE_HOST_PTR, 4, address(&word))).unwrap();
        let event = s.launch(&s.kernel(SPIN, ""), &[1], None, &[&buffer]).unwrap();
        ok!(clFlush(s.queue.raw()));
        assert!(in_fork(|| assert!(event.wait().is_err() && try_add(&s, 1).is_ok())));
        word.store(1, SeqCst);
        event.wait().unwrap();
    });
}

#[test]
fn the_process_can_exit_with_work_in_flight() {
    in_subprocess(&[], || {
        let s = Session::new();
        let buffer = s.buffer(&[0i32]);
        let event = s.launch(&s.kernel(SPIN, ""), &[64], Some(&[1]), &[&buffer]).unwrap();
        while event.status() > CL_RUNNING {}
        assert_eq!(event.status(), CL_RUNNING);
    });
}

#[test]
fn static_constructors_and_destructors_can_use_the_driver() {
    #[used]
    #[unsafe(link_section = ".init_array")]
    static CONSTRUCTOR: extern "C" fn() = construct;
    extern "C" fn construct() {
        if std::env::var_os("RUN_OUTSIDE_MAIN").is_some() {
            // SAFETY: it only registers a function.
            unsafe { libc::atexit(destruct) };
            add(1);
            println!("constructed");
        }
    }
    extern "C" fn destruct() {
        add(2);
        println!("destructed");
    }
    if let Some(printed) = in_subprocess(&[("RUN_OUTSIDE_MAIN", "1")], || ()) {
        assert!(printed.contains("constructed") && printed.contains("destructed"), "{printed}");
    }
}

#[test]
fn the_library_stays_after_dlclose() {
    in_subprocess(&[], || {
        // SAFETY: the type is that of the function, and the places are live.
        unsafe {
            let library = libloading::Library::new(library::driver()).unwrap();
            let list = library.get::<cl_icd::clGetPlatformIDs_t>("clGetPlatformIDs").unwrap().unwrap();
            library.close().unwrap();
            assert_eq!(list(1, &mut null_mut(), null_mut()), CL_SUCCESS);
        }
        add(1);
    });
}

#[test]
fn signals_stay_the_applications() {
    static ARRIVED: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count(_: c_int) {
        ARRIVED.fetch_add(1, SeqCst);
    }
    in_subprocess(&[], || {
        // SAFETY: the structures are plain data, and the handler only counts.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = count as *const () as usize;
            libc::sigaction(libc::SIGALRM, &action, null_mut());
            let mut handler = |signal| (libc::sigaction(signal, null(), &mut action), action.sa_sigaction);
            let before: Vec<_> = (1..32).map(&mut handler).collect();
            let period = libc::timeval { tv_sec: 0, tv_usec: 200 };
            libc::setitimer(libc::ITIMER_REAL, &libc::itimerval { it_interval: period, it_value: period }, null_mut());
            while ARRIVED.load(SeqCst) < 300 {
                add(1);
            }
            assert!((1..32).map(handler).eq(before));
        }
    });
}

#[test]
fn the_callers_rounding_mode_neither_matters_nor_changes() {
    unsafe extern "C" {
        safe fn fesetround(mode: c_int) -> c_int;
        safe fn fegetround() -> c_int;
    }
    const TOWARD_ZERO: c_int = if cfg!(target_arch = "x86_64") { 0xc00 } else { 0xc0_0000 };
    let s = Session::new();
    let buffer = s.buffer(&[3f32; 2]);
    assert_eq!(fesetround(TOWARD_ZERO), 0);
    let source = "kernel void k(global float *v) { v[0] = 1 / v[0]; v[1] = 1 / 3.0f; }";
    let kernel = s.kernel(source, "-cl-fp32-correctly-rounded-divide-sqrt");
    s.launch(&kernel, &[1], None, &[&buffer]).unwrap().wait().unwrap();
    let third = std::hint::black_box(1f32) / std::hint::black_box(3.0);
    assert_eq!((fegetround(), third.to_bits()), (TOWARD_ZERO, 0x3eaa_aaaa));
    fesetround(0);
    assert_eq!(s.read::<u32>(&buffer), [0x3eaa_aaab; 2]);
}

#[test]
fn an_idle_process_uses_no_cpu_and_has_no_writable_code() {
    in_subprocess(&[], || {
        let s = Session::new();
        let (kernel, buffer) = (s.kernel(ADD, ""), s.buffer(&vec![0i32; 1 << 20]));
        s.launch(&kernel, &[1 << 20], None, &[&buffer, &1]).unwrap().wait().unwrap();
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!maps.contains(" rwx"), "{maps}");
        let sleeps_after = |milliseconds| {
            std::thread::sleep(Duration::from_millis(milliseconds));
            // SAFETY: it only fills in the structure, which is plain data.
            let usage = unsafe {
                let mut usage: libc::rusage = std::mem::zeroed();
                libc::getrusage(libc::RUSAGE_SELF, &mut usage);
                usage
            };
            (usage.ru_nvcsw, usage.ru_utime.tv_sec * 1_000_000 + usage.ru_utime.tv_usec)
        };
        let (before, after) = (sleeps_after(500), sleeps_after(500));
        assert!(after.0 - before.0 < 20 && after.1 - before.1 < 20_000, "{before:?} {after:?}");
    });
}

#[test]
fn a_released_context_lives_on_through_its_queue() {
    let Session { queue, context, .. } = Session::new();
    drop(context);
    let context: cl_context = info!(clGetCommandQueueInfo(queue.raw(), CL_QUEUE_CONTEXT)).unwrap();
    ok!(clRetainContext(context));
    assert_eq!(info!(clGetContextInfo(context, CL_CONTEXT_NUM_DEVICES)), Ok(1u32));
    ok!(clReleaseContext(context));
    assert_eq!(call!(clReleaseContext(context)), CL_INVALID_CONTEXT);
}

#[test]
fn a_contexts_callback_hears_why_a_call_failed() {
    static HEARD: Mutex<String> = Mutex::new(String::new());
    extern "C" fn hear(message: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
        // SAFETY: the driver passes a C string.
        *HEARD.lock().unwrap() = unsafe { std::ffi::CStr::from_ptr(message) }.to_string_lossy().into_owned();
    }
    let context = make!(Context, clCreateContext(null(), 1, &Session::new().device, Some(hear), null_mut())).unwrap();
    assert!(make!(Mem, clCreateBuffer(context.raw(), 0, 0, null_mut())).is_err());
    assert!(HEARD.lock().unwrap().starts_with("clCreateBuffer failed with -61: the size is zero"));
}

#[test]
fn a_kernel_with_a_large_frame_runs_from_a_small_stack() {
    const ROWS: usize = 4000;
    in_subprocess(&[("CRANECL_THREADS", "1"), ("CRANECL_TIER", "full")], || {
        // Every row is read before any is written, so all are live at once.
        let reads: String = (0..ROWS).map(|row| format!("int r{row} = v[{row} * 64];")).collect();
        let writes: String = (0..ROWS).map(|row| format!("v[{row} * 64] = r{};", ROWS - 1 - row)).collect();
        let source = format!("kernel void k(global int *v) {{ v += get_global_id(0); {reads} {writes} }}");
        let reverse = move || {
            let (s, rows) = (Session::new(), (0..ROWS as i32).flat_map(|row| [row; 64]).collect::<Vec<_>>());
            let (kernel, buffer) = (s.kernel(&source, ""), s.buffer(&rows));
            s.launch(&kernel, &[64], None, &[&buffer]).unwrap().wait().unwrap();
            assert!(s.read::<i32>(&buffer).iter().eq(rows.iter().rev()));
        };
        std::thread::Builder::new().stack_size(128 << 10).spawn(reverse).unwrap().join().unwrap();
    });
}
