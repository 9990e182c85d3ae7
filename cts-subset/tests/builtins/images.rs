//! Reading and writing images in kernels: every format, and every sampler.

#![allow(non_upper_case_globals, reason = "the API has such names")]

use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::{Mem, Plain, Session, address, at_each_isa, check, cl, describe_image, enqueue, make, place};

use crate::harness::{FLOAT, HALF, INTEGERS, Type};

pub fn image<T: Plain>(s: &Session, format: [u32; 2], kind: cl_mem_object_type, size: [usize; 3], pixels: &[T]) -> Mem {
    let format = cl_image_format { image_channel_order: format[0], image_channel_data_type: format[1] };
    let (context, shape) = (s.context.raw(), describe_image(kind, size));
    make!(Mem, clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, address(pixels))).unwrap()
}

/// `pixels` must have the image's size.
fn read<T: Plain>(session: &Session, image: &Mem, size: [usize; 3], pixels: &mut [T]) {
    let (queue, origin) = (session.queue.raw(), [0; 3]);
    enqueue!(clEnqueueReadImage(queue, image.raw(), CL_TRUE, origin.as_ptr(), size.as_ptr(), 0, 0, place(pixels)))
        .unwrap();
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
            read(&session, &to, SIZE, &mut written);
            assert_eq!(written, bytes, "{format:x?}");
        }
    });
}

/// The first bit and the number of bits of each component that a packed or a depth format stores.
fn fields(format: [u32; 2]) -> &'static [(u32, u32)] {
    match format {
        [_, CL_UNORM_SHORT_565] => &[(11, 5), (5, 6), (0, 5)],
        [_, CL_UNORM_SHORT_555] => &[(10, 5), (5, 5), (0, 5)],
        [_, CL_UNORM_INT_101010] => &[(20, 10), (10, 10), (0, 10)],
        [CL_DEPTH, CL_UNORM_INT16] => &[(0, 16)],
        _ => &[],
    }
}

#[test]
fn packed_and_depth_formats_are_read_and_written_back() {
    const SIZE: [usize; 3] = [37, 1, 1];
    let source = "kernel void k(global float4 *out, read_only IMAGE from, write_only IMAGE to) {
        int2 at = (int2)(get_global_id(0), 0);
        out[at.x] = read_imagef(from, at);
        write_imagef(to, at, read_imagef(from, at));
    }";
    at_each_isa(|| {
        let (session, mut random) = (Session::new(), fastrand::Rng::with_seed(1));
        for format in formats(&session).into_iter().filter(|&format| !fields(format).is_empty()) {
            let used_bits: u32 = fields(format).iter().map(|field| field.1).sum();
            let values = [(); SIZE[0]].map(|()| random.u32(..1 << used_bits));
            let pixel_bytes = used_bits.div_ceil(8) as usize;
            let bytes: Vec<u8> =
                values.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(pixel_bytes)).collect();
            let mut written = vec![0u8; bytes.len()];
            let [from, to] =
                [&bytes, &written].map(|bytes| image(&session, format, CL_MEM_OBJECT_IMAGE2D, SIZE, bytes));
            let ty = if format[0] == CL_DEPTH { "image2d_depth_t" } else { "image2d_t" };
            let (kernel, out) =
                (session.kernel(source.replace("IMAGE", ty), "-cl-std=CL3.0"), session.buffer(&[[0f32; 4]; SIZE[0]]));
            session.launch(&kernel, &SIZE[..1], None, &[&out, &from, &to]).unwrap();
            for (colour, bits) in session.read::<[f32; 4]>(&out).into_iter().zip(values) {
                for (got, &(first, count)) in colour.into_iter().zip(fields(format)) {
                    let ones = (1 << count) - 1;
                    assert!((got - (bits >> first & ones) as f32 / ones as f32).abs() < 2e-7, "{format:x?}");
                }
            }
            read(&session, &to, SIZE, &mut written);
            assert_eq!(written, bytes, "{format:x?}");
        }
    });
}

#[test]
fn layers_of_depth_are_filtered() {
    let source = "kernel void k(global float2 *out, read_only image2d_array_depth_t image) {
        const sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        *out = (float2)(read_imagef(image, linear, (float4)(1, 0.5f, 0, 0)), read_imagef(image, (int4)(1, 0, 1, 0)));
    }";
    let session = Session::new();
    if session.has_extension("cl_khr_depth_images") {
        let depths =
            image(&session, [CL_DEPTH, CL_FLOAT], CL_MEM_OBJECT_IMAGE2D_ARRAY, [2, 1, 2], &[0.25f32, 0.75, 0.0, 0.125]);
        let out = session.buffer(&[0f32; 2]);
        session.launch(&session.kernel(source, "-cl-std=CL3.0"), &[1], None, &[&out, &depths]).unwrap();
        assert_eq!(session.read::<f32>(&out), [0.5, 0.125]);
    }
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
