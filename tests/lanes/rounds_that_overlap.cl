// run: shifted([0], [random 1; 400], [random 1; 400], 100, 0) => [0], _, _
// run: shifted([0], [random 2; 400], [random 2; 400], 100, 1) => [0], _, _
// run: shifted([0], [random 3; 400], [random 3; 400], 99, 15) => [0], _, _
// run: shifted([0], [random 4; 400], [random 4; 400], 37, 16) => [0], _, _
// run: shifted([0], [random 5; 400], [random 5; 400], 64, -3) => [0], _, _
// run: shifted([0], [random 6; 400], [random 6; 400], 3, 40) => [0], _, _
// Volatile accesses keep a loop's rounds in order.
#define LOOPS(data) \
    for (int i = 50; i < 50 + n; i++) data[i + distance] = 3 * data[i] + i; \
    for (int i = n + 200; i >= 200; i -= 2) if (data[i] & 1) data[i - 4] ^= data[i]; \
    for (uint i = 0; i <= n; i++) data[2 * i + 1] += data[2 * i];

kernel void shifted(global int *wrong, global uint *fast, volatile global uint *slow, int n, int distance) {
    LOOPS(fast)
    LOOPS(slow)
    for (int i = 0; i < 400; i++) *wrong += fast[i] != slow[i];
}
