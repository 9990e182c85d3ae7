// Forces between atoms within a cut-off, from a neighbour list that is stored by columns.
__kernel void lennard_jones(__global float4 *force, __global const float4 *position,
                            __global const int *neighbours, int count, float cutoff2)
{
    int i = get_global_id(0), n = get_global_size(0);
    float4 mine = position[i], sum = 0.0f;
    for (int j = 0; j < count; j++) {
        float4 d = mine - position[neighbours[j * n + i]];
        float r2 = d.x * d.x + d.y * d.y + d.z * d.z;
        if (r2 < cutoff2) {
            float inverse = 1.0f / r2, sixth = inverse * inverse * inverse;
            sum.xyz += d.xyz * (inverse * sixth * (2.0f * sixth - 1.0f));
        }
    }
    force[i] = sum;
}
