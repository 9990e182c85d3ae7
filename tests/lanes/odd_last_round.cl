// run: sum([0; 96], [random 1; 1000], 1000) global=96 fenced => hash(0xdeed994043167859), hash(0xe3cd0e4c92f1735)
// run: sum([0; 96], [random 2; 961], 961) global=96 fenced => hash(0x3f008c4e059915be), hash(0xaa7d6bd1ed14d970)
// run: sum([0; 96], [random 3; 150], 150) global=96 fenced => hash(0x33ff5a0d573113e3), hash(0x1bd60a4613eb6141)
kernel void sum(global uint *out, global const uint *in, int n) {
    uint total = 0;
    int i = get_global_id(0);
    for (; i < n; i += get_global_size(0)) total = 3 * total + in[i];
    out[get_global_id(0)] = total + i;
}
