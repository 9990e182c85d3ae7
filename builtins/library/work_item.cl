// Work-item functions, barriers and fences, address-space tests, clocks and hints.

@ QUERY=global_id:0,local_id:0,group_id:0,global_offset:0,global_size:1,local_size:1,num_groups:1
size_t get_$QUERY(uint dimension) {
    size_t last = ir_select(dimension == 2, ir_$QUERY(2), $QUERY.2);
    return ir_select(dimension == 0, ir_$QUERY(0), ir_select(dimension == 1, ir_$QUERY(1), last));
}

@ since=200
size_t get_enqueued_local_size(uint dimension) {
    size_t last = ir_select(dimension == 2, ir_enqueued_local_size(2), 1);
    return ir_select(dimension == 0, ir_enqueued_local_size(0), ir_select(dimension == 1, ir_enqueued_local_size(1), last));
}

@
uint get_work_dim(void) { return ir_dimensions(); }

@ since=200
size_t get_global_linear_id(void) {
    size_t row = (ir_global_id(2) - ir_global_offset(2)) * ir_global_size(1) + (ir_global_id(1) - ir_global_offset(1));
    return row * ir_global_size(0) + (ir_global_id(0) - ir_global_offset(0));
}

@ since=200
size_t get_local_linear_id(void) {
    return (ir_local_id(2) * ir_local_size(1) + ir_local_id(1)) * ir_local_size(0) + ir_local_id(0);
}

@
uint __work_group_size(void) { return ir_local_size(0) * ir_local_size(1) * ir_local_size(2); }

@
void barrier(cl_mem_fence_flags flags) { ir_barrier(); }

@ since=200
void work_group_barrier(cl_mem_fence_flags flags) { ir_barrier(); }

@ since=200
void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    atomic_work_item_fence(flags, memory_order_acq_rel, scope);
    ir_barrier();
}

// A work-group never leaves its thread, so only global memory and wider scopes need a fence. Programs of OpenCL C 1.x,
// which has no scopes, use these three between groups.
@ KIND=,read_,write_
void $KINDmem_fence(cl_mem_fence_flags flags) {
    if (flags & CLK_GLOBAL_MEM_FENCE) ir_fence();
}

@ since=200
void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
    bool leaves_group = (scope == memory_scope_device) | (scope == memory_scope_all_devices);
    if (leaves_group & (order != memory_order_relaxed) & (flags != CLK_LOCAL_MEM_FENCE)) ir_fence();
}

@ SPACE=local,private
bool __is_$SPACE(const void *pointer) {
    return ((size_t)pointer >= (size_t)ir_$SPACE_start()) & ((size_t)pointer < (size_t)ir_$SPACE_end());
}

@
bool __is_global(const void *pointer) { return !(__is_local(pointer) | __is_private(pointer)); }

@ since=200 SPACE=global,local,private
$SPACE void *to_$SPACE(const void *pointer) {
    return ir_select(__is_$SPACE(pointer), ($SPACE void *)pointer, ($SPACE void *)0);
}

@ since=200
cl_mem_fence_flags get_fence(const void *pointer) {
    return ir_select(__is_local(pointer), CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE);
}

@ SCOPE=device,work_group,sub_group
ulong clock_read_$SCOPE(void) { return ir_clock(); }

@ SCOPE=device,work_group,sub_group
uint2 clock_read_hilo_$SCOPE(void) { return as_uint2(ir_clock()); }

@ T=NUMBERS N=WIDTHS
void prefetch(const global $T$N *pointer, size_t count) { ir_prefetch(pointer); }
