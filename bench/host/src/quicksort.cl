// One work-item splits a range and enqueues its parts. A short range is ranked, by one work-item for each key.

void sort(global uint *keys, global uint *sorted, int first, int count) {
    queue_t queue = get_default_queue();
    if (count <= 64) {
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(count), ^{
            int own = get_global_id(0), rank = 0;
            uint key = keys[first + own];
            for (int other = 0; other < count; other++)
                rank += keys[first + other] < key || (keys[first + other] == key && other < own);
            sorted[first + rank] = key;
        });
        return;
    }
    enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{
        uint pivot = keys[first + (count - 1) / 2];
        int low = first - 1, high = first + count;
        while (true) {
            do low++; while (keys[low] < pivot);
            do high--; while (keys[high] > pivot);
            if (low >= high) break;
            uint key = keys[low];
            keys[low] = keys[high];
            keys[high] = key;
        }
        sort(keys, sorted, first, high + 1 - first);
        sort(keys, sorted, high + 1, first + count - high - 1);
    });
}

kernel void k(global uint *keys, global uint *sorted, int count) { sort(keys, sorted, 0, count); }
