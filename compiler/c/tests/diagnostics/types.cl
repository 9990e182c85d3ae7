constant int table[2] = {1, 2};
typedef struct { int a; } box;
kernel void k(global float4 *v, local int *shared, int *loose) {
    table[0] = 3;
    global int *wrong = shared;
    v[0] = v[0] * 2.0;
    v[1] = (int4)(1);
    v[2].xx = 0;
    v[3] = (float4)(1, 2, 3);
    box b = {1, 2};
    b.c = v->q;
    int n = *shared, sized[n];
    global int *warned = v;
}
