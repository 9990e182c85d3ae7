#define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__
#define SAME(a, b) CHECK(all((a) == (b)))

kernel void literals_and_swizzles(global int *failed, int one) {
    int4 v = (int4)(one, (int2)(2, 3), 4), braced = {one, 2};
    SAME(v.wzyx, (int4)(4, 3, 2, 1));
    SAME(braced, (int4)(1, 2, 0, 0));
    SAME((int8)(v, v + 4).odd.hi, (int2)(6, 8));
    v.hi.yx = v.lo;
    v.s0 += v.S1;
    SAME(v, (int4)(3, 2, 2, 1));
    v.xy = v.yx;
    v[one + 1] = 9;
    CHECK(v.x == 2 && v.y == 3 && v.z == 9 && v[one * 3] == 1 && v.wzyx[one] == 9);
    int3 three = v.xyz;
    three.hi = (int2)(7, 8);
    CHECK(three.z == 7 && sizeof three == 16 && vec_step(three) == 4 && vec_step(char) == 1);
    SAME((char2)(one == 1 ? true : false), (char2)(1));
}

kernel void operators(global int *failed, int one) {
    uchar4 bytes = (uchar4)(250, 1, 2, 3) * (uchar)one;
    SAME(bytes + (uchar)10, (uchar4)(4, 11, 12, 13));
    SAME(bytes << 9, (uchar4)(244, 2, 4, 6));
    SAME(bytes > (uchar)2, (char4)(-1, 0, 0, -1));
    float2 f = (float2)(0, 1.5f) * one;
    SAME(!f, (int2)(-1, 0));
    SAME(f * 2 - 1, (float2)(-1, 2));
    int2 mask = (int2)(1, -1) * one;
    SAME(mask ? f : -f - 1, (float2)(-1, 1.5f));
    SAME(mask && mask + 1, (int2)(-1, 0));
    SAME(mask < 0 ? 5 : 6, (int2)(6, 5));
    SAME(-mask++, (int2)(-1, 1));
    SAME(~mask, (int2)(-3, -1));
}

kernel void bits(global int *failed, int one) {
    CHECK(as_uint((uchar4)(one, 2, 3, 4)) == 0x04030201 && as_short4(0x0004000300020001 * one).z == 3);
    CHECK(as_double((uint2)(0, 0x3ff00000 * one)) == 1 && as_float3((int4)(0x3f800000 * one)).z == 1);
    typedef short shorts __attribute__((ext_vector_type(2)));
    shorts s = __builtin_astype(0x00020001 * one, shorts);
    SAME(__builtin_convertvector(s, float2), (float2)(1, 2));
    SAME(__builtin_shufflevector(s, -s, 3, 0, 1, 2), (short4)(-2, 1, 2, -1));
}

kernel void in_memory(global int *failed, int one) {
    float3 list[2] = {(float3)(1, 2, 3), {4, 5, 6}};
    float3 *second = list + one;
    second->zx = list[0].xy;
    (*second)[one] *= 2;
    SAME(list[1], (float3)(2, 10, 1));
    CHECK(((float *)list)[4] == 2);
}
