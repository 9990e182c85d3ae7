// Work-items enter the loop at different places, and leave it at different times.
// run: enter([0; 12]) global=12 => [11, 10, 22, 21, 33, 32, 44, 43, 55, 54, 66, 65]
kernel void enter(global int *out) {
    int i = get_global_id(0), total = 0, rounds = i / 2;
    if (i % 2) goto middle;
    do {
        total += 1;
    middle:
        total += 10;
    } while (rounds-- > 0);
    out[i] = total;
}
