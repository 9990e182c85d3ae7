//! Geometric functions, which must not overflow on the way to a result that fits.

use cranecl_cts_subset::{Session, at_each_isa};

use crate::harness::*;

#[test]
fn lengths_and_directions_at_every_scale() {
    at_each_isa(|| {
        let session = Session::new();
        for ty in floats(&session) {
            let columns = inputs(&[ty; 3], 5000);
            let apply = |expression: &str| {
                let expression = expression.replace('P', &format!("({}3)(x, y, z)", ty.name));
                Map::new(&session, &expression, ty, &[ty; 3], 1, "").apply(&columns)
            };
            let (lengths, directions) = (apply("length(P)"), apply("normalize(P).y"));
            for row in 0..lengths.len() {
                let p = [0, 1, 2].map(|i| ty.real(columns[i][row]));
                let largest = p.iter().fold(0.0, |largest, x| x.abs().max(largest));
                let scaled = p.map(|x| {
                    if x.is_infinite() {
                        x.signum()
                    } else if largest > 0.0 {
                        x / largest
                    } else {
                        x
                    }
                });
                let size = scaled.iter().map(|x| x * x).sum::<f64>().sqrt();
                let direction = if size == 0.0 { p[1] } else { scaled[1] / size };
                assert!(ty.error(lengths[row], size * largest) <= 4.0, "{} length{p:?}", ty.name);
                assert!(ty.error(directions[row], direction) <= 5.0, "{} normalize{p:?}", ty.name);
            }
        }
    });
}

#[test]
fn products_and_distances() {
    let source = "kernel void k(global float4 *out, float4 a, float4 b) {
        out[0] = cross(a, b);
        out[1] = (float4)(dot(a, b), dot(a.xy, b.xy), distance(a.xyz, b.xyz), fast_distance(a.z, b.z));
        out[2] = (float4)(fast_normalize(a.zw - a.zw), rint(5 * fast_normalize(a.zw)));
    }";
    let session = Session::new();
    let out = session.buffer(&[[9f32; 4]; 3]);
    session
        .launch(&session.kernel(source, ""), &[1], None, &[&out, &[1f32, 2.0, 3.0, 4.0], &[3f32, 5.0, 9.0, -1.0]])
        .unwrap();
    assert_eq!(session.read::<[f32; 4]>(&out), [[3.0, 0.0, -1.0, 0.0], [36.0, 13.0, 7.0, 6.0], [0.0, 0.0, 3.0, 4.0]]);
}
