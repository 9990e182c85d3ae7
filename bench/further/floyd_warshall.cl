// One step of all-pairs shortest paths, in place; `k` changes at every launch.
__kernel void floyd_warshall(__global int *distance, int n, int k)
{
    int x = get_global_id(0), y = get_global_id(1);
    int through = distance[y * n + k] + distance[k * n + x];
    if (through < distance[y * n + x])
        distance[y * n + x] = through;
}
