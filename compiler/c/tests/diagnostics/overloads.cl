__attribute__((overloadable)) int twice(int x) { return 2 * x; }
__attribute__((overloadable)) float twice(float x) { return 2 * x; }
kernel void k(global int *p) {
    p[0] = twice(1.0);
    p[1] = twice(p);
    p[2] = get_global_id(0, 1);
    p[3] = get_global_linear_id();
}
