// run: look_up([0; 200], [random 1; 200], uchar[random 2; 256], ushort[random 3; 50], ulong[random 4; 9]) global=200 local=50 fenced => [0; 200], _, _, _, _
constant char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789";

#define AGREES(space, type, table, index) (table[index] == ((volatile space const type *)table)[index])

kernel void look_up(global int *wrong, global const uint *keys, global const uchar *bytes, global const ushort *shorts,
                    global const ulong *longs) {
    local ushort copy[50];
    copy[get_local_id(0)] = shorts[get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    uint key = keys[get_global_id(0)], place = key % 36;
    bool agrees = AGREES(global, uchar, bytes, key & 255) && AGREES(global, ulong, longs, key % 9);
    if (key & 1) agrees &= AGREES(global, ushort, shorts, 2 * (key % 24) + 3) && copy[key % 50] == shorts[key % 50];
    wrong[get_global_id(0)] = !agrees || letters[place] != (place < 26 ? 'a' + place : '0' + place - 26);
}
