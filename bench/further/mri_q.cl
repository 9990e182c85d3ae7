// A sum of plane waves at each voxel, as in non-Cartesian MRI reconstruction.
typedef struct {
    float kx, ky, kz, weight;
} Sample;

__kernel void mri_q(__global float2 *q, __global const float *x, __global const float *y, __global const float *z,
                    __constant Sample *samples, int count)
{
    int i = get_global_id(0);
    float2 sum = 0.0f;
    for (int k = 0; k < count; k++) {
        float phase = 6.2831853f * (samples[k].kx * x[i] + samples[k].ky * y[i] + samples[k].kz * z[i]);
        sum += samples[k].weight * (float2)(cos(phase), sin(phase));
    }
    q[i] = sum;
}
