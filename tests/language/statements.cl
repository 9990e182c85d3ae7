#define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__

int classify(int n) {
    int result = 0;
    switch (n) {
    case 1: result += 1;
    case 2: result += 10; break;
    default: result = -1;
    case 5 ... 7: return result + 100;
    case -3: { for (;;) { if (++result > 2) break; } }
    }
    return result;
}

kernel void switches(global int *failed, int one) {
    CHECK(classify(one) == 11 && classify(2 * one) == 10 && classify(6 * one) == 100);
    CHECK(classify(4 * one) == 99 && classify(-3 * one) == 3);
    int count = 10 * one, copied = 0, rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { copied++;
    case 3: copied++;
    case 2: copied++;
    case 1: copied++;
            } while (--rounds > 0);
    }
    CHECK(copied == 10);
}

kernel void loops(global int *failed, int one) {
    int sum = 0, tests = 0, i = 0;
#pragma unroll
    for (int i = 0; tests++, i < 6; i++) {
        if (i == one) continue;
        switch (i) { case 2: continue; case 3: break; }
        sum += i;
    }
    CHECK(sum == 12 && tests == 7);
    do { if (i++ < 3) continue; break; } while (one);
    CHECK(i == 4);
    while (({ int left = --i; left > 0; })) sum++;
    __attribute__((opencl_unroll_hint(2))) while (i < 0) sum = 0;
    CHECK(sum == 15);
}

kernel void jumps(global int *failed, int one) {
    int trace = 0;
    if (one) goto middle;
again:
    trace = trace * 10 + 1;
middle:
    trace = trace * 10 + 2;
    if (trace < 100) goto again;
    for (int i = 0;; i++)
        for (int j = 0; j < 3; j++)
            if (i * j == 4) goto out;
    trace = 0;
out:
    if (0) { inside: trace++; goto end; }
    goto inside;
end:
    CHECK(trace == 213);
}

typedef int number;
kernel void scopes(global int *failed, int one) {
    int x = one;
    { int x = 5; { number number = x; x = number * 2; } CHECK(x == 10); }
    { enum { x = 7 }; struct number { int n; } s = {x}; CHECK(s.n == 7); }
    int step = x + 1, length = step;
    CHECK(length == 2);
}
