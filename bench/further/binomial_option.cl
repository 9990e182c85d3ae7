// A call's price by a binomial tree: one work-group for each option, two barriers for each level.
__kernel void binomial_option(__global float *price, __global const float2 *options, __local float *level,
                              int steps, float log_up, float p_up, float p_down)
{
    int lid = get_local_id(0);
    float2 option = options[get_group_id(0)];
    level[lid] = fmax(option.x * exp(log_up * (2 * lid - steps)) - option.y, 0.0f);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int width = steps; width > 0; width--) {
        float value = 0.0f;
        if (lid < width)
            value = p_up * level[lid + 1] + p_down * level[lid];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < width)
            level[lid] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lid == 0)
        price[get_group_id(0)] = level[0];
}
