// Motion estimation: the best of 16x16 displacements for each 8x8 block, by a sum of absolute differences.
__kernel void block_match(__global uint *best, __global const uchar *frame, __global const uchar *previous, int width)
{
    __local uint least;
    int dx = get_local_id(0), dy = get_local_id(1), x = 8 * get_group_id(0), y = 8 * get_group_id(1);
    if (dx == 0 && dy == 0)
        least = UINT_MAX;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint sum = 0;
    for (int j = 0; j < 8; j++)
        for (int i = 0; i < 8; i++)
            sum += abs_diff(frame[(y + j) * width + x + i], previous[(y + dy + j) * (width + 16) + x + dx + i]);
    atomic_min(&least, sum << 8 | dy << 4 | dx);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (dx == 0 && dy == 0)
        best[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = least;
}
