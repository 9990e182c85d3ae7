// A narrowed index is no run of neighbours. Each wrap falls within a vector.
// run: wrap([1; 40], [0..65536], 65531) global=40 fenced => [0; 40], _
kernel void wrap(global int *errors, global const int *numbers, int start) {
    int i = get_global_id(0), wanted = i < 5 ? start + i : i - 5;
    uint wrapped = (uint)i + (uint)(start - 65536);
    errors[i] = numbers[(ushort)(i + start)] != wanted || numbers[(uchar)(i + start)] != wanted % 256
        || (numbers + 128)[(char)(i + start + 128)] != wanted % 256 || (i >= 5 && numbers[wrapped] != wanted);
}
