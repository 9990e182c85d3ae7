// run: beside_itself(long[-9223372036854775808, 5, 9223372036854775807, 0], [7; 4]) global=4 => _, [1, 0, 0, 0]
// run: with_the_id(long[9223372036854775801], [0; 64]) global=64 => _, [1; 64]
// run: with_constants([0; 12]) global=12 => [1, 1, 1, 1, 1, 0, 0, 1, 1, 1, 1, 1]
// run: from_an_argument(long(9223372036854775801), [0; 12]) global=12 => [1, 1, 1, 1, 1, 0, 0, 1, 1, 1, 1, 1]
kernel void beside_itself(global const long *numbers, global int *out) {
    long number = numbers[get_global_id(0)];
    out[get_global_id(0)] = number <= (long)((ulong)number - 1);
}

kernel void with_the_id(global const ulong *start, global int *out) {
    out[get_global_id(0)] = (long)(*start + get_global_id(0) + 7) < (long)*start;
}

kernel void with_constants(global int *out) {
    if ((long)(get_global_id(0) + (LONG_MAX - 6)) < LONG_MAX - 1) out[get_global_id(0)] = 1;
}

kernel void from_an_argument(ulong start, global int *out) {
    if ((long)(start + get_global_id(0)) < (long)(start + 5)) out[get_global_id(0)] = 1;
}
