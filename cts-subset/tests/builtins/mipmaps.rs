//! `cl_khr_mipmap_image` and its writes, in kernels.

use std::ptr::null_mut;

use cranecl_cts_subset::sys::*;
use cranecl_cts_subset::{Session, at_each_isa, describe_image, make};

const SOURCE: &str = "
    #pragma OPENCL EXTENSION cl_khr_mipmap_image : enable
    #pragma OPENCL EXTENSION cl_khr_mipmap_image_writes : enable
    kernel void fill(write_only image2d_t image, int level) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(image, at, level, (float4)(at.x, at.y, level, 1));
    }
    kernel void sample(global float4 *out, read_only image2d_t image) {
        const sampler_t nearest = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        int level = get_global_id(0);
        float2 at = (float2)(0.7f, 0.4f), steps = (1 << level) / (float2)(16, 8);
        out[2 * level] = read_imagef(image, nearest, at, (float)level);
        out[2 * level + 1] = read_imagef(image, nearest, at, (float2)(steps.x, 0), (float2)(0, steps.y));
        out[2 * level].w = get_image_num_mip_levels(image);
    }";

#[test]
fn levels_are_written_and_chosen_by_number_or_by_gradient() {
    at_each_isa(|| {
        let session = Session::new();
        if !session.has_extension("cl_khr_mipmap_image_writes") {
            return;
        }
        let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_FLOAT };
        let shape = cl_image_desc { num_mip_levels: 4, ..describe_image(CL_MEM_OBJECT_IMAGE2D, [16, 8, 1]) };
        let image = make!(Mem, clCreateImage(session.context.raw(), 0, &format, &shape, null_mut())).unwrap();
        let program = session.build(SOURCE, "-cl-std=CL3.0").unwrap();
        let [fill, sample] = ["fill", "sample"].map(|name| program.kernel(name).unwrap());
        for level in 0..4i32 {
            session.launch(&fill, &[16 >> level, 8 >> level], None, &[&image, &level]).unwrap();
        }
        let out = session.buffer(&[[0f32; 4]; 8]);
        session.launch(&sample, &[4], None, &[&out, &image]).unwrap();
        let pixels = [[11.0, 3.0, 0.0], [5.0, 1.0, 1.0], [2.0, 0.0, 2.0], [1.0, 0.0, 3.0]];
        let wanted = pixels.map(|[x, y, level]| [[x, y, level, 4.0], [x, y, level, 1.0]]);
        assert_eq!(session.read::<[f32; 4]>(&out), wanted.concat());
    });
}
