// run: totals([0; 6], [random 1; 300], 300) fenced => [0; 6], _
// run: totals([0; 6], [random 2; 21], 21) fenced => [0; 6], _
// run: totals([0; 6], [random 3; 5], 5) global=32 local=32 fenced => [0; 6], _
// Volatile accesses keep a loop's rounds in order.
#define TOTALS(out, data) { \
    uint sum = 7, most = 0, count = 0, mixed = 0, hash = 1; \
    float real = 0; \
    for (int i = 0; i < n; i++) { \
        uint x = data[i], digits = 0; \
        for (uint rest = x >> 20; rest; rest /= 10) digits++; \
        sum -= x / (digits + 1); \
        if (x & 2) most = max(most, x), count++; \
        hash = 31 * hash + x; \
        real += sqrt((float)x); \
        mixed ^= x << i; \
    } \
    out = (uint8)(sum, most, count, mixed, hash, as_uint(real), 0, 0); \
}

kernel void totals(global int *wrong, global const uint *data, int n) {
    if (get_local_id(0) != 0) return;
    uint8 fast, slow;
    TOTALS(fast, data)
    TOTALS(slow, ((volatile global const uint *)data))
    int8 differs = fast != slow;
    vstore4(differs.lo, 0, wrong);
    vstore2(differs.s45, 2, wrong);
}
