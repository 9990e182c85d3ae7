// Work-items with few rounds left stay in one loop with the rest, or the reduction misses them.
// options: -cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt
// run: k(int(207), char[random 664; 542], char[random 891; 1], uchar[random 884; 16], char(-123), uint[random 513; 542]) global=128x2x1 local=64x2x1 offset=4294967274x4294967256x4294967258 => hash(0xbc64469b40ad66c8), _, uchar[118, 203, 172, 13, 4, 101, 69, 73, 5, 214, 8, 0, 168, 16, 9, 13], hash(0xd1e51266d18aa4b6)
#pragma OPENCL FP_CONTRACT OFF
__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(int width, global char *out, global char *in, global uchar *common, char arg, global uint *results) {
    uint x = (uint)(get_global_id(0) - get_global_offset(0));
    uint y = ((uint)get_global_id(1)) - ((uint)get_global_offset(1));
    uint id = ((1u + y) * ((uint)width)) + x;
    uint lane = get_sub_group_local_id();
    global char *p = in;
    char a = arg;
    uint at32 = id;
    uint i36 = 0u;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (i36 = 0u; i36 < lane; i36 = i36 + 1u) {
        at32 = sub_group_non_uniform_reduce_add(1u);
        out[id] = (char)((ulong)((long)((char)((((char)0) < a) ? p[0u] : ((char)common[at32])))));
    }
    results[id] = 0u;
}
