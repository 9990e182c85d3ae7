// options: -D FROM_OPTIONS=nothing
#define INNER(x) ((x).missing)
#define OUTER(x) INNER(x) + 1
#define OUTER(y) INNER(y) + 2
#if 1 / 0
#endif
kernel void k(global int *p) {
#line 100 "generator.py"
    p[0] = OUTER(p[1]);
    p[1] = INNER(1, 2) 0;
    p[2] = FROM_OPTIONS;
}
#include "no such file.h"
