// run: divide([0; 64], [1, -1, 3, 7, -7, 49, 65535, 65537, 2147483647, -2147483648], 10) global=64 => [0; 64], _
kernel void divide(global int *wrong, global const int *divisors, int count) {
    int id = get_global_id(0);
    for (int k = 0; k < count; k++) {
        int d = divisors[k];
        // Multiples of the divisor and their neighbours, from both ends of the range.
        int a = (uint)d * (id & 4 ? INT_MAX / (long)d - id / 8 : id / 8) + id % 3 - 1;
        uint u = UINT_MAX / (uint)d * (uint)d - id % 2;
        ushort s = USHRT_MAX - id, t = d | 1;
        long rest = a - (long)(a / d) * d;
        bool is_right = (abs(rest) < abs((long)d) && rest * a >= 0) || (a == INT_MIN && d == -1);
        is_right &= u - (ulong)(u / d) * (uint)d < (uint)d && (uint)(s - ((ushort2)s / t).x * t) < t;
        wrong[id] += !is_right;
    }
}
