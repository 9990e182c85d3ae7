// Each work-item reads and writes a row of fields, which the lanes sort with shuffles.
// run: short_4(short[0..256], short[0; 256], [1; 64]) global=64 fenced => _, short[0..256], [0; 64]
// run: short_16(short[0..1024], short[0; 1024], [1; 64]) global=64 fenced => _, short[0..1024], [0; 64]
// run: int_4([0..256], [0; 256], [1; 64]) global=64 fenced => _, [0..256], [0; 64]
// run: int_8([0..512], [0; 512], [1; 64]) global=64 fenced => _, [0..512], [0; 64]
// run: int_16([0..1024], [0; 1024], [1; 64]) global=64 fenced => _, [0..1024], [0; 64]
// run: int_32([0..2048], [0; 2048], [1; 64]) global=64 fenced => _, [0..2048], [0; 64]
// run: long_4(long[0..256], long[0; 256], [1; 64]) global=64 fenced => _, long[0..256], [0; 64]
// run: long_8(long[0..512], long[0; 512], [1; 64]) global=64 fenced => _, long[0..512], [0; 64]
#define ROWS(T, N) \
    kernel void T##_##N(global const T *in, global T *out, global int *wrong) { \
        int row = get_global_id(0), differences = 0; \
        for (int k = 0; k < N; k++) differences |= in[row * N + k] ^ (row * N + k); \
        for (int k = 0; k < N; k++) out[row * N + k] = row * N + k + differences; \
        wrong[row] = differences; \
    }

ROWS(short, 4)
ROWS(short, 16)
ROWS(int, 4)
ROWS(int, 8)
ROWS(int, 16)
ROWS(int, 32)
ROWS(long, 4)
ROWS(long, 8)
