// `fuel` is the same along x, but an inner loop computes it only for the lanes that are on in each vector.
// options: -cl-fp32-correctly-rounded-divide-sqrt
// run: k(uint(49), float[random 225; 1], float[random 37; 1], float[random 949; 10], int[random 520; 1], uint[random 326; 1], long(-1564200005115279684), uint[random 395; 1]) global=1x1 local=1x1 => float[6.593541], float[29.708977], float[-64.724236, 0.1723119, 2.236164, -69.24987, -70.82899, 67.51034, -68.527176, -37.09027, 31.423954, -43.755962], _, _, uint[0]
// run: k(uint(49), float[random 622; 1], float[random 144; 1], float[random 392; 10], int[random 466; 1], uint[random 521; 1], long(-1564200005115279684), uint[random 62; 1]) global=1x1 local=1x1 => float[0.6275883], float[-34.316967], float[-38.99514, -9.370445, -69.44514, 64.514496, 48.19144, 29.501232, 42.715668, -0.58539754, 27.081429, 46.44992], _, _, uint[0]
// run: k(uint(45), float[random 990; 7504], within(1, 128), float[random 468; 45980], int[random 681; 92], uint[random 232; 5], long(0), uint[random 343; 924]) global=92x8 local=23x4 offset=12x1 => hash(0xc3009881fcd0534e), hash(0x8c828cdde057b57e), _, _, hash(0x35263cfa2406c63b)
#pragma OPENCL FP_CONTRACT OFF
typedef struct { long f0; long f1; long f2; uint f3; int f4; uint f5; uchar4 f6; } record0;
record0 pass_record0(record0 r) { record0 both[2] = {r, r}; return both[get_work_dim() & 1]; }
kernel void k(uint limit, global float *out, global float *out15, global record0 *out16, global int *in, constant uint *in18, long arg, global uint *results) {
    uint x = (((uint)get_group_id(0)) * ((uint)get_local_size(0))) + ((uint)get_local_id(0));
    uint y = (uint)get_global_id(1);
    uint id = (y * (((uint)get_global_size(0)) + ((uint)get_global_offset(0)))) + x;
    uint total = (((uint)get_global_size(1)) + ((uint)get_global_offset(1))) * (((uint)get_global_size(0)) + ((uint)get_global_offset(0)));
    uint lid = (((uint)get_local_id(1)) * ((uint)get_local_size(0))) + ((uint)get_local_id(0));
    uint size = ((uint)get_local_size(1)) * ((uint)get_local_size(0));
    uint group = (((uint)get_group_id(1)) * ((uint)get_num_groups(0))) + ((uint)get_group_id(0));
    uint l = (uint)get_local_id(0);
    uint l13 = (uint)get_local_id(1);
    long a = arg;
    long v = 3651858809158639350L;
    uint v23 = convert_uint_sat(v);
    float v24 = 0.34477875f;
    uint v25 = convert_uint_sat(a);
    float v26 = -12.113918f;
    uint i = 0u;
    int fuel = 3;
    uint digest = 0u;
    #pragma unroll
    for (i = min(l13, 3u); i < (id % 8u); i = i + 1u) {
        if (0) {
            goto label2;
        }
        if (((uint)((((ulong)((long)(convert_uint_rte(fmin(fmax(out15[id + (total * 7u)], 1.0f), 120.0f))))) * ((ulong)((long)l))) >> 32UL)) != ((((i >> 3u) - size) < 200u) ? in18[(i >> 3u) - size] : 3u)) {
            goto label1;
        }
        v24 += v24;
        v23 = ((((convert_uint_sat(in[(uint)max(((int)(lid + y)) - 2, 0)])) >> 8u) & 16776960u) | (v23 * v23)) & ((((convert_uint_sat(in[(uint)max(((int)(lid + y)) - 2, 0)])) >> 8u) & 16776960u) | (v23 * v23));
        label1:;
        out15[id + (total * 1u)] = out15[id + (total * 1u)] + ((v26 == v24) ? v26 : v24);
        if (((id & 1u) == 0u) || ((l != group) || (a == (convert_long_rte(fmin(fmax(out15[id + (total * 7u)], -100.0f), 120.0f)))))) {
            v23 += convert_uint_sat((float)in18[4u % 200u]);
        }
        if ((lid < total) && (((uint)max(((int)limit) - 16, 0)) > 3u)) {
            out16[(id * 5u) + ((3u + 7u) & 3u)].f3 = v25 + (convert_uint_sat(in[lid]));
            v26 = -20.790215f;
            out[id + (total * 6u)] = out[id + (total * 6u)] + (trunc(sqrt(fabs(v26 + v24))));
        }
        label2:;
        v = (long)(((ulong)v) + ((ulong)((long)(-((ulong)((long)out16[(id * 5u) + ((id + l13) & 3u)].f3))))));
        if ((fuel > 0) && ((i & 2u) == 0u)) {
            fuel = fuel - 1;
            goto label1;
        }
    }
    digest = (uint)(1UL ^ (as_ulong(a) >> 31UL));
    digest = 0u;
    digest = v23;
    digest += as_uint(v24);
    digest = digest + v25;
    digest = 0u;
    results[id] = 0u;
}
