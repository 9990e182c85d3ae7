// run: rotate_live([0..96], 80) global=96 local=32 => [10, 9, 8, 7, 6, 5, 4, 3, 18, 17, 16, 15, 14, 13, 12, 11, 26, 25, 24, 23, 22, 21, 20, 19, 34, 33, 32, 31, 30, 29, 28, 27, 42, 41, 40, 39, 38, 37, 36, 35, 50, 49, 48, 47, 46, 45, 44, 43, 58, 57, 56, 55, 54, 53, 52, 51, 66, 65, 64, 63, 62, 61, 60, 59, 74, 73, 72, 71, 70, 69, 68, 67, 82, 81, 80, 79, 78, 77, 76, 75, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94, 95]
kernel void rotate_live(global int *data, int n) {
    local int ring[32];
    int i = get_global_id(0), me = get_local_id(0);
    if (i >= n) return;
    for (int round = 0; round < 3; round++) {
        ring[me] = data[i] + round;
        barrier(CLK_LOCAL_MEM_FENCE);
        data[i] = ring[me ^ 1 << round];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
