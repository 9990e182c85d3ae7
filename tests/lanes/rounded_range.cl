// run: guarded([0; 4096], 50, 37) global=64x48 local=16x16 fenced => hash(0x3bb25d1dc2e8f357)
// run: guarded([0; 4096], 0, 37) global=64x48 local=16x16 => hash(0xa6bc5e0121c53e48)
// run: guarded([0; 4096], 60, 40) global=48x32 offset=16x9 local=16x16 => hash(0xfc26c3f01a31cf58)
kernel void guarded(global int *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y > height) return;
    out[y * 64 + x] = x * y + get_global_size(0);
}
