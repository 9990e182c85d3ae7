// run: rows([0; 40], [random 1; 4000], 100) global=40 fenced => [0; 40], _
// run: rows([0; 40], [random 2; 1280], 32) global=40 fenced => [0; 40], _
kernel void rows(global int *wrong, global const uint *data, int width) {
    int row = get_global_id(0), end = (row + 1) * width - row % 3 * 15;
    uint fast = 1, slow = 1;
    for (int i = row * width; i < end; i++) fast = 33 * fast ^ data[i];
    for (int i = row * width; i < end; i++) slow = 33 * slow ^ ((volatile global const uint *)data)[i];
    wrong[row] = fast != slow;
}
