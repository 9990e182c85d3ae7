// For each 256-bit descriptor, the nearest of a list by Hamming distance.
__kernel void nearest_hamming(__global int2 *match, __global const ulong4 *queries, __global const ulong4 *known,
                              int count)
{
    ulong4 query = queries[get_global_id(0)];
    int2 best = (int2)(INT_MAX, -1);
    for (int i = 0; i < count; i++) {
        ulong4 bits = popcount(query ^ known[i]);
        int distance = bits.x + bits.y + bits.z + bits.w;
        if (distance < best.x)
            best = (int2)(distance, i);
    }
    match[get_global_id(0)] = best;
}
