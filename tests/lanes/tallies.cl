// run: tally([5; 16], [0; 4], [-1; 2], [random 1; 8192]) global=8192 local=64 => hash(0x33175157f2fd040a), hash(0x8c6ee3f8f5caa7b2), hash(0x147e656fcfef857b), hash(0x7fa74181f637b625)
// run: tally([5; 16], [0; 4], [-1; 2], [random 2; 8192]) global=8191 => hash(0x4d8e1ad2f046bab9), hash(0xacc72dd8d6817143), hash(0x147e656fcfef857b), hash(0x823cbe7ddc98de10)
kernel void tally(global int *counts, global int *greatest, global uint *common, global const int *in) {
    int mine = in[get_global_id(0)];
    if (mine & 64) atomic_add(&counts[mine & 15], mine >> 20);
    else atomic_dec(&counts[get_global_id(0) & 15]);
    atomic_max(&greatest[mine >> 4 & 3], mine);
    atomic_and(common + 1, mine | 0xf0f);
}
