// run: count([0], [0; 101]) global=101 => [101], [1; 101]
// run: count([0], [0; 64]) global=64 => [64], [1; 64]
// run: count([0], [0; 7]) global=7 => [7], [1; 7]
// run: count([0], [0; 53]) global=53 => [53], [1; 53]
kernel void count(global int *total, global int *seen) {
    atomic_inc(total);
    seen[get_global_id(0)]++;
}
