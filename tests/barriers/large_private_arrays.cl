// The group's arrays, which live across a barrier, are larger than any thread's stack.
// run: keep([0; 4096], 4095) global=4096 local=4096 => [0..4096]
kernel void keep(global int *out, int last) {
    int mine[4096], me = get_local_id(0);
    for (int i = 0; i <= last; i += 65) mine[i] = me + i;
    barrier(CLK_LOCAL_MEM_FENCE);
    int at = me % 64 * 65;
    out[me] = mine[at] - at;
}
