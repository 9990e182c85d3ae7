#define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__

typedef struct { char tag; int2 at; short list[3]; } entry;
typedef struct { int values[400]; } large;
typedef union { uint word; uchar bytes[4]; struct { ushort low, high; }; } view;

entry moved(entry e, int by) { e.at += by; e.list[by]++; return e; }
int overwrite_then_read(entry copy, entry *original) { original->tag = 0; return copy.tag; }
large doubled(large l) { for (int i = 0; i < 400; i++) l.values[i] *= 2; return l; }

kernel void copies(global int *failed, int one) {
    entry a = {'a', (int2)(1, 2), {3, 4}}, b = moved(a, one);
    CHECK(a.at.x == 1 && a.list[1] == 4 && b.at.y == 3 && b.list[1] == 5 && b.list[2] == 0);
    a = moved(moved(a, one), one);
    CHECK(a.at.x == 3 && moved(a, 2).list[one + 1] == 1 && (one ? a : b).at.x == 3 && (b = a).list[1] == 6);
    CHECK(overwrite_then_read(a, &a) == 'a' && a.tag == 0);
    large l = {{one, [399] = 7}}, m = doubled(l);
    CHECK(l.values[399] == 7 && m.values[399] == 14 && m.values[0] == 2 && m.values[200 * one] == 0);
}

kernel void unions(global int *failed, int one) {
    view v = {0x04030201 * one}, w = {.high = 5};
    CHECK(v.bytes[2] == 3 && v.high == 0x0403 && w.word == 0x50000);
    w = v;
    w.low = 0;
    CHECK(w.word == 0x04030000 && v.low == 0x0201);
}

constant struct { int a; struct { int b, c; } inner[2]; char text[4]; } elided = {1, 2, 3, 4, 5, "abc"};
constant int sparse[] = {[4] = 1, 2, [1 ... 2] = 9, [4] = 3};
_Static_assert(sizeof((int2[]){1, 2, 3}) == 24, "each scalar fills a vector");
constant float4 scaled = (float4)(1, 2, 3, 4) * 0.5f + 1;
constant char *constant names[] = {"zero", &"one"[1], elided.text + 2};
constant uint nan_bits[] = {0x7fa00001};

kernel void initialisers(global int *failed, int one) {
    CHECK(elided.inner[one].b == 4 && elided.text[2] == 'c' && elided.text[3] == 0 && nan_bits[0] == 0x7fa00001);
    CHECK(sizeof sparse == 24 && sparse[2 * one] == 9 && sparse[3] == 0 && sparse[4] == 3 && sparse[5] == 2);
    CHECK(scaled.w == 3 && names[one][0] == 'n' && *names[2] == 'c');
    entry filled = {'a', 7, one};
    CHECK(filled.at.y == 7 && filled.list[0] == 1);
    entry list[] = {[1].list[1] = one, 2, 'x', [0] = {.at = (int2)(5)}, [0] = {'y'}};
    CHECK(sizeof list / sizeof *list == 3 && list[1].list[2] == 2 && list[2].tag == 'x' && list[0].at.x == 0);
    const short table[] = {10, 20, 30};
    char text[6] = "hi";
    CHECK(table[one] == 20 && text[one] == 'i' && text[5 * one] == 0 && ((int[]){4, 5})[one] == 5);
    for (int i = 0; i < 3; i++) {
        int fresh[2] = {i};
        CHECK(fresh[one]++ == 0);
    }
}

#pragma pack(push, 2)
struct two { char c; long l; };
#pragma pack(pop)
struct __attribute__((packed)) one { char c; int i; };
struct aligned { char c; char d __attribute__((aligned(32))); };
enum wide { SMALL = 1, HUGE = 1L << 40 };
enum __attribute__((packed)) tiny { A, B };

_Static_assert(sizeof(struct two) == 10 && sizeof(struct one) == 5 && sizeof(struct aligned) == 64, "layout");
_Static_assert(__builtin_offsetof(entry, list[1]) == 18 && (size_t)&((entry *)0)->at == 8, "offsets");
_Static_assert(sizeof(enum wide) == 8 && sizeof SMALL == 4 && sizeof(enum tiny) == 1 && _Alignof(entry) == 8, "enums");
