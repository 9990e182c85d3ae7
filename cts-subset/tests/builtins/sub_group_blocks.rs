//! The block reads and writes of `cl_intel_subgroups` and its forms for other types.

use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::{Session, at_each_isa};

use crate::harness::{INTEGERS, UINT};
use crate::images::image;

const LANES: usize = 8;
const HEAD: &str = "__attribute__((intel_reqd_sub_group_size(8))) kernel void k";

#[test]
fn each_component_is_a_row_of_a_buffer() {
    let [_, uchar, _, ushort, _, uint, _, ulong] = INTEGERS;
    let forms = [("", "", uint), ("_char", "_uc", uchar), ("_short", "_us", ushort), ("_long", "_ul", ulong)];
    at_each_isa(|| {
        let session = Session::new();
        for (extension, suffix, ty) in forms {
            if !session.has_extension(&format!("cl_intel_subgroups{extension}")) {
                continue;
            }
            for (rows, n) in [(1, ""), (2, "2"), (4, "4"), (8, "8")] {
                let source = format!(
                    "{HEAD}(global T{n} *seen, global T *to, const global T *from) {{
                        size_t start = get_sub_group_id() * {LANES} * {rows};
                        T{n} column = intel_sub_group_block_read{suffix}{n}(from + start);
                        seen[get_global_id(0)] = column;
                        intel_sub_group_block_write{suffix}{n}(to + start, ~column);
                    }}"
                );
                let kernel = session.kernel(source.replace('T', ty.name), "-cl-std=CL3.0");
                let (items, block) = (2 * LANES, LANES * rows);
                let values: Vec<u64> = (0..2 * block as u64).collect();
                let [seen, to, from] = [(); 3].map(|()| ty.upload(&session, &values));
                session.launch(&kernel, &[items], Some(&[items]), &[&seen, &to, &from]).unwrap();
                let place = |at: usize| (at / block * block + at % rows * LANES + at % block / rows) as u64;
                assert_eq!(ty.download(&session, &seen), Vec::from_iter((0..2 * block).map(place)), "{suffix}{n}");
                assert_eq!(ty.download(&session, &to), Vec::from_iter(values.iter().map(|bits| bits ^ ty.ones())));
            }
        }
    });
}

#[test]
fn reads_of_an_image_repeat_its_edge_and_writes_stop_there() {
    const SIZE: [usize; 3] = [12, 3, 1];
    let copy = format!(
        "{HEAD}(global uint4 *seen, read_only image2d_t from, write_only image2d_t to) {{
            uint4 column = intel_sub_group_block_read4(from, (int2)(4 * 6, 1));
            seen[get_global_id(0)] = column;
            intel_sub_group_block_write4(to, (int2)(4 * 6, 1), column + 100);
        }}"
    );
    let unpack = "kernel void k(global uint *out, read_only image2d_t image) {
        out[get_global_id(0)] = read_imageui(image, (int2)(get_global_id(0) % 12, get_global_id(0) / 12)).x;
    }";
    at_each_isa(|| {
        let session = Session::new();
        if !session.has_extension("cl_intel_subgroups") {
            return;
        }
        let pixels: Vec<u32> = (0..36).collect();
        let [from, to] =
            [(); 2].map(|()| image(&session, [CL_R, CL_UNSIGNED_INT32], CL_MEM_OBJECT_IMAGE2D, SIZE, &pixels));
        let (seen, out) = (UINT.upload(&session, &[0; 4 * LANES]), session.buffer(&pixels));
        session
            .launch(&session.kernel(&copy, "-cl-std=CL3.0"), &[LANES], Some(&[LANES]), &[&seen, &from, &to])
            .unwrap();
        let clamped = (0..32).map(|at| (1 + at % 4).min(2) * 12 + (6 + at / 4).min(11));
        assert_eq!(session.read::<u32>(&seen), Vec::from_iter(clamped));
        session.launch(&session.kernel(unpack, ""), &[36], None, &[&out, &to]).unwrap();
        let written = pixels.iter().map(|&at| if at >= 12 && at % 12 >= 6 { at + 100 } else { at });
        assert_eq!(session.read::<u32>(&out), Vec::from_iter(written));
    });
}
