// Device-side enqueue. Each function packs its arguments into words, after the number of a `Request` to the runtime.
// A queue or an event is a `ulong`, which is 0 or has all bits set if it is null.

@
int __enqueue_kernel(ulong queue, const void *range, uint wait_count, const void *waits, void *event, constant char *kernel_name, const void *block, uint local_count, const ulong *local_sizes) {
    extern ulong __ask_runtime(const ulong *words);
    ulong words[10] = {0, queue, wait_count, (ulong)waits, (ulong)event, (ulong)range, (ulong)kernel_name, (ulong)block, local_count, (ulong)local_sizes};
    return __ask_runtime(words);
}

@
int __enqueue_marker(ulong queue, uint wait_count, const void *waits, void *event) {
    extern ulong __ask_runtime(const ulong *words);
    ulong words[5] = {1, queue, wait_count, (ulong)waits, (ulong)event};
    return __ask_runtime(words);
}

@
ulong __request(ulong number, ulong first, ulong second) {
    extern ulong __ask_runtime(const ulong *words);
    ulong words[3] = {number, first, second};
    return __ask_runtime(words);
}

@
ulong __get_default_queue(void) { return __request(2UL, 0UL, 0UL); }

@
ulong __create_user_event(void) { return __request(3UL, 0UL, 0UL); }

@
void __retain_event(ulong event) { __request(4UL, event, 0UL); }

@
void __release_event(ulong event) { __request(5UL, event, 0UL); }

@
bool __is_valid_event(ulong event) { return __request(6UL, event, 0UL) != 0; }

@
void __set_user_event_status(ulong event, int status) { __request(7UL, event, (ulong)status); }

@
void __capture_event_profiling_info(ulong event, global void *times) { __request(8UL, event, (ulong)times); }

@
uint __get_kernel_work_group_size(constant char *kernel_name) { return __request(9UL, (ulong)kernel_name, 0UL); }

@
uint __get_kernel_preferred_work_group_size_multiple(constant char *kernel_name) {
    return __request(10UL, (ulong)kernel_name, 0UL);
}

@
uint __get_kernel_max_sub_group_size_for_ndrange(const void *range, constant char *kernel_name) {
    return __request(11UL, (ulong)kernel_name, (ulong)range);
}

@
uint __get_kernel_sub_group_count_for_ndrange(const void *range, constant char *kernel_name) {
    return __request(12UL, (ulong)kernel_name, (ulong)range);
}
