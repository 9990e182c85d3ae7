//! Loads and stores of halves, copies by a work-group, and `printf`.

use cranecl_cts_subset::{Session, at_each_isa, in_subprocess};

use crate::conversions::{MODES, rounded};
use crate::harness::*;

#[test]
fn halves_are_stored_in_each_mode_and_loaded() {
    let session = Session::new();
    for (from, mode) in [FLOAT, DOUBLE].into_iter().flat_map(|from| MODES.map(|mode| (from, mode))) {
        let source = format!(
            "kernel void k(global half *packed, global half *padded, global float *out, global {} *in) {{
                size_t i = get_global_id(0);
                vstore_half3{mode}(vload3(i, in), i, packed);
                vstorea_half3(vload_half3(i, packed), i, padded);
                vstore3((float3)(vloada_half3(i, padded).xy, vload_half(4 * i + 2, padded)), i, out);
            }}",
            from.name
        );
        let values = inputs(&[from], 500).remove(0);
        let count = values.len() / 3;
        let [packed, padded] = [3, 4].map(|width| session.buffer(&vec![7u16; width * count]));
        let out = session.buffer(&vec![0f32; 3 * count]);
        let arguments: [&dyn cranecl_cts_subset::Argument; 4] =
            [&packed, &padded, &out, &from.upload(&session, &values)];
        session.launch(&session.kernel(source, ""), &[count], None, &arguments).unwrap();
        for (value, got) in values.into_iter().zip(FLOAT.download(&session, &out)) {
            assert_eq!(FLOAT.error(got, HALF.real(rounded(from, value, HALF, mode))), 0.0, "{mode} of {value:x}");
        }
    }
}

#[test]
fn work_groups_copy_together() {
    let source = "kernel void k(global T *out, global const T *in) {
        local T tile[37];
        size_t start = 74 * get_group_id(0);
        event_t event = async_work_group_strided_copy(tile, in + start + 1, 37, 2, 0);
        wait_group_events(1, &event);
        if (get_local_id(0) == 3) tile[36] = tile[0];
        barrier(CLK_LOCAL_MEM_FENCE);
        event = async_work_group_copy(out + start / 2, tile, 37, 0);
        wait_group_events(1, &event);
    }";
    at_each_isa(|| {
        let session = Session::new();
        for (ty, size) in [("char", 1), ("uchar2", 2), ("short4", 8), ("int", 4), ("long16", 128)] {
            let bytes: Vec<u8> = (0..3 * 74 * size).map(|i| (i % 251) as u8).collect();
            let out = session.buffer(&vec![0u8; bytes.len() / 2]);
            let kernel = session.kernel(source, &format!("-DT={ty}"));
            session.launch(&kernel, &[60], Some(&[20]), &[&out, &session.buffer(&bytes)]).unwrap();
            let picks = (0..3 * 37).map(|i| 2 * if i % 37 == 36 { i - 36 } else { i } + 1);
            assert_eq!(
                session.read::<u8>(&out),
                picks.flat_map(|i| &bytes[i * size..][..size]).copied().collect::<Vec<_>>(),
                "{ty}"
            );
        }
    });
}

#[test]
fn boxes_are_copied() {
    let source = "kernel void k(global uchar *out, global const uchar *in) {
        local uchar box[36];
        event_t event = async_work_group_copy_3D3D(box, 0, in, 1, 3, 2, 3, 2, 4, 20, 2, 6, 0);
        wait_group_events(1, &event);
        event = async_work_group_copy_2D2D(out, 0, box, 0, 1, 6, 6, 6, 6, 0);
        wait_group_events(1, &event);
    }";
    let session = Session::new();
    if session.has_extension("cl_khr_extended_async_copies") {
        let (out, bytes) = (session.buffer(&[0u8; 36]), session.buffer(&(0..120).collect::<Vec<u8>>()));
        session.launch(&session.kernel(source, ""), &[5], Some(&[5]), &[&out, &bytes]).unwrap();
        assert_eq!(
            session.read::<u8>(&out),
            (0..36).map(|i| 3 + i % 6 + i / 6 % 3 * 12 + i / 18 * 60).collect::<Vec<_>>()
        );
    }
}

#[test]
fn printf_prints_each_active_work_items_line_whole() {
    let source = r#"kernel void k(void) {
        int i = get_global_id(0);
        if (i % 10 == 3) printf("<%d %s %.1v2hlf %#v3hhx %5.2e>\n", i, "text", (float2)(i, -0.5f), (uchar3)(1, 2, i), 1.5 * i);
    }"#;
    let printed = in_subprocess(&[], || {
        let session = Session::new();
        session.launch(&session.kernel(source, ""), &[20], None, &[]).unwrap();
        session.finish();
    });
    let Some(printed) = printed else { return };
    assert_eq!(printed.matches('<').count(), 2, "{printed}");
    for line in ["<3 text 3.0,-0.5 0x1,0x2,0x3 4.50e+00>\n", "<13 text 13.0,-0.5 0x1,0x2,0xd 1.95e+01>\n"] {
        assert!(printed.contains(line), "{printed}");
    }
}
