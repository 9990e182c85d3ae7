//! `cl_khr_kernel_clock`.

use cranecl_cts_subset::{Session, at_each_isa};

#[test]
fn each_clock_advances_over_some_work() {
    at_each_isa(|| {
        let session = Session::new();
        for scope in ["device", "work_group", "sub_group"] {
            if !session.has_feature(&format!("__opencl_c_kernel_clock_scope_{scope}")) {
                continue;
            }
            let source = format!(
                "kernel void k(global ulong4 *times, volatile global int *work) {{
                    ulong before = clock_read_{scope}();
                    for (int i = 0; i < 10000; i++) work[get_global_id(0)] += i;
                    uint2 halves = clock_read_hilo_{scope}();
                    times[get_global_id(0)] = (ulong4)(before, upsample(halves.y, halves.x), clock_read_{scope}(), 0);
                }}"
            );
            let (times, work) = (session.buffer(&[[0u64; 4]; 40]), session.buffer(&[0i32; 40]));
            session.launch(&session.kernel(source, "-cl-std=CL3.0"), &[40], None, &[&times, &work]).unwrap();
            for [before, after, last, _] in session.read::<[u64; 4]>(&times) {
                assert!(before < after && after <= last, "{scope}: {before}, {after}, {last}");
            }
        }
    });
}
