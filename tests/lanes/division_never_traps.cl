// Some work-items divide by zero, and some the least number by -1. The others' results must be exact.
// run: divide([1; 48], long[0; 48], 1) global=48 => [0; 48], _
#define DIVIDE(T, least) { \
        T a = i % 3 == 1 ? least : 100, b = i % 3 == 0 ? one - 1 : i % 3 == 1 ? -one : 7, q = a / b, r = a % b; \
        sink[i] += q + r + a / (T)(one - 1) + a / (T)0; \
        wrong |= i % 3 == 2 && (q != 14 || r != 2); \
    }

kernel void divide(global int *errors, global long *sink, int one) {
    int i = get_global_id(0), wrong = 0;
    DIVIDE(char, CHAR_MIN) DIVIDE(short, SHRT_MIN) DIVIDE(int, INT_MIN) DIVIDE(long, LONG_MIN)
    DIVIDE(uint, 0) DIVIDE(ulong, 0)
    errors[i] = wrong;
}
