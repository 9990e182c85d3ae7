// Encrypts a 64-byte block for each work-item, with the state as four vectors.
#define MIX(a, b, c, d) \
    a += b; d = rotate(d ^ a, (uint4)16); c += d; b = rotate(b ^ c, (uint4)12); \
    a += b; d = rotate(d ^ a, (uint4)8);  c += d; b = rotate(b ^ c, (uint4)7);

__kernel void chacha20(__global uint16 *out, __global const uint16 *in, __constant uint16 *key)
{
    uint16 start = *key;
    start.sc += get_global_id(0);
    uint4 a = start.lo.lo, b = start.lo.hi, c = start.hi.lo, d = start.hi.hi;
    for (int round = 0; round < 10; round++) {
        MIX(a, b, c, d)
        b = b.yzwx; c = c.zwxy; d = d.wxyz;
        MIX(a, b, c, d)
        b = b.wxyz; c = c.zwxy; d = d.yzwx;
    }
    out[get_global_id(0)] = in[get_global_id(0)] ^ (start + (uint16)(a, b, c, d));
}
