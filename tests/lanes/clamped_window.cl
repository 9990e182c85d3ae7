// run: window([0; 900], [random 1; 900], 90, 10, 1) global=90x10 fenced => hash(0x42ed4d14f2672c53), hash(0xddcd0a353f297c6a)
// run: window([0; 900], [random 2; 900], 45, 20, 2) global=45x20 fenced => hash(0x562d406452133f72), hash(0x7ebe71278e8190e1)
kernel void window(global uint *out, global const uint *in, int width, int height, int radius) {
    int x = get_global_id(0), y = get_global_id(1);
    uint total = 0;
    for (int j = max(y - radius, 0); j <= min(y + radius, height - 1); j++)
        for (int i = max(x - radius, 0); i < min(x + radius + 1, width); i++) total = 5 * total + in[j * width + i];
    out[y * width + x] = total;
}
