use crate::prelude::*;

const RGBA8: (u32, u32) = (CL_RGBA, CL_UNORM_INT8);
const ORIGIN: [usize; 3] = [0; 3];

fn write<T: Plain>(s: &Session, image: &Mem, origin: &[usize], size: [usize; 3], pixels: &[T]) {
    let (queue, host) = (s.queue.raw(), address(pixels));
    enqueue!(clEnqueueWriteImage(queue, image.raw(), CL_TRUE, origin.as_ptr(), size.as_ptr(), 0, 0, host)).unwrap();
}

/// Pixels of four bytes.
fn read(s: &Session, image: &Mem, origin: &[usize], size: [usize; 3]) -> Vec<u32> {
    let mut pixels = vec![0; size.iter().product()];
    let (queue, host) = (s.queue.raw(), place(&mut pixels[..]));
    enqueue!(clEnqueueReadImage(queue, image.raw(), CL_TRUE, origin.as_ptr(), size.as_ptr(), 0, 0, host)).unwrap();
    pixels
}

fn create_image(s: &Session, flags: u64, description: cl_image_desc, host: *mut c_void) -> Result<Mem, Error> {
    let format = cl_image_format { image_channel_order: RGBA8.0, image_channel_data_type: RGBA8.1 };
    make!(Mem, clCreateImage(s.context.raw(), flags, &format, &description, host))
}

#[test]
fn each_type_is_written_filled_copied_and_read() {
    let s = Session::new();
    let types = [
        (CL_MEM_OBJECT_IMAGE1D, [9, 1, 1], [9, 1, 1]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, [9, 1, 4], [9, 4, 1]),
        (CL_MEM_OBJECT_IMAGE2D, [9, 4, 1], [9, 4, 1]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, [9, 4, 3], [9, 4, 3]),
        (CL_MEM_OBJECT_IMAGE3D, [9, 4, 3], [9, 4, 3]),
    ];
    for (kind, size, whole) in types {
        let [image, copy] = [(); 2].map(|()| s.image(kind, RGBA8, size));
        let mut pixels: Vec<u32> = (0..whole.iter().product::<usize>() as u32).collect();
        write(&s, &image, &ORIGIN, whole, &pixels);
        let (corner, part) = (whole.map(|length| length / 2), whole.map(|length| length - length / 2));
        let (queue, zero, colour) = (s.queue.raw(), ORIGIN.as_ptr(), [1.0f32, 0.0, 0.2, 2.0]);
        enqueue!(clEnqueueFillImage(queue, image.raw(), address(&colour), corner.as_ptr(), part.as_ptr())).unwrap();
        for (index, pixel) in pixels.iter_mut().enumerate() {
            if index % 9 >= corner[0] && index / 9 % whole[1] >= corner[1] && index / 9 / whole[1] >= corner[2] {
                *pixel = u32::from_le_bytes([255, 0, 51, 255]);
            }
        }
        enqueue!(clEnqueueCopyImage(queue, image.raw(), copy.raw(), zero, zero, whole.as_ptr())).unwrap();
        assert_eq!(read(&s, &copy, &ORIGIN, whole), pixels);
        let buffer = s.buffer(&vec![0u32; pixels.len()]);
        enqueue!(clEnqueueCopyImageToBuffer(queue, copy.raw(), buffer.raw(), zero, whole.as_ptr(), 0)).unwrap();
        assert_eq!(s.read::<u32>(&buffer), pixels);
        let outside =
            enqueue!(clEnqueueCopyImage(queue, image.raw(), copy.raw(), zero, corner.as_ptr(), whole.as_ptr()));
        assert_eq!(code(outside), CL_INVALID_VALUE);
    }
}

#[test]
fn host_memory_keeps_its_pitch_when_mapped() {
    let s = Session::new();
    let mut host: Vec<u32> = (0..24).collect();
    let start = place(&mut host[..]);
    let description = cl_image_desc { image_row_pitch: 32, ..describe_image(CL_MEM_OBJECT_IMAGE2D, [5, 3, 1]) };
    let image = create_image(&s, CL_MEM_USE_HOST_PTR, description, start).unwrap();
    assert_eq!(read(&s, &image, &[3, 1, 0], [2, 2, 1]), [11, 12, 19, 20]);
    let (queue, [at, size], mut pitch) = (s.queue.raw(), [[1usize, 2, 0], [1; 3]], 0);
    let mapped = create(|code| {
        let (at, size, none) = (at.as_ptr(), size.as_ptr(), null_mut());
        call!(clEnqueueMapImage(
            queue,
            image.raw(),
            1,
            CL_MAP_READ,
            at,
            size,
            &mut pitch,
            none,
            0,
            null(),
            null_mut(),
            code
        ))
    });
    assert_eq!((&mapped, pitch), (&Ok(start.wrapping_byte_add(68)), 32));
    enqueue!(clEnqueueUnmapMemObject(queue, image.raw(), mapped.unwrap())).unwrap().wait().unwrap();
}

#[test]
fn an_image_of_a_buffer_shares_its_bytes() {
    let s = Session::new();
    let buffer = s.buffer(&[0u32; 64]);
    let description =
        cl_image_desc { buffer: buffer.raw(), ..describe_image(CL_MEM_OBJECT_IMAGE1D_BUFFER, [64, 1, 1]) };
    let image = create_image(&s, 0, description, null_mut()).unwrap();
    write(&s, &image, &[2, 0, 0], [1; 3], &[9u32]);
    assert_eq!(s.read::<u32>(&buffer)[..4], [0, 0, 9, 0]);
    assert_eq!(info!(clGetImageInfo(image.raw(), CL_IMAGE_BUFFER)), Ok(buffer.raw()));
}

#[test]
fn bad_images_are_refused() {
    let s = Session::new();
    let widest: usize = s.device_info(CL_DEVICE_IMAGE2D_MAX_WIDTH);
    let create = |kind, size| code(create_image(&s, 0, describe_image(kind, size), null_mut()));
    assert_eq!(create(CL_MEM_OBJECT_IMAGE2D, [widest + 1, 1, 1]), CL_INVALID_IMAGE_SIZE);
    assert_eq!(create(CL_MEM_OBJECT_BUFFER, [1; 3]), CL_INVALID_IMAGE_DESCRIPTOR);
    let [a, b] = [RGBA8, (CL_RGBA, CL_UNSIGNED_INT8)].map(|format| s.image(CL_MEM_OBJECT_IMAGE2D, format, [1; 3]));
    let (zero, one) = (ORIGIN.as_ptr(), [1usize; 3]);
    let copied = enqueue!(clEnqueueCopyImage(s.queue.raw(), a.raw(), b.raw(), zero, zero, one.as_ptr()));
    assert_eq!(code(copied), CL_IMAGE_FORMAT_MISMATCH);
}

#[test]
fn each_level_of_a_mipmap_has_its_own_pixels() {
    let s = Session::new();
    if !s.has_extension("cl_khr_mipmap_image") {
        return;
    }
    let description = cl_image_desc { num_mip_levels: 3, ..describe_image(CL_MEM_OBJECT_IMAGE2D, [4, 4, 1]) };
    let image = create_image(&s, 0, description, null_mut()).unwrap();
    (0..3).for_each(|level| write(&s, &image, &[0, 0, level], [4 >> level, 4 >> level, 1], &[level as u32; 16]));
    assert_eq!([0, 1, 2].map(|level| read(&s, &image, &[0, 0, level], [1; 3])[0]), [0, 1, 2]);
}

#[test]
fn one_kernel_follows_changing_samplers_and_formats() {
    let s = Session::new();
    let source = "kernel void k(global float *out, read_only image2d_t image, sampler_t sampler, float x) {
        *out = read_imagef(image, sampler, (float2)(x, 0.5f)).x;
    }";
    let (kernel, out) = (s.kernel(source, ""), s.buffer(&[0f32]));
    let [bytes, floats] = [RGBA8, (CL_RGBA, CL_FLOAT)].map(|format| s.image(CL_MEM_OBJECT_IMAGE2D, format, [2, 1, 1]));
    write(&s, &bytes, &ORIGIN, [2, 1, 1], &[[51u8; 4], [255; 4]]);
    write(&s, &floats, &ORIGIN, [2, 1, 1], &[[0.2f32; 4], [1.0; 4]]);
    let cases = [
        (CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, 2.5f32, 0.0),
        (CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, 2.5, 1.0),
        (CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, 1.0, 0.6),
        (CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, 1.25, 0.2),
        (CL_TRUE, CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_NEAREST, 1.25, 1.0),
    ];
    for (is_normalised, addressing, filter, x, expected) in cases {
        let sampler = make!(Sampler, clCreateSampler(s.context.raw(), is_normalised, addressing, filter)).unwrap();
        assert_eq!(info!(clGetSamplerInfo(sampler.raw(), CL_SAMPLER_ADDRESSING_MODE)), Ok(addressing));
        for image in [&bytes, &floats] {
            s.launch(&kernel, &[1], None, &[&out, image, &sampler, &x]).unwrap();
            assert!((s.read::<f32>(&out)[0] - expected).abs() < 1e-3, "{addressing:#x} {filter:#x}");
        }
    }
}

#[test]
fn kernels_write_volumes() {
    let s = Session::new();
    let source = "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
    kernel void k(write_only image3d_t image) {
        int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
        write_imageui(image, at, convert_uint4(at));
    }";
    let (size, image) = ([19, 3, 2], s.image(CL_MEM_OBJECT_IMAGE3D, (CL_RGBA, CL_UNSIGNED_INT8), [19, 3, 2]));
    s.launch(&s.kernel(source, ""), &size, None, &[&image]).unwrap();
    let expected = (0..19 * 3 * 2u8).map(|index| u32::from_le_bytes([index % 19, index / 19 % 3, index / 57, 0]));
    assert!(read(&s, &image, &ORIGIN, size).into_iter().eq(expected));
}
