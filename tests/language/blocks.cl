// options: -cl-std=CL2.0
#define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__

typedef struct { char tag; float4 at; } entry;
typedef int (^operation)(int);
int (^const twice)(int) = ^(int a) { return 2 * a; };

kernel void captures_are_copies(global int *failed, int one) {
    int factor = 7 * one;
    entry e = {'e', (float4)(one)};
    operation scaled = ^(int a) { return a * factor + e.tag + (int)e.at.w; };
    factor = 0;
    e.tag = 0;
    CHECK(scaled(2) == 14 + 'e' + 1 && twice(one) == 2 && ^{ return one + 1; }() == 2);
}

kernel void nested(global int *failed, int one) {
    int count = 0, *counter = &count;
    operation inner = ^int(int a) { ++*counter; return a + one; };
    long (^outer)(void) = ^long {
        operation same = inner;
        for (int i = 0; i < 3; i++)
            if (i == one) return ^(char c) { return same(c) + inner(i) + twice(one); }(10);
        return -1;
    };
    CHECK(outer() == 15 && count == 2);
}

kernel void ranges(global int *failed, int one) {
    size_t global_size[] = {8, 6}, local_size[] = {4, one}, *sizes = global_size;
    ndrange_t flat = ndrange_1D(one, 16, 2), square = ndrange_2D(sizes++, local_size);
    CHECK(flat.workDimension == 1 && flat.globalWorkOffset[0] == 1 && flat.localWorkSize[0] == 2);
    CHECK(square.globalWorkSize[1] == 6 && square.localWorkSize[1] == 1 && sizes == global_size + 1);
    CHECK(get_default_queue() == CLK_NULL_QUEUE && !is_valid_reserve_id(CLK_NULL_RESERVE_ID));
    CHECK(enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, flat, ^{ *failed = -1; }) != CLK_SUCCESS);
}
