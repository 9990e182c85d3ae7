// Inactive lanes of `tile[lid - s]` lie in `tile18`. What they read must not stand in for a later load of `tile18`.
// options: -cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt
// run: k(int(268), int[random 339; 9], local(232), uint[random 176; 58]) global=58 local=58 => int[70, -1758318271, 410904677, 14, 17, -148805759, -66, 917490098, 152257110], hash(0x1ca20af9c967d2f3)
#pragma OPENCL FP_CONTRACT OFF
kernel void k(int limit, global int *counts, local float *tile18, global uint *results) {
    long x = (long)get_global_id(0);
    long id = x;
    long lid = (long)get_local_id(0);
    long size = (long)get_local_size(0);
    local float tile[174];
    float *cursor = tile18;
    uint v = 0u;
    long s = 0L;
    float held = 0.0f;
    long i38 = 0L;
    uint digest = 0u;
    tile[lid] = 44.50568f;
    tile18[lid] = 0.0f;
    cursor = tile18 + lid;
    atomic_inc(&counts[0L] + 1 + (atomic_inc(&counts[0L]) & 7));
    barrier(CLK_LOCAL_MEM_FENCE);
    for (s = 1L; s < size; s = s * 2L) {
        if (lid >= s) {
            held = tile[lid - s];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        tile[lid] = held;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (i38 = 1L; i38 < ((long)limit); i38 = i38 * 2L) {
        v = work_group_scan_exclusive_add(0u);
        cursor[0L] = cursor[0L] + 1.0f;
    }
    digest = as_uint(cursor[0L]);
    results[id] = digest;
}
