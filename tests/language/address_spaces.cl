// options: -cl-std=CL3.0
#define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__

int counter = 40;
global int *global cursor = &counter;
global struct { int n; constant char *name; } record = {.name = "abc"};

int next(void) { static global int calls; return ++calls; }
void increment(int *anywhere) { ++*anywhere; }

kernel void generic_pointers(global int *failed, int one) {
    local int shared;
    int own = one;
    shared = 10;
    int *all[] = {&own, &shared, &counter};
    for (int i = 0; i < 3; i++) increment(all[i]);
    CHECK(own == 2 && shared == 11 && *cursor == 41 && *(local int *)all[one] == 11 && all[2] == cursor);
    CHECK(to_private(all[0]) == &own && to_local(all[one]) == &shared && *to_global(all[2]) == 41);
    CHECK(!to_global(all[0]) && !to_private(all[one]) && !to_local(all[2]));
}

kernel void statics(global int *failed, int one) {
    constant int table[] = {3, 4};
    CHECK(next() == 1 && next() == 2 && record.n == 0 && record.name[one] == 'b' && table[one] == 4);
}
