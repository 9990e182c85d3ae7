// run: slide([random 1; 256], [random 2; 256], 9) global=1 => hash(0x8e074a6ca8ff97b), hash(0x33df5bf39fe2d71d)
// run: slide([random 1; 256], within(0, 128), 9) global=1 => hash(0x9dbcc4b08d0195ff)
kernel void slide(global uint *a, global uint *b, int rounds) {
    uint8 sum = 1;
    for (int i = 0; i < rounds; i++) {
        uint8 row = vload8(0, a + 3 * i + 30);
        vstore8(row.s10325476 + sum, 0, b + 3 * i + 1);
        sum = sum * 3 + row + vload8(0, a + 3 * i + 35).s0;
    }
    for (int i = 1; i < 17; i++) a[i] += a[i - 1];
    for (int i = 0; i < 16; i++) b[100 + i] = a[133 + i] ^ sum.s3;
}
