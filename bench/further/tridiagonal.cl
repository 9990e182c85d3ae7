// Solves an interleaved tridiagonal system for each work-item, in double: a sweep down and a sweep up.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void tridiagonal(__global double *x, __global const double *off, __global const double *diagonal,
                          __global const double *rhs, int n)
{
    int id = get_global_id(0), stride = get_global_size(0);
    double factor[64], c = 0.0, d = 0.0;
    for (int i = 0; i < n; i++) {
        int at = i * stride + id;
        double pivot = 1.0 / (diagonal[at] - off[at] * c);
        factor[i] = c = off[at] * pivot;
        x[at] = d = (rhs[at] - off[at] * d) * pivot;
    }
    for (int i = n - 2; i >= 0; i--)
        x[i * stride + id] -= factor[i] * x[(i + 1) * stride + id];
}
