// Members at odd addresses are written whole, and the bytes between them stay as they are.
// run: update([1; 20], uchar[9; 460]) global=20 fenced => [0; 20], _
typedef struct __attribute__((packed)) { uchar before; int number; uchar between; float4 vector; uchar after; } record;

kernel void update(global int *errors, global record *records) {
    int i = get_global_id(0);
    records[i].number += i;
    records[i].vector = (float4)(1, 2, 3, i);
    volatile global uchar *bytes = (global uchar *)records + 23 * i;
    errors[i] = bytes[0] != 9 || bytes[1] != 9 + i || bytes[4] != 9 || bytes[5] != 9 || bytes[9] != 0x3f || bytes[22] != 9
        || records[i].vector.w != i;
}
