// run: reverse([1, 2, 3, 4]) global=4 local=4 => [4, 3, 2, 1]
// run: reverse([0..6]) global=6 local=3 fenced => [2, 1, 0, 5, 4, 3]
kernel void reverse(global int *data) {
    int mine = data[get_global_id(0)];
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[(get_group_id(0) + 1) * get_local_size(0) - 1 - get_local_id(0)] = mine;
}
