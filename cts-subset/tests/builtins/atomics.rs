//! Atomic functions under contention, in global and in local memory.

use cranecl_cts_subset::{Session, at_each_isa};

use crate::harness::*;

const ITEMS: u64 = 600;

/// Has each work-item `i` run a statement on `p`, and checks where that ends up. The local run has one group.
fn check_update(session: &Session, ty: Type, declared: &str, statement: &str, start: f64, end: f64) {
    for is_local in [false, true] {
        let source = format!(
            "{PRAGMAS}typedef {} T;
            kernel void k(global T *out) {{
                local T shared[2];
                if (get_local_id(0) == 0) shared[1] = out[1];
                barrier(CLK_LOCAL_MEM_FENCE);
                volatile {1} {declared} *p = (volatile {1} {declared} *)({2} + 1);
                T i = get_global_id(0);
                {statement};
                barrier(CLK_LOCAL_MEM_FENCE);
                if ({is_local} && get_local_id(0) == 0) out[1] = shared[1];
            }}",
            ty.name,
            if is_local { "local" } else { "global" },
            if is_local { "shared" } else { "out" },
        );
        let out = ty.upload(session, &[7, ty.nearest(start)]);
        let group = if is_local { ITEMS as usize } else { 20 };
        session.launch(&session.kernel(source, "-cl-std=CL3.0"), &[ITEMS as usize], Some(&[group]), &[&out]).unwrap();
        assert_eq!(ty.download(session, &out), [7, ty.nearest(end)], "{} {statement}, local: {is_local}", ty.name);
    }
}

#[test]
fn integer_updates() {
    let (count, sum) = (ITEMS as f64, (ITEMS * (ITEMS - 1) / 2) as f64);
    let updates = [
        ("add(p, i)", 5.0, 5.0 + sum),
        ("sub(p, i)", 5.0, 5.0 - sum),
        ("min(p, i + 9)", 99.0, 9.0),
        ("max(p, i)", 0.0, count - 1.0),
        ("and(p, ~(i & 6))", 15.0, 9.0),
        ("or(p, i)", 4096.0, 5119.0),
        ("xor(p, i + 1)", 0.0, count),
    ];
    at_each_isa(|| {
        let session = Session::new();
        for &ty in &INTEGERS[4..] {
            let (prefix, atomic) = (if ty.bits == 32 { "atomic" } else { "atom" }, format!("atomic_{}", ty.name));
            for (update, start, end) in updates {
                check_update(&session, ty, "T", &format!("{prefix}_{update}"), start, end);
                check_update(&session, ty, &atomic, &format!("atomic_fetch_{update}"), start, end);
            }
            let retried = format!("T old; do old = *p; while ({prefix}_cmpxchg(p, old, old + i) != old)");
            check_update(&session, ty, "T", &retried, 0.0, sum);
            let retried = "T old = atomic_load(p); while (!atomic_compare_exchange_weak(p, &old, old + i))";
            check_update(&session, ty, &atomic, retried, 0.0, sum);
        }
    });
}

#[test]
fn each_work_item_sees_another_old_value() {
    let source = "kernel void k(global int *counter, global int *seen) {
        seen[get_global_id(0) % 3 ? atomic_inc(counter) : atomic_add(counter, 1)] += 1;
    }";
    at_each_isa(|| {
        let session = Session::new();
        let seen = session.buffer(&[0; 5001]);
        session.launch(&session.kernel(source, ""), &[5001], None, &[&session.buffer(&[0]), &seen]).unwrap();
        assert_eq!(session.read::<i32>(&seen), [1; 5001]);
    });
}

#[test]
fn floating_point_updates() {
    at_each_isa(|| {
        let (session, count) = (Session::new(), ITEMS as f64);
        if !session.has_extension("cl_ext_float_atomics") {
            return;
        }
        let updates = [
            ("atomic_fetch_add(p, (T)0.5f)", 1.0 + count / 2.0),
            ("atomic_fetch_sub_explicit(p, (T)1, memory_order_relaxed)", 1.0 - count),
            ("atomic_fetch_min(p, -i)", 1.0 - count),
            ("atomic_fetch_max(p, i)", count - 1.0),
            ("if (i == 77) atomic_store(p, atomic_exchange(p, i) + 2)", 3.0),
        ];
        for ty in floats(&session) {
            for (update, end) in updates {
                check_update(&session, ty, &format!("atomic_{}", ty.name), update, 1.0, end);
            }
        }
    });
}
