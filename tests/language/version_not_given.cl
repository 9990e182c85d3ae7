// Without `-cl-std`, a program that only OpenCL C 3.0 allows is built as that.
static const int PRIMES[] = {2, 3, 5};

void check(int *failed, bool holds, int line) {
    if (!holds) *failed = line;
}

kernel void later_features(global int *failed, int one) {
    check(failed, work_group_reduce_add(PRIMES[one]) == 3, __LINE__);
}
