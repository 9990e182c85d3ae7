// The conditions are uniform, but come from memory. Each round must run once for each work-item.
// run: rounds([0; 40], [1, 0, 2, 1, 2]) global=40 local=20 => [222; 40], _
// run: stragglers([0; 48], 3) global=48 local=24 => [0; 48]
// run: early_leavers([0; 64], [1, 0]) global=64 local=32 => [0; 64], _
kernel void rounds(global int *counts, global const int *plan) {
    local int ring[20];
    int me = get_local_id(0), total = 0;
    for (int round = 0; round < 5; round++) {
        if (plan[round] == 1) {
            ring[me] = me + round;
            barrier(CLK_LOCAL_MEM_FENCE);
            total += ring[19 - me] == 19 - me + round;
            barrier(CLK_LOCAL_MEM_FENCE);
        } else if (plan[round] == 2) {
            total += 10;
            barrier(CLK_LOCAL_MEM_FENCE);
            counts[get_global_id(0)] += 100;
        }
    }
    counts[get_global_id(0)] += total;
}

// Only the first rounds have a barrier, and the work-items differ in how many more they run.
kernel void stragglers(global int *errors, int together) {
    local int ring[24];
    int me = get_local_id(0), total = 0;
    for (int round = 0; round < together + me % 5; round++) {
        if (round < together) {
            ring[me] = round;
            barrier(CLK_LOCAL_MEM_FENCE);
            total += ring[23 - me];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        total += 10;
    }
    errors[get_global_id(0)] = total - 3 - 10 * (together + me % 5);
}

// A whole group returns before the barrier, and single work-items after it.
kernel void early_leavers(global int *errors, global const int *skips) {
    local int ring[32];
    int me = get_local_id(0);
    if (skips[get_group_id(0)]) return;
    ring[me] = me;
    errors[get_global_id(0)] = me % 3;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me % 3 == 0) return;
    errors[get_global_id(0)] -= (31 - ring[31 - me]) % 3;
}
