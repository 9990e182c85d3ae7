// One level of a breadth-first search over a graph in compressed rows.
__kernel void bfs_level(__global int *depth, __global const int *starts, __global const int *edges, int n, int level)
{
    int node = get_global_id(0);
    if (node >= n || depth[node] != level)
        return;
    for (int e = starts[node]; e < starts[node + 1]; e++)
        if (depth[edges[e]] < 0)
            depth[edges[e]] = level + 1;
}
