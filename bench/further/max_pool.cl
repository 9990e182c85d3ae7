// 3x3 max pooling with stride 2, as network libraries write it: one flat index, taken apart by division.
__kernel void max_pool(__global float *out, __global const float *in, int total, int height, int width,
                       int out_height, int out_width)
{
    for (int index = get_global_id(0); index < total; index += get_global_size(0)) {
        int x = index % out_width, y = index / out_width % out_height, plane = index / out_width / out_height;
        int bottom = min(2 * y + 3, height), right = min(2 * x + 3, width);
        float best = -FLT_MAX;
        for (int j = 2 * y; j < bottom; j++)
            for (int i = 2 * x; i < right; i++)
                best = fmax(best, in[(plane * height + j) * width + i]);
        out[index] = best;
    }
}
