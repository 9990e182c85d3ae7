//! Reading and writing images in kernels: every format, and every sampler.

#![allow(non_upper_case_globals, reason = "the API has such names")]

use std::ptr::{null, null_mut};

use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::{Mem, Plain, Session, at_each_isa, check, cl, create};

use crate::harness::{FLOAT, HALF, INTEGERS, Type};

fn image<T: Plain>(
    session: &Session,
    format: [u32; 2],
    kind: cl_mem_object_type,
    size: [usize; 3],
    pixels: &[T],
) -> Mem {
    let format = cl_image_format { image_channel_order: format[0], image_channel_data_type: format[1] };
    // SAFETY: zeros are a valid description, and the caller's pixels fill the image and are only read.
    unsafe {
        let mut shape: cl_image_desc = std::mem::zeroed();
        (shape.image_type, shape.image_width, shape.image_height) = (kind, size[0], size[1]);
        (shape.image_depth, shape.image_array_size) = (size[2], size[2]);
        let (context, host) = (session.context.raw(), pixels.as_ptr().cast_mut().cast());
        Mem::from_raw(
            create(|code| cl!(clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, host, code))).unwrap(),
        )
    }
}

fn formats(session: &Session) -> Vec<[u32; 2]> {
    let (mut formats, mut count) = (vec![[0; 2]; 999], 0);
    let (context, list) = (session.context.raw(), formats.as_mut_ptr().cast());
    // SAFETY: the list has that many formats.
    check(unsafe {
        cl!(clGetSupportedImageFormats(context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D, 999, list, &mut count))
    })
    .unwrap();
    formats[..count as usize].to_vec()
}

/// The components that the channels hold, and the channel that each component reads.
fn layout(order: u32) -> Option<(usize, [Option<usize>; 4])> {
    let (stored, read) = match order {
        CL_R => ("r", "rgba"),
        CL_A => ("a", "rgba"),
        CL_RG => ("rg", "rgba"),
        CL_RA => ("ra", "rgba"),
        CL_RGBA | CL_sRGBA => ("rgba", "rgba"),
        CL_BGRA | CL_sBGRA => ("bgra", "rgba"),
        CL_ARGB => ("argb", "rgba"),
        CL_ABGR => ("abgr", "rgba"),
        CL_INTENSITY => ("r", "rrrr"),
        CL_LUMINANCE => ("r", "rrra"),
        _ => return None,
    };
    Some((stored.len(), [0, 1, 2, 3].map(|component| stored.find(&read[component..=component]))))
}

/// A channel's type, the type that a kernel sees, and whether it is normalised.
fn channel(code: u32) -> Option<(Type, Type, bool)> {
    let [char, uchar, short, ushort, int, uint, ..] = INTEGERS;
    Some(match code {
        CL_SNORM_INT8..=CL_UNORM_INT16 => ([char, short, uchar, ushort][(code - CL_SNORM_INT8) as usize], FLOAT, true),
        CL_SIGNED_INT8..=CL_SIGNED_INT32 => ([char, short, int][(code - CL_SIGNED_INT8) as usize], int, false),
        CL_UNSIGNED_INT8..=CL_UNSIGNED_INT32 => {
            ([uchar, ushort, uint][(code - CL_UNSIGNED_INT8) as usize], uint, false)
        }
        CL_HALF_FLOAT => (HALF, FLOAT, false),
        CL_FLOAT => (FLOAT, FLOAT, false),
        _ => return None,
    })
}

#[test]
fn every_format_is_read_and_written_back() {
    const SIZE: [usize; 3] = [19, 7, 1];
    let source = "kernel void k(global T *out, read_only image2d_t from, write_only image2d_t to) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        T colour = READ(from, at);
        out[at.y * get_image_width(from) + at.x] = colour;
        WRITE(to, at, colour);
    }";
    at_each_isa(|| {
        let (session, mut random) = (Session::new(), fastrand::Rng::with_seed(1));
        for format in formats(&session) {
            let (Some((channels, reads)), Some((stored, seen, is_normalised))) =
                (layout(format[0]), channel(format[1]))
            else {
                continue;
            };
            let is_canonical =
                |&bits: &u64| stored.real(bits).is_finite() && !(is_normalised && stored.whole(bits) < -stored.max());
            let values = std::iter::repeat_with(|| random.u64(..) & stored.ones()).filter(is_canonical);
            let values: Vec<u64> = values.take(SIZE[0] * SIZE[1] * channels).collect();
            let bytes: Vec<u8> =
                values.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(stored.bits as usize / 8)).collect();
            let mut written = vec![0u8; bytes.len()];
            let [from, to] =
                [&bytes, &written].map(|bytes| image(&session, format, CL_MEM_OBJECT_IMAGE2D, SIZE, bytes));
            let out = session.buffer(&[[0u32; 4]; SIZE[0] * SIZE[1]]);
            let suffix = if seen.name == "uint" { "ui" } else { &seen.name[..1] };
            let options = format!("-DT={}4 -DREAD=read_image{suffix} -DWRITE=write_image{suffix}", seen.name);
            session.launch(&session.kernel(source, &options), &SIZE[..2], None, &[&out, &from, &to]).unwrap();

            for (index, got) in seen.download(&session, &out).into_iter().enumerate() {
                let unit = if is_normalised { stored.max() as f64 } else { 1.0 };
                let value = reads[index % 4].map(|channel| stored.real(values[index / 4 * channels + channel]) / unit);
                let value = value.unwrap_or(f64::from(index % 4 == 3));
                if matches!(format[0], CL_sRGBA | CL_sBGRA) && index % 4 < 3 {
                    let linear = if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
                    assert!((seen.real(got) - linear).abs() < 1e-4, "{format:x?}");
                } else {
                    assert!(
                        (seen.real(got) - value).abs() <= f64::from(is_normalised) * 2e-7 * value.abs(),
                        "{format:x?}"
                    );
                }
            }
            let (queue, host) = (session.queue.raw(), written.as_mut_ptr().cast());
            // SAFETY: the read blocks, and `written` has the image's size.
            check(unsafe {
                cl!(clEnqueueReadImage(
                    queue,
                    to.raw(),
                    CL_TRUE,
                    [0; 3].as_ptr(),
                    SIZE.as_ptr(),
                    0,
                    0,
                    host,
                    0,
                    null(),
                    null_mut()
                ))
            })
            .unwrap();
            assert_eq!(written, bytes, "{format:x?}");
        }
    });
}

/// The pixels along one axis that a coordinate draws on, with their weights. The border has none.
fn taps(addressing: &str, is_linear: bool, s: f64, size: usize) -> Vec<(usize, f64)> {
    let size = size as i64;
    let u = s * size as f64 - if is_linear { 0.5 } else { 0.0 };
    let part = if is_linear { u - u.floor() } else { 0.0 };
    let place = |i: i64| match addressing {
        "CLAMP" => (0..size).contains(&i).then_some(i),
        "CLAMP_TO_EDGE" => Some(i.clamp(0, size - 1)),
        "REPEAT" => Some(i.rem_euclid(size)),
        _ => Some(i.rem_euclid(2 * size).min((-1 - i).rem_euclid(2 * size))),
    };
    [(0, 1.0 - part), (1, part)]
        .into_iter()
        .filter_map(|(step, weight)| Some((place(u.floor() as i64 + step)? as usize, weight)))
        .collect()
}

#[test]
fn samplers_address_and_filter() {
    let shapes = [
        ("image1d_t", CL_MEM_OBJECT_IMAGE1D, [5, 1, 1], ".x"),
        ("image2d_t", CL_MEM_OBJECT_IMAGE2D, [5, 3, 1], ".xy"),
        ("image2d_array_t", CL_MEM_OBJECT_IMAGE2D_ARRAY, [5, 3, 2], ""),
        ("image3d_t", CL_MEM_OBJECT_IMAGE3D, [5, 3, 7], ""),
    ];
    at_each_isa(|| {
        let (session, mut random) = (Session::new(), fastrand::Rng::with_seed(1));
        // Odd multiples of 1/128 are never on the edge of a pixel, or between two layers.
        let places: Vec<[f32; 4]> =
            (0..200).map(|_| [(); 4].map(|()| (2 * random.i32(-100..170) + 1) as f32 / 128.0)).collect();
        for (ty, kind, size, swizzle) in shapes {
            let pixels: Vec<[f32; 4]> = (0..size.iter().product()).map(|_| [(); 4].map(|()| random.f32())).collect();
            let image = image(&session, [CL_RGBA, CL_FLOAT], kind, size, &pixels);
            for (addressing, filter) in ["CLAMP", "CLAMP_TO_EDGE", "REPEAT", "MIRRORED_REPEAT"]
                .into_iter()
                .flat_map(|mode| [(mode, "NEAREST"), (mode, "LINEAR")])
            {
                let source = format!(
                    "constant sampler_t s = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_{addressing} | CLK_FILTER_{filter};
                    kernel void k(global float4 *v, {ty} image) {{
                        v[get_global_id(0)] = read_imagef(image, s, v[get_global_id(0)]{swizzle});
                    }}"
                );
                let buffer = session.buffer(&places);
                session.launch(&session.kernel(source, ""), &[places.len()], None, &[&buffer, &image]).unwrap();
                for (at, got) in places.iter().zip(session.read::<[f32; 4]>(&buffer)) {
                    let [xs, ys, zs] = [0, 1, 2].map(|axis| match size[axis] {
                        1 => vec![(0, 1.0)],
                        2 => vec![(at[axis].round().clamp(0.0, 1.0) as usize, 1.0)],
                        size => taps(addressing, filter == "LINEAR", at[axis].into(), size),
                    });
                    let mut wanted = 0.0;
                    for (z, depth) in zs {
                        for &(y, height) in &ys {
                            let row = &pixels[(z * size[1] + y) * size[0]..];
                            wanted +=
                                depth * height * xs.iter().map(|&(x, width)| width * f64::from(row[x][1])).sum::<f64>();
                        }
                    }
                    assert!((f64::from(got[1]) - wanted).abs() < 1e-5, "{ty} {addressing} {filter} at {at:?}");
                }
            }
        }
    });
}
