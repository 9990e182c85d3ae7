//! What common idioms become. The file tests and the generator check results; these check that the code stays good.
#![cfg(target_arch = "x86_64")]

mod common;

use common::{compiled, prepare, program};
use cranecl_compiler::Tier;

/// `n` is 1000. `i` and `j` are the global ids.
fn code(global: [u64; 2], local: [u32; 2], body: &str) -> String {
    let parameters = "global float *out, global const float *in, global int *counts, local float *tile, int n";
    let parameters =
        if body.contains("tile") { parameters.to_owned() } else { parameters.replace("local float *tile, ", "") };
    let source = format!("kernel void test({parameters}) {{ int i = get_global_id(0), j = get_global_id(1); {body} }}");
    prepare(&program(&source, Tier::Full), global, local, &[1000]);
    compiled().remove(0)
}

#[track_caller]
fn assert_lacks(code: &str, words: &[&str]) {
    assert!(words.iter().all(|word| !code.contains(word)), "one of {words:?} is in\n{code}");
}

#[test]
fn known_distances_need_no_gather() {
    for body in [
        "out[i] = in[n - i];",
        "out[i] = in[3 * i] * in[3 * i + 1] - in[3 * i + 2];",
        "out[2 * i] = in[i]; out[2 * i + 1] = in[i ^ 4];",
        "float sum = 0; for (int k = 0; k < 64; k++) sum += in[i * n + k]; out[i] = sum;",
        "out[i] = in[i / n * 2 * n + i % n];",
        "constant float steps[] = {1, 2, 3, 5, 8, 13, 21, 34}; out[i] = steps[counts[i] & 7];",
    ] {
        let code = code([64_000, 1], [64, 1], body);
        assert!(code.contains("x16"), "{code}");
        assert_lacks(&code, &["gather", "scatter"]);
    }
}

#[test]
fn a_guard_against_a_rounded_range_costs_nothing() {
    assert_lacks(&code([64, 1008], [16, 16], "if (j >= n) return; out[j * 64 + i] = 1;"), &["if "]);
}

#[test]
fn a_window_around_an_id_is_unrolled() {
    let code = code([1024, 1], [64, 1], "float sum = 0; for (int k = i; k <= i + 4; k++) sum += in[k]; out[i] = sum;");
    assert_lacks(&code, &["loop (", "maskbits"]);
}

#[test]
fn a_tree_in_local_memory_stays_in_registers() {
    let body = "int me = get_local_id(0); tile[me] = in[i];
        for (int step = 128; step > 0; step /= 2) { barrier(CLK_LOCAL_MEM_FENCE); if (me < step) tile[me] += tile[me + step]; }
        if (me == 0) out[get_group_id(0)] = tile[0];";
    let code = code([4096, 1], [256, 1], body);
    assert_eq!(code.matches("loop").count(), 1, "{code}");
    assert_lacks(&code, &["x16 = load.local", "if "]);
}

#[test]
fn a_histogram_has_one_atomic_update_for_each_bin() {
    let code = code([1 << 20, 1], [64, 1], "atomic_inc(&counts[(int)in[i]]);");
    assert_eq!(code.matches("atomic").count(), 1, "{code}");
    assert!(code.contains("store.local"), "{code}");
}

#[test]
fn wide_types_keep_their_own_vectors() {
    let code = code([4096, 1], [64, 1], "vstore16(vload16(i, in) * 3.0f + 1.0f, i, out);");
    assert!(code.contains("f32x16 = muladd"), "{code}");
    assert_lacks(&code, &["shuffle", "insert"]);
}

#[test]
fn rotations_survive_added_constants() {
    let code = code([4096, 1], [64, 1], "uint x = counts[i] + 0x428a2f98; counts[i] = x << 7 | x >> 25;");
    assert!(code.contains("rotateleft"), "{code}");
}

#[test]
fn a_lone_work_item_has_its_rounds_in_lanes() {
    for body in [
        "for (int k = 0; k < n; k++) if (in[k] > 0) out[k] = exp(in[k]) * sin(in[k]);",
        "int most = 0; for (int k = counts[0]; k < n; k++) most = max(most, counts[k]); out[0] = most;",
        "for (int k = 0; k < n; k++) { float sum = 0; for (int r = 0; r < n; r++) sum += in[r * n + k]; out[k] = sum; }",
    ] {
        let code = code([1, 1], [1, 1], body);
        assert!(code.contains("rounds in lanes") && code.contains("x16 = load"), "{code}");
    }
}

#[test]
fn a_queue_of_work_keeps_its_lanes() {
    let code = code([256, 1], [64, 1], "for (int k; (k = atomic_inc(counts)) < n;) out[k] = exp(sqrt(k + 1.0f));");
    assert!(code.contains("f32x16 = sqrt"), "{code}");
}

#[test]
fn bytes_stay_narrow() {
    let body = "global uchar *bytes = (global uchar *)counts; bytes[i] = max(bytes[i] + 0, bytes[i + n] >> 1) - 3;";
    assert_lacks(&code([4096, 1], [64, 1], body), &["i32x16"]);
}
