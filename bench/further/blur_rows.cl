// A wide horizontal blur through a tile of local memory with a halo on each side.
#define RADIUS 12
#define TILE 128

__kernel void blur_rows(__global float *out, __global const float *in, __constant float *weights, int width)
{
    __local float tile[TILE + 2 * RADIUS];
    int lid = get_local_id(0), x = get_global_id(0), row = get_global_id(1) * width;
    tile[lid + RADIUS] = x < width ? in[row + x] : 0.0f;
    if (lid < RADIUS) {
        tile[lid] = x >= RADIUS ? in[row + x - RADIUS] : 0.0f;
        tile[lid + TILE + RADIUS] = x + TILE < width ? in[row + x + TILE] : 0.0f;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0.0f;
    for (int k = 0; k <= 2 * RADIUS; k++)
        sum += weights[k] * tile[lid + k];
    if (x < width)
        out[row + x] = sum;
}
