// run: grid([0; 1200], [random 1; 1200], 35, 7) global=1100 => hash(0xa8c0f4db4691fc46), hash(0x5ea3756da5f67bb6)
// run: grid([0; 1200], [random 2; 1200], 3, 5) global=1003 offset=0 => hash(0x69c4aac56eb1d4d4), hash(0xd603d5dc51523b7c)
// run: grid([0; 1200], [random 3; 1200], 35, 7) global=900 offset=11 => hash(0xfd06d4e2c1de21da), hash(0xe5ed325f3876743d)
kernel void grid(global int *out, global const int *in, int width, int height) {
    int i = get_global_id(0), x = i % width, y = i / width % height, z = i / width / height;
    out[i] = in[(z * height + y) * width + max(x - 1, 0)] ^ (x + 100 * y + 10000 * z);
}
