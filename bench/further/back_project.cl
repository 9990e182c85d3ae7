// Tomographic back-projection: each pixel sums a linear interpolation from every projection.
__kernel void back_project(__global float *image, __global const float *sinogram, __global const float2 *directions,
                           int angles, int bins)
{
    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
    float2 p = (float2)(x - side / 2, y - side / 2);
    float sum = 0.0f;
    for (int a = 0; a < angles; a++) {
        float whole, part = fract(dot(p, directions[a]) + bins / 2, &whole);
        __global const float *bin = sinogram + a * bins + (int)whole;
        sum += mix(bin[0], bin[1], part);
    }
    image[y * side + x] = sum;
}
