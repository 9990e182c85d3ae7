// run: pick([0; 256], [random 1; 256], 64, 100) global=256 fenced => hash(0x2bff440d8fc4d14c), _
// run: pick([0; 256], [random 1; 256], 5, 33) global=256 fenced => hash(0xb817071a33942eca), _
// run: pick([0; 256], [random 1; 256], 128, 256) global=256 fenced => hash(0x385a14018fc36e1e), _
kernel void pick(global int *out, global const int *in, uint distance, uint period) {
    uint i = get_global_id(0);
    if (in[i] & 6) out[i ^ distance] = in[(i + 7) % period] ^ in[i / period] ^ in[min(i, period - 1)];
}
