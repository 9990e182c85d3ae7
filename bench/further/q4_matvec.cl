// A matrix of 4-bit weights, in blocks of 32 with a half-precision scale, times a vector: a work-group for each row.
typedef struct {
    ushort scale;
    uchar nibbles[16];
} Block;

__kernel void q4_matvec(__global float *out, __global const Block *matrix, __global const float *x, int blocks)
{
    __local float partial[32];
    int lid = get_local_id(0), row = get_group_id(0);
    float sum = 0.0f;
    for (int b = lid; b < blocks; b += 32) {
        __global const Block *block = matrix + row * blocks + b;
        float inner = 0.0f;
        for (int i = 0; i < 16; i++) {
            uchar pair = block->nibbles[i];
            inner += ((pair & 15) - 8) * x[b * 32 + i] + ((pair >> 4) - 8) * x[b * 32 + 16 + i];
        }
        sum += inner * vload_half(0, (__global const half *)&block->scale);
    }
    partial[lid] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int s = 16; s > 0; s >>= 1) {
        if (lid < s)
            partial[lid] += partial[lid + s];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lid == 0)
        out[row] = partial[0];
}
