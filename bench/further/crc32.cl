// The checksum of each record, a byte at a time through a table.
__kernel void crc32(__global uint *sums, __global const uchar *data, __constant uint *table, int length)
{
    __global const uchar *record = data + get_global_id(0) * length;
    uint crc = ~0u;
    for (int i = 0; i < length; i++)
        crc = table[(crc ^ record[i]) & 255] ^ (crc >> 8);
    sums[get_global_id(0)] = ~crc;
}
