// Sub-group functions. A sub-group runs in lockstep and has at most 32 work-items, so a set of them is a `uint`.

@
uint get_max_sub_group_size(void) {
    return ir_min(ir_sub_group_size(), __enqueued_work_group_size());
}

@
uint __enqueued_work_group_size(void) {
    return ir_enqueued_local_size(0) * ir_enqueued_local_size(1) * ir_enqueued_local_size(2);
}

@ F=get_num:__work_group_size,get_enqueued_num:__enqueued_work_group_size
uint $F_sub_groups(void) { return ($F.2() + ir_sub_group_size() - 1) / ir_sub_group_size(); }

@ F=id:/,local_id:%
uint get_sub_group_$F(void) { return (uint)get_local_linear_id() $F.2 ir_sub_group_size(); }

@
uint get_sub_group_size(void) {
    if (__work_group_size() % ir_sub_group_size() == 0) return ir_sub_group_size();
    return ir_min(ir_sub_group_size(), __work_group_size() - get_sub_group_id() * ir_sub_group_size());
}

@
void sub_group_barrier(cl_mem_fence_flags flags) { ir_sub_group_barrier(); }

@ since=200
void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    atomic_work_item_fence(flags, memory_order_acq_rel, scope);
    sub_group_barrier(flags);
}

// Votes and ballots

@ K=,non_uniform_
int sub_group_$Kall(int predicate) { return ir_ballot(!predicate) == 0; }

@ K=,non_uniform_
int sub_group_$Kany(int predicate) { return ir_ballot(predicate) != 0; }

@
int sub_group_elect(void) { return get_sub_group_local_id() == ir_ctz(ir_ballot(true)); }

@ T=NUMBERS
int sub_group_non_uniform_all_equal($T x) { return ir_ballot(x != sub_group_broadcast_first(x)) == 0; }

@
uint4 sub_group_ballot(int predicate) { return (uint4)(ir_ballot(predicate), 0, 0, 0); }

@
int sub_group_inverse_ballot(uint4 ballot) { return ballot.x >> get_sub_group_local_id() & 1; }

@
int sub_group_ballot_bit_extract(uint4 ballot, uint index) { return ballot[index / 32 % 4] >> index & 1; }

@
uint __first_lanes(uint count) { return ~0u >> (32 - count); }

@ F=bit_count:__first_lanes(get_max_sub_group_size()),\
    inclusive_scan:get_sub_group_le_mask().x,exclusive_scan:get_sub_group_lt_mask().x
uint sub_group_ballot_$F(uint4 ballot) { return ir_popcount(ballot.x & $F.2); }

@ F=lsb:ir_ctz,msb:31-ir_clz
uint sub_group_ballot_find_$F(uint4 ballot) { return $F.2(ballot.x & __first_lanes(get_max_sub_group_size())); }

@ F=eq:me,ge:-me,gt:-2*me,le:2*me-1,lt:me-1
uint4 get_sub_group_$F_mask(void) {
    uint me = 1u << get_sub_group_local_id();
    return (uint4)(($F.2) & __first_lanes(get_sub_group_size()), 0, 0, 0);
}

// Broadcasts and shuffles

@ lanewise scalars=2 T=NUMBERS
$T __exchange_lanes($T x, uint lane) { return ir_exchange(x, lane & ir_sub_group_size() - 1); }

@ T=NUMBERS N=WIDTHS F=sub_group_broadcast:n,sub_group_non_uniform_broadcast:n,sub_group_shuffle:n,\
    intel_sub_group_broadcast:n,intel_sub_group_shuffle:n,sub_group_shuffle_xor:me^n,intel_sub_group_shuffle_xor:me^n,\
    sub_group_shuffle_up:me-n,sub_group_shuffle_down:me+n
$T$N $F($T$N x, uint n) {
    uint me = get_sub_group_local_id();
    return __exchange_lanes(x, $F.2);
}

@ T=NUMBERS N=WIDTHS
$T$N sub_group_broadcast_first($T$N x) { return __exchange_lanes(x, ir_ctz(ir_ballot(true))); }

@ T=NUMBERS
$T sub_group_rotate($T x, int delta) {
    int size = get_max_sub_group_size(), lane = (get_sub_group_local_id() + delta % size + size) % size;
    return ir_exchange(x, lane);
}

@ T=NUMBERS
$T sub_group_clustered_rotate($T x, int delta, uint size) {
    uint me = get_sub_group_local_id();
    return __exchange_lanes(x, me & -size | me + delta & size - 1);
}

@ T=NUMBERS N=WIDTHS F=down:me+delta,up:me+size-delta
$T$N intel_sub_group_shuffle_$F($T$N first, $T$N second, uint delta) {
    uint me = get_sub_group_local_id(), size = get_max_sub_group_size(), lane = $F.2;
    $T$N low = __exchange_lanes(first, lane), high = __exchange_lanes(second, lane - size);
    return ($T$N)(LIST(ir_select(lane < size, low.s#, high.s#)));
}

// Reductions and scans of a whole sub-group: the lanes that each step reads are fixed.

@ P=,intel_ F=add,min,max T=NUMBERS
$T $Psub_group_reduce_$F($T x) {
    for (uint step = ir_sub_group_size() / 2; step > 0; step /= 2) {
        uint other = get_sub_group_local_id() ^ step;
        bool exists = get_sub_group_size() == ir_sub_group_size() | other < get_sub_group_size();
        x = ir_select(exists, __combine_$F(x, ir_exchange(x, other)), x);
    }
    return ir_exchange(x, 0);
}

@ P=,intel_ F=add,min,max T=NUMBERS
$T $Psub_group_scan_inclusive_$F($T x) {
    uint me = get_sub_group_local_id();
    for (uint step = 1; step < ir_sub_group_size(); step *= 2)
        x = ir_select(me >= step, __combine_$F(__exchange_lanes(x, me - step), x), x);
    return x;
}

@ P=,intel_ F=add,min,max T=NUMBERS
$T $Psub_group_scan_exclusive_$F($T x) {
    $T before = sub_group_shuffle_up(sub_group_scan_inclusive_$F(x), 1u);
    return ir_select(get_sub_group_local_id() == 0, __identity_$F(x), before);
}

// Reductions and scans of the active work-items

// The last active work-item of a set, or -1.
@
int __last_active(uint set) { return 31 - ir_clz(ir_ballot(true) & set); }

// An inclusive scan within a cluster. Each step doubles how far back `previous` points.
@ F=ARITHMETIC,BITWISE T=NUMBERS
$T __scan_active_$F($T x, uint cluster) {
    int previous = __last_active(cluster & get_sub_group_lt_mask().x);
    for (uint step = 1; step < ir_sub_group_size(); step *= 2) {
        x = ir_select(previous < 0, x, __combine_$F(__exchange_lanes(x, (uint)previous), x));
        previous = ir_select(previous < 0, previous, __exchange_lanes(previous, (uint)previous));
    }
    return x;
}

@ F=ARITHMETIC,BITWISE T=NUMBERS
$T sub_group_non_uniform_scan_inclusive_$F($T x) { return __scan_active_$F(x, ~0u); }

@ F=ARITHMETIC,BITWISE T=NUMBERS
$T sub_group_non_uniform_scan_exclusive_$F($T x) {
    int previous = __last_active(get_sub_group_lt_mask().x);
    return ir_select(previous < 0, __identity_$F(x), __exchange_lanes(__scan_active_$F(x, ~0u), (uint)previous));
}

@ F=ARITHMETIC,BITWISE T=NUMBERS
$T sub_group_non_uniform_reduce_$F($T x) { return __exchange_lanes(__scan_active_$F(x, ~0u), (uint)__last_active(~0u)); }

@ F=ARITHMETIC,BITWISE T=NUMBERS
$T sub_group_clustered_reduce_$F($T x, uint size) {
    uint cluster = __first_lanes(ir_min(size, 32)) << (get_sub_group_local_id() & -size);
    return __exchange_lanes(__scan_active_$F(x, cluster), (uint)__last_active(cluster));
}

@ F=BITWISE K=reduce,scan_inclusive,scan_exclusive
int sub_group_non_uniform_$K_logical_$F(int predicate) { return sub_group_non_uniform_$K_$F((int)(predicate != 0)) & 1; }

@ F=BITWISE
int sub_group_clustered_reduce_logical_$F(int predicate, uint size) {
    return sub_group_clustered_reduce_$F((int)(predicate != 0), size);
}

// Block reads and writes: each component is a row of one element for each work-item.

@ T=BLOCK_ELEMENTS N=,2,4,8,16 A=global,local
$T.2$N intel_sub_group_block_read$T$N(const $A $T.2 *p) {
    return ($T.2$N)(LIST(p[get_sub_group_local_id() + # * get_max_sub_group_size()]));
}

@ T=BLOCK_ELEMENTS N=,2,4,8,16 A=global,local
void intel_sub_group_block_write$T$N($A $T.2 *p, $T.2$N data) {
    EACH(p[get_sub_group_local_id() + # * get_max_sub_group_size()] = data.s#);
}
