// The median of each pixel's neighbourhood in packed RGB, by a partial selection sort in a private array.
__kernel void median3x3(__global uchar *out, __global const uchar *in, int width)
{
    int x = get_global_id(0), y = get_global_id(1);
    uchar3 window[9];
    for (int i = 0; i < 9; i++)
        window[i] = vload3((y + i / 3) * (width + 2) + x + i % 3, in);
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++) {
            uchar3 low = min(window[i], window[j]);
            window[j] = max(window[i], window[j]);
            window[i] = low;
        }
    vstore3(window[4], y * width + x, out);
}
