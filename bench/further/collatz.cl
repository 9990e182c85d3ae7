// Steps until each number reaches 1: 64-bit integers, and trip counts that differ widely.
__kernel void collatz(__global ushort *steps, ulong first)
{
    ulong n = first + get_global_id(0);
    ushort count = 0;
    for (; n != 1; count++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    steps[get_global_id(0)] = count;
}
