// Work-group collective functions, and the operations that they share with those of sub-groups.

@ T=NUMBERS F=add:a+b,mul:a*b
$T __combine_$F($T a, $T b) { return $F.2; }

@ T=NUMBERS F=and:&,or:|,xor:^
$T __combine_$F($T a, $T b) { return as_$T(($T.uint)(as_$T.uint(a) $F.2 as_$T.uint(b))); }

@ T=INTEGERS F=min,max
$T __combine_$F($T a, $T b) { return ir_$F(a, b); }

@ T=FLOATS F=min,max
$T __combine_$F($T a, $T b) { return f$F(a, b); }

// The parameter only picks the type.
@ T=NUMBERS F=add:0,mul:1,or:0,xor:0
$T __identity_$F($T any) { return $F.2; }

@ T=NUMBERS
$T __identity_and($T any) { return as_$T(($T.int)-1); }

@ T=NUMBERS
$T __identity_min($T any) { return $T.highest; }

@ T=NUMBERS
$T __identity_max($T any) { return $T.lowest; }

@ since=200 T=NUMBERS
$T work_group_broadcast($T x, size_t id) {
    extern local $T __work_group_result[];
    ir_barrier();
    if (get_local_linear_id() == id) __work_group_result[0] = x;
    ir_barrier();
    return __work_group_result[0];
}

@ since=200 T=NUMBERS
$T work_group_broadcast($T value, size_t x, size_t y) { return work_group_broadcast(value, x, y, 0); }

@ since=200 T=NUMBERS
$T work_group_broadcast($T value, size_t x, size_t y, size_t z) {
    return work_group_broadcast(value, (z * ir_local_size(1) + y) * ir_local_size(0) + x);
}

// A tree, whose steps unroll into whole vectors once the group's size is known. A group that is too large for that is
// first folded into a few vectors.
@ since=200 F=ARITHMETIC,BITWISE T=WORDS,FLOATS
$T work_group_reduce_$F($T x) {
    extern local $T __work_group_values[], __work_group_result[];
    int me = get_local_linear_id(), size = __work_group_size();
    __work_group_values[me] = x;
    ir_barrier();
    if (size > 1024) {
        if (me < 64) {
            x = __work_group_values[me];
            for (int row = 64; row < size; row += 64)
                if (me < size - row) x = __combine_$F(x, __work_group_values[row + me]);
            __work_group_values[me] = x;
        }
        ir_barrier();
        size = 64;
    }
    for (int step = (1 << 32 - ir_clz(size - 1)) / 2; step > 0; step /= 2) {
        if (me < ir_min(step, size - step))
            __work_group_values[me] = __combine_$F(__work_group_values[me], __work_group_values[me + step]);
        ir_barrier();
    }
    if (me == 0) __work_group_result[0] = __work_group_values[0];
    ir_barrier();
    return __work_group_result[0];
}

@ since=200 F=ARITHMETIC,BITWISE K=inclusive:after,exclusive:before T=WORDS,FLOATS
$T work_group_scan_$K_$F($T x) {
    extern local $T __work_group_values[];
    __work_group_values[get_local_linear_id()] = x;
    ir_barrier();
    if (get_local_linear_id() == 0) {
        $T before = __identity_$F(x);
        for (uint i = 0; i < __work_group_size(); i++) {
            $T after = __combine_$F(before, __work_group_values[i]);
            __work_group_values[i] = $K.2;
            before = after;
        }
    }
    ir_barrier();
    x = __work_group_values[get_local_linear_id()];
    ir_barrier();
    return x;
}

@ since=200 F=BITWISE K=reduce,scan_inclusive,scan_exclusive
int work_group_$K_logical_$F(int predicate) { return work_group_$K_$F((int)(predicate != 0)) & 1; }

@ since=200 F=any:1,all:0
int work_group_$F(int predicate) {
    extern local int __work_group_result[];
    ir_barrier();
    if (get_local_linear_id() == 0) __work_group_result[0] = !$F.2;
    ir_barrier();
    if ((predicate != 0) == $F.2) __work_group_result[0] = $F.2;
    ir_barrier();
    return __work_group_result[0];
}
