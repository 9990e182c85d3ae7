// The place of each key in a sorted array.
__kernel void binary_search(__global uint *place, __global const uint *keys, __global const uint *sorted, uint n)
{
    uint key = keys[get_global_id(0)], low = 0, high = n;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    place[get_global_id(0)] = low;
}
