// options: -D SUM="1 + 2" -DTEXT=\"ab\" -D TWICE(x)=x;x;
#define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__
typedef unsigned int uint;;

inline int plain_inline(const int *__restrict__ p) { return *p; }
static inline __attribute__((always_inline, overloadable)) int kind(int x) { return 1; }
static __attribute__((overloadable)) int kind(float x) { return 2; }
static __attribute__((overloadable)) int kind(global int *x) { return 3; }
static __attribute__((overloadable)) int kind(int *x) { return 4; }
#define SWAP(a, b) ({ __typeof__(a) kept = a; a = b; b = kept; })

kernel void extensions(global int *failed, int one) {
    int a = one, b = SUM;
    SWAP(a, b);
    TWICE(a++)
    CHECK(a == 5 && plain_inline(&b) == 1 && TEXT[1] == 'b' && __func__[0] == 'e');
    CHECK(kind((char)1) == 1 && kind(1.0f) == 2 && kind(failed) == 3 && kind(&a) == 4);
    CHECK(_Generic(1.0f, int: 0, float: 1, default: 2) == 1 && __builtin_types_compatible_p(uint, unsigned));
    __auto_type wide = 1L + one;
    const int size = 2;
    int sized[size];
    _Pragma("unroll") for (int i = 0; i < size; i++) sized<:i:> = i;
    CHECK(sizeof wide == 8 && sized[one] == 1 && 0b101 == 5 && '\377' == -1 && (get_work_dim)() == 1);
}

kernel void builtins(global int *failed, int one) {
    CHECK(__builtin_expect(one, 0) && __builtin_clz(one) == 31 && __builtin_ctzl(8L * one) == 3);
    CHECK(__builtin_popcount(255 * one) == 8 && __builtin_bswap32(0x01020304 * one) == 0x04030201);
    CHECK(__builtin_bswap16(0x0102 * one) == 0x0201 && __builtin_bswap64(one) == 1UL << 56);
    CHECK(__builtin_rotateright32(one, 1) == 0x80000000 && __builtin_fabsf(-one) == 1 && __builtin_constant_p(2 * 3));
    CHECK(__builtin_ffs(8 * one) == 4 && __builtin_parity(7 * one) == 1 && __builtin_bitreverse8(one) == 128);
    int sum;
    ulong product;
    CHECK(__builtin_add_overflow(INT_MAX, one, &sum) && sum == INT_MIN && !__builtin_ssub_overflow(0, one, &sum));
    CHECK(__builtin_mul_overflow(ULONG_MAX, 2UL * one, &product) && product == ULONG_MAX - 1);
    CHECK(atomic_add(failed, 0u) == 0 && __sync_or_and_fetch(failed, 0) == 0 && __FLT_MAX__ == FLT_MAX);
    __asm__ volatile("" ::: "memory");
    char bytes[8];
    __builtin_memset(bytes, 1, sizeof bytes);
    __builtin_memset(bytes, 2, 2 * one);
    __builtin_memmove(bytes + 1, bytes, 3 * one);
    uint word;
    __builtin_memcpy(&word, bytes, 4);
    CHECK(word == 0x01020202);
}
