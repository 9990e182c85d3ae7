// Which work-item gets which number is open, but each number is given out once.
// run: tickets([0], [0; 100]) global=100 => [100], [1; 100]
// run: tickets([0], [0; 192]) global=24x8 local=12x4 => [192], [1; 192]
kernel void tickets(global int *next, global int *taken) { taken[atomic_inc(next)]++; }

// run: ranges([0], [0; 60]) global=45 local=15 => [60], [1; 60]
kernel void ranges(global int *next, global int *taken) {
    int count = get_global_id(0) % 3 * 2 - 1;
    if (count < 0) return;
    for (int first = atomic_add(next, count); count--;) taken[first + count]++;
}

// run: local_tickets([0; 74]) global=74 local=37 => [1; 74]
kernel void local_tickets(global int *taken) {
    local int left;
    if (get_local_id(0) == 0) left = get_local_size(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    taken[get_group_id(0) * get_local_size(0) + atomic_dec(&left) - 1]++;
}

// run: retries(float[0, 0]) global=101 => float[2550, 2500]
kernel void retries(global float *sums) {
    volatile global int *sum = (global int *)sums + get_global_id(0) % 2;
    for (int old = 0, seen; (seen = atomic_cmpxchg(sum, old, as_int(as_float(old) + get_global_id(0)))) != old;) old = seen;
}

// run: locked([0], [0]) global=70 => [0], [70]
kernel void locked(volatile global int *lock, volatile global int *count) {
    while (atomic_xchg(lock, 1)) {}
    ++*count;
    atomic_xchg(lock, 0);
}
