// The softmax of each row, by one work-group: two reductions in local memory.
__kernel void softmax(__global float *out, __global const float *in, __local float *partial, int cols)
{
    int lid = get_local_id(0), size = get_local_size(0);
    in += get_group_id(0) * cols;
    out += get_group_id(0) * cols;
    float top = -INFINITY;
    for (int i = lid; i < cols; i += size)
        top = fmax(top, in[i]);
    partial[lid] = top;
    for (int s = size / 2; s > 0; s >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < s)
            partial[lid] = fmax(partial[lid], partial[lid + s]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    top = partial[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0.0f;
    for (int i = lid; i < cols; i += size)
        sum += out[i] = exp(in[i] - top);
    partial[lid] = sum;
    for (int s = size / 2; s > 0; s >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < s)
            partial[lid] += partial[lid + s];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = lid; i < cols; i += size)
        out[i] /= partial[0];
}
