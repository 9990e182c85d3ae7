// Atomic functions. Every update is sequentially consistent, which serves any order and scope.

@ P=atomic,atom F=add,sub,and,or,xor,min,max T=WORDS A=SHARED
$T $P_$F(volatile $A $T *p, $T value) { return ir_atomic_$F(p, value); }

@ P=atomic,atom F=inc:add,dec:sub T=WORDS A=SHARED
$T $P_$F(volatile $A $T *p) { return ir_atomic_$F.2(p, 1); }

@ P=atomic,atom T=WORDS,float A=SHARED
$T $P_xchg(volatile $A $T *p, $T value) { return __exchange(p, value); }

@ P=atomic,atom T=WORDS A=SHARED
$T $P_cmpxchg(volatile $A $T *p, $T expected, $T desired) { return ir_compare_exchange(p, expected, desired); }

@ T=WORDS,REALS A=SHARED
$T __exchange(volatile $A $T *p, $T value) {
    return as_$T(ir_atomic_exchange((volatile $A $T.uint *)p, as_$T.uint(value)));
}

@ A=SHARED
half __exchange(volatile $A half *p, half value) {
    ushort seen = *(volatile $A ushort *)p, old;
    do seen = __compare_exchange((volatile $A ushort *)p, old = seen, as_ushort(value));
    while (seen != old);
    return as_half(old);
}

@ T=uint,ulong A=SHARED
$T __compare_exchange(volatile $A $T *p, $T expected, $T desired) { return ir_compare_exchange(p, expected, desired); }

// Works on the word that holds the value, and tries again if only the other half has changed.
@ A=SHARED
ushort __compare_exchange(volatile $A ushort *p, ushort expected, ushort desired) {
    uint odd = (size_t)p >> 1 & 1, shift = 16 * odd;
    volatile $A uint *word = (volatile $A uint *)(p - odd);
    uint seen = *word, old;
    do {
        old = seen & ~(0xffffu << shift) | (uint)expected << shift;
        seen = ir_compare_exchange(word, old, old ^ (uint)(expected ^ desired) << shift);
    } while (seen != old & (ushort)(seen >> shift) == expected);
    return seen >> shift;
}

@ since=200 T=WORDS,FLOATS A=SHARED
void atomic_init(volatile $A atomic_$T *p, $T value) { *p = value; }

@ since=200 E=ORDERINGS T=WORDS,FLOATS A=SHARED
$T atomic_load$E(const volatile $A atomic_$T *p$E.2) { return *p; }

@ since=200 E=ORDERINGS T=WORDS,FLOATS A=SHARED
void atomic_store$E(volatile $A atomic_$T *p, $T value$E.2) {
    if ($E.3 == memory_order_seq_cst) __exchange(p, value);
    else *p = value;
}

@ since=200 E=ORDERINGS T=WORDS,FLOATS A=SHARED
$T atomic_exchange$E(volatile $A atomic_$T *p, $T value$E.2) { return __exchange(p, value); }

@ since=200 K=strong,weak T=WORDS,REALS A=SHARED B=WRITABLE \
    E=:,_explicit:;memory_order~s;memory_order~f,_explicit:;memory_order~s;memory_order~f;memory_scope~scope
bool atomic_compare_exchange_$K$E(volatile $A atomic_$T *p, $B $T *expected, $T desired$E.2) {
    $T.uint old = as_$T.uint(*expected);
    $T.uint seen = ir_compare_exchange((volatile $A $T.uint *)p, old, as_$T.uint(desired));
    if (seen != old) *expected = as_$T(seen);
    return seen == old;
}

@ since=200 F=add,sub,and,or,xor,min,max E=ORDERINGS T=WORDS A=SHARED
$T atomic_fetch_$F$E(volatile $A atomic_$T *p, $T value$E.2) { return ir_atomic_$F(p, value); }

@ since=200 F=add:x+value,sub:x-value,min:fmin(x;value),max:fmax(x;value) E=ORDERINGS T=FLOATS A=SHARED
$T atomic_fetch_$F$E(volatile $A atomic_$T *p, $T value$E.2) {
    $T x, seen = *p;
    do {
        x = seen;
        seen = as_$T(__compare_exchange((volatile $A $T.uint *)p, as_$T.uint(x), as_$T.uint($F.2)));
    } while (as_$T.uint(seen) != as_$T.uint(x));
    return x;
}

@ since=200 E=ORDERINGS A=SHARED
bool atomic_flag_test_and_set$E(volatile $A atomic_int *p$E.2) { return ir_atomic_exchange(p, 1); }

@ since=200 E=ORDERINGS A=SHARED
void atomic_flag_clear$E(volatile $A atomic_int *p$E.2) { ir_atomic_exchange(p, 0); }
