// `sample.spv` is this file after:
// clang-15 -c -target spir64 -cl-std=CL2.0 -O1 -emit-llvm sample.cl && llvm-spirv-15 sample.bc
typedef struct node { int key; float4 weight; global struct node *next; } node;
typedef struct { int key; float4 weight; } entry;
global int total = 3;
global int *global cursor = &total;

__attribute__((noinline)) entry raised(entry n) { n.key++; return n; }

__attribute__((reqd_work_group_size(8, 1, 1)))
kernel void sample(global node *nodes, entry first, read_only pipe int keys, read_only image2d_t image, local float *sums) {
    const sampler_t sampler = CLK_FILTER_LINEAR;
    int id = get_global_id(0), key;
    read_pipe(keys, &key);
    nodes[id].key = raised(first).key;
    for (global node *at = nodes; at; at = at->next) {
        switch (at->key) {
        case 1: at->weight = read_imagef(image, sampler, at->weight.xy); break;
        case 7: sums[id] = sin(at->weight.z) + work_group_reduce_add(key); break;
        default: atomic_max(&at->key, convert_uchar_sat(at->weight.w));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    printf("%d %v4hlf\n", key, vload4(id, sums));
    enqueue_kernel(get_default_queue(), 0, ndrange_1D(4), ^(local void *scratch) { nodes[id].key = *cursor; }, 5u);
}
