use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::*;

use crate::add;

fn compute_units() -> u32 {
    Session::new().device_info(CL_DEVICE_MAX_COMPUTE_UNITS)
}

#[test]
fn compute_units_follow_the_affinity_unless_they_are_set() {
    in_subprocess(&[], || {
        // SAFETY: the set is plain data, and is as large as it is said to be.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
        }
        assert_eq!(compute_units(), 1);
        add(1);
    });
    in_subprocess(&[("CRANECL_THREADS", "37")], || {
        assert_eq!(compute_units(), 37);
        add(1);
    });
}

#[test]
fn nothing_is_printed_unless_the_log_is_on() {
    for (setting, is_on) in [("", false), ("1", true)] {
        let fail = || assert!(Session::new().build("#error \x1b[2J", "").is_err());
        if let Some(printed) = in_subprocess(&[("CRANECL_LOG", setting), ("CRANECL_THREADS", "many")], fail) {
            assert_eq!(printed.contains("cranecl: CRANECL_THREADS is ignored"), is_on, "{printed}");
            assert_eq!(printed.contains("cranecl: clBuildProgram failed"), is_on, "{printed}");
            assert!(!printed.contains('\x1b'));
        }
    }
}

#[test]
fn the_trace_is_json_in_which_any_text_stays_text() {
    const OPTIONS: &str = r#"-DTEXT="}],\n</a>é""#;
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/a trace.json");
    let run = || {
        let s = Session::new();
        let kernel =
            s.build("kernel void traced(global int *v) { *v = 1; }", OPTIONS).unwrap().kernel("traced").unwrap();
        s.launch(&kernel, &[1], None, &[&s.buffer(&[0i32])]).unwrap().wait().unwrap();
    };
    for _run in 0..2 {
        in_subprocess(&[("CRANECL_TRACE", path)], run);
    }
    let events: Vec<serde_json::Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let count = |category: &str, name: &str| {
        let fits =
            |event: &&serde_json::Value| event["cat"] == category && event["name"].as_str().unwrap().ends_with(name);
        events.iter().filter(fits).filter(|event| event["dur"].as_f64() > Some(0.0)).count()
    };
    assert_eq!([count("build", OPTIONS), count("command", "traced"), count("command", "copy 4 bytes")], [1; 3]);
    assert!(events.iter().any(|event| event["name"] == "thread_name"));
}

#[test]
fn a_running_program_gets_optimisation_reports() {
    if let Some(printed) = in_subprocess(&[("CRANECL_REPORT", "1")], || add(1)) {
        assert!(printed.contains("kernel `k`, variant 1") && printed.contains("store, contiguous"), "{printed}");
    }
}
