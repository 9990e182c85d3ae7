// options: -cl-std=CL2.0
void takes(int (^block)(void));
kernel void k(read_only pipe int in, global int *out, queue_t queue) {
    int n = 1;
    int (^count)(void) = ^{ return ++n; };
    float (^real)(void) = ^{ return n; };
    write_pipe(in, &n);
    read_pipe(in, &queue);
    enqueue_kernel(queue, 0, ndrange_1D(1), ^(local void *scratch) { *out = 1; });
}
