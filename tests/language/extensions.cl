// The rarer parts of clang's dialect.
#define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__
#define FIRST_ODD(a, b) ({ __label__ found; int it = a; if (it & 1) goto found; it = b; found: it; })

enum small : uchar;
enum small : uchar { LOW = 200, HIGH };
typedef enum : long { FAR = 1 } far;
typedef int unary(int);
typedef unsigned wide __attribute__((mode(TI)));
typedef int narrow __attribute__((__mode__(__QI__)));
typedef int int5 __attribute__((ext_vector_type(5)));
union word { int whole; float real; };
struct [[gnu::packed]] tight { char a; int b; };
constant int LOGS[] = {31 - __builtin_clz(64), __builtin_ctzl(1L << 40), __builtin_popcount(-1)};

unary twice;
[[nodiscard]] int twice(int x [[maybe_unused]]) { return 2 * x; }

float weighted(count, values, weight) float weight, values[]; int count; { return values[count - 1] * weight; }

kernel void types(global int *_Nonnull failed, int one) {
    enum small level = HIGH;
    CHECK(sizeof level == 1 && level == 201 && sizeof(far) == 8 && sizeof(struct tight) == 5);
    CHECK(((wide)one << 100) >> 99 == 2 && (narrow)(255 * one) == -1);
    int5 five = {1, 2, 3, 4, one}, pair[2] = {five, five + 1};
    CHECK(sizeof five == 32 && (pair[one] * five).s4 == 2 && five[one + 2] == 4 && five.lo.z == 3);
    long double precise = 1.5L * one;
    CHECK(precise == 1.5 && ((union word)(float)one).whole == 0x3f800000);
}

kernel void functions_and_labels(global int *failed, int one) {
    float values[] = {2, 3};
    CHECK(twice(one) == 2 && weighted(2, values, 0.5f) == 1.5f);
    CHECK(FIRST_ODD(one, 3) == 1 && FIRST_ODD(2 * one, 3) == 3);
    switch (one) {
    case 1: one++; [[fallthrough]];
    default: goto found;
    }
    CHECK(false);
found:
    CHECK(one == 2);
}

kernel void builtins(global int *failed, int one) {
    CHECK(LOGS[0] == 6 && LOGS[1] == 40 && LOGS[2] == 32 && __builtin_bit_cast(int, (float)one) == 0x3f800000);
    int4 v = (int4)(1, -2, 3, 4) * one;
    CHECK(__builtin_reduce_add(v) == 6 && __builtin_reduce_min(v) == -2 && __builtin_elementwise_abs(v).y == 2);
    uint carry;
    CHECK(__builtin_addc(-one, 0, 1, &carry) == 0 && carry == 1 && __builtin_subc(5, one, 1, &carry) == 3 && !carry);
}

kernel void atomics(global int *failed, int one) {
    local int word;
    __atomic_store_n(&word, 5, __ATOMIC_SEQ_CST);
    CHECK(__atomic_fetch_add(&word, one, __ATOMIC_RELAXED) == 5 && __atomic_sub_fetch(&word, 2, __ATOMIC_ACQ_REL) == 4);
    int expected = 3;
    CHECK(!__atomic_compare_exchange_n(&word, &expected, 9, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED) && expected == 4);
    CHECK(__atomic_exchange_n(&word, 7, __ATOMIC_ACQUIRE) == 4 && __sync_lock_test_and_set(&word, one) == 7);
    __sync_lock_release(&word);
    CHECK(__atomic_load_n(&word, __ATOMIC_ACQUIRE) == 0);
}
