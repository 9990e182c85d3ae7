// run: drain([0], [0; 1000], 1000) global=48 local=24 => [1048], [3; 1000]
kernel void drain(global int *next, global int *done, int count) {
    for (int job; (job = atomic_inc(next)) < count;) done[job] += 3;
}
