// Normalises each row and applies GELU: a work-group for each row, and a reduction by interleaved pairs.
__kernel void layer_norm(__global float4 *out, __global const float4 *in, __global const float4 *gain, int quads)
{
    __local float2 partial[64];
    int lid = get_local_id(0), base = get_group_id(0) * quads;
    float2 sums = 0.0f;
    for (int i = lid; i < quads; i += 64) {
        float4 v = in[base + i];
        sums += (float2)(v.x + v.y + v.z + v.w, dot(v, v));
    }
    partial[lid] = sums;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int s = 1; s < 64; s *= 2) {
        if (lid % (2 * s) == 0)
            partial[lid] += partial[lid + s];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    float2 means = partial[0] / (4 * quads);
    float scale = rsqrt(means.y - means.x * means.x + 1e-5f);
    for (int i = lid; i < quads; i += 64) {
        float4 v = (in[base + i] - means.x) * scale * gain[i];
        out[base + i] = 0.5f * v * (1.0f + tanh(0.79788456f * (v + 0.044715f * v * v * v)));
    }
}
