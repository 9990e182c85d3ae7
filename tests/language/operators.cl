#define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__

kernel void promotions(global int *failed, int one) {
    uchar u = 200 * one;
    char c = -100 * one;
    CHECK(u + u == 400 && (uchar)(u + u) == 144 && ~u == -201 && -u == -200);
    CHECK(c >> 2 == -25 && (uint)c >> 28 == 15 && c / 7 == -14 && c % 7 == -2);
    CHECK(-one < 0 && !(-one < 0u) && -one < 0L && sizeof(one + 1L) == 8 && sizeof(u + c) == 4);
    CHECK(((uchar4)one << (uchar4)(9 * one)).x == 2 && ((uchar4)1 << 9).x == 2 && ((uchar)one << 9) == 512 && (1 << 33) == 2);
    CHECK((one << 33) == 2 && ((long)one << 33) == 0x200000000);
    u += 100;
    c *= 1.25f;
    CHECK(u == 44 && c == -125);
    bool b = 256 * one;
    CHECK(b == 1 && (bool)(0.25f * one) && !(bool)(0.0 * one) && sizeof b == 1);
}

kernel void order_of_evaluation(global int *failed, int one) {
    int i = one, list[4] = {0};
    CHECK(i++ == 1 && i == 2 && --i == 1);
    list[i++] += 5;
    CHECK(i == 2 && list[1] == 5);
    CHECK((i > 5 && i++) == 0 && (i < 5 || i++) == 1 && i == 2);
    CHECK((i++, i++, i) == 4 && (one ? i : i++) == 4 && i == 4);
    CHECK((i++ ?: 9) == 4 && i == 5 && (one - 1 ?: 9) == 9);
    int a, b = a = i * 2;
    CHECK(a == 10 && b == 10);
}

kernel void floating_point(global int *failed, int one) {
    float x = 2.5f * one, nan = as_float(0x7fc00000 * one);
    CHECK((int)-x == -2 && (uchar)x == 2 && (ulong)(x * 4e18f) > LONG_MAX && (float)(ULONG_MAX * one) == 0x1p64f);
    CHECK(nan != nan && !(nan == nan) && !(nan < x) && !(nan >= x) && (nan ? 1 : 0));
    CHECK(as_uint(-(x - x)) == 0x80000000 && x * x - x == 3.75f && x - x * x == -3.75f && -(x * x) + 1 == -5.25f);
    CHECK(0.1 * one != 0.1f && sizeof(x * 1.0) == 8 && x++ == 2.5f && x == 3.5f);
}

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void halves(global int *failed, int one) {
    half big = 2048 * one, tiny = 0x1p-24h;
    CHECK(big + 1.0h == big && big + 1.0f == 2049 && sizeof(big * 2) == 2 && as_ushort(-tiny) == 0x8001);
    CHECK((half)(2049.0000001 * one) == 2050 && (half)2049.0000001 == 2050 && (half)(2049.0 * one) == 2048);
    CHECK((int)(big * 0.5h) == 1024 && big * big == INFINITY);
}

kernel void long_long(global int *failed, int one) {
    unsigned long long all = -one, product = (unsigned long long)(ULONG_MAX * one) * ULONG_MAX;
    long long negative = -(5LL << 70) * one;
    CHECK(sizeof all == 16 && (ulong)(product >> 64) == ULONG_MAX - 1 && (ulong)product == 1 && all + 1 == 0);
    CHECK(product / ULONG_MAX == ULONG_MAX && (product + 7) % ULONG_MAX == 7 && all / (all - 1) == 1);
    CHECK(negative < 0 && negative >> 70 == -5 && negative / (1LL << 69) == -10 && (negative - 3) % 5 == -3);
    CHECK(1ULL << (63 + one) == (unsigned long long)ULONG_MAX + 1 && (all << (one - 1)) == all && all >> 127 == 1);
    CHECK((double)negative == -0x5p70 && (float)product == INFINITY && (long long)(-0x5p70 * one) == negative);
}

kernel void pointers(global int *failed, int one) {
    int grid[3][5], *first = &grid[0][0], (*row)[5] = grid + one;
    for (int i = 0; i < 15; i++) first[i] = i;
    CHECK((*row)[2] == 7 && row[1][-one] == 9 && 3[first] == 3 && &grid[2] - row == 1 && first - *row == -5);
    int *p = first + 14u * one, *null = 0;
    CHECK(*p-- == 14 && *(p -= 3) == 10 && p > first && !null && null == NULL && (one ? p : 0) == p);
    CHECK((size_t)(first + 2) - (size_t)first == 8 && *(int *)((char *)first + 4) == 1 && *(int *)(size_t)p == 10);
}
