// Work-items that have returned stay out of a later branch with a barrier, though its condition holds for them.
// run: k([0; 8]) global=8 local=8 => [3, 3, 3, 0, 0, 0, 0, 0]
kernel void k(global int *v) {
    int lid = get_local_id(0);
    if (lid >= 3) return;
    if (lid * 5 % 8 != 7) {
        v[lid] = 1;
        barrier(CLK_GLOBAL_MEM_FENCE);
        v[lid] += 2;
    }
}
