// The atomic functions that clang takes from GCC. Every update is sequentially consistent.

@
void __sync_synchronize(void) { ir_fence(); }

@ F=add,sub,and,or,xor,min,max T=WORDS A=SHARED
$T __sync_fetch_and_$F(volatile $A $T *p, $T value) { return ir_atomic_$F(p, value); }

@ F=add:+,sub:-,and:&,or:|,xor:^ T=WORDS A=SHARED
$T __sync_$F_and_fetch(volatile $A $T *p, $T value) { return ir_atomic_$F(p, value) $F.2 value; }

@ T=WORDS A=SHARED
$T __sync_val_compare_and_swap(volatile $A $T *p, $T old, $T value) { return ir_compare_exchange(p, old, value); }

@ T=WORDS A=SHARED
bool __sync_bool_compare_and_swap(volatile $A $T *p, $T old, $T value) { return ir_compare_exchange(p, old, value) == old; }

@ F=lock_test_and_set,swap T=WORDS A=SHARED
$T __sync_$F(volatile $A $T *p, $T value) { return __exchange(p, value); }

@ T=WORDS A=SHARED
void __sync_lock_release(volatile $A $T *p) { __exchange(p, ($T)0); }

@ F=thread,signal
void __atomic_$F_fence(int order) { ir_fence(); }

@ T=NUMBERS A=SHARED
$T __atomic_load_n(const volatile $A $T *p, int order) { return *p; }

@ T=NUMBERS A=SHARED
void __atomic_store_n(volatile $A $T *p, $T value, int order) {
    *p = value;
    if (order == __ATOMIC_SEQ_CST) ir_fence();
}

@ T=WORDS A=SHARED
$T __atomic_exchange_n(volatile $A $T *p, $T value, int order) { return __exchange(p, value); }

@ T=WORDS A=SHARED B=WRITABLE
bool __atomic_compare_exchange_n(volatile $A $T *p, $B $T *expected, $T desired, bool is_weak, int success, int failure) {
    return atomic_compare_exchange_strong((volatile $A atomic_$T *)p, expected, desired);
}

@ F=add,sub,and,or,xor,min,max T=WORDS A=SHARED
$T __atomic_fetch_$F(volatile $A $T *p, $T value, int order) { return ir_atomic_$F(p, value); }

@ F=add,sub,min,max T=FLOATS A=SHARED
$T __atomic_fetch_$F(volatile $A $T *p, $T value, int order) { return atomic_fetch_$F((volatile $A atomic_$T *)p, value); }

@ F=add,sub,and,or,xor T=WORDS A=SHARED
$T __atomic_$F_fetch(volatile $A $T *p, $T value, int order) { return __sync_$F_and_fetch(p, value); }
