// The functions that clang provides and programs rely on. Unlike the helpers, these are visible to programs.

@ F=clz,ctz,popcount T=:uint,s:ushort,l:ulong,ll:ulong
int __builtin_$F$T($T.2 x) { return ir_$F(x); }

@ T=:uint,l:ulong,ll:ulong
int __builtin_parity$T($T.2 x) { return ir_popcount(x) & 1; }

@ T=:int,l:long,ll:long
int __builtin_ffs$T($T.2 x) { return ir_select(x == 0, 0, ir_ctz(x) + 1); }

@ T=:int,l:long,ll:long
$T.2 __builtin_$Tabs($T.2 x) { return ir_abs(x); }

@ B=8:uchar,16:ushort,32:uint,64:ulong D=left:count,right:-count
$B.2 __builtin_rotate$D$B($B.2 x, $B.2 count) { return ir_rotate(x, $D.2); }

@ B=8:uchar,16:ushort,32:uint,64:ulong
$B.2 __builtin_bitreverse$B($B.2 x) { return bit_reverse(x); }

@ B=16:ushort:uchar2:10,32:uint:uchar4:3210,64:ulong:uchar8:76543210
$B.2 __builtin_bswap$B($B.2 x) { return __builtin_astype(__builtin_astype(x, $B.3).s$B.4, $B.2); }

@ F=add:+,sub:-,mul:* T=char,uchar,short,ushort,int,uint,long A=WRITABLE
bool __builtin_$F_overflow($T a, $T b, $A $T *result) {
    long long exact = (long long)a $F.2 b;
    *result = exact;
    return *result != exact;
}

@ F=add:+,sub:-,mul:* A=WRITABLE
bool __builtin_$F_overflow(ulong a, ulong b, $A ulong *result) {
    unsigned long long exact = (unsigned long long)a $F.2 b;
    *result = exact;
    return *result != exact;
}

@ F=add,sub,mul S=s:,u:u L=:int,l:long A=WRITABLE
bool __builtin_$S$F$L_overflow($S.2$L.2 a, $S.2$L.2 b, $A $S.2$L.2 *result) { return __builtin_$F_overflow(a, b, result); }

@ T=f:float,:double F=ldexp:ldexp,scalbn:ldexp,powi:pown
$T.2 __builtin_$F$T($T.2 x, int n) { return $F.2(x, n); }

@ T=f:float,:double
$T.2 __builtin_nearbyint$T($T.2 x) { return ir_rint(x); }

@ lanewise T=NUMBERS F=min,max
$T __builtin_elementwise_$F($T a, $T b) { return $F(a, b); }

@ lanewise T=SIGNED,FLOATS
$T __builtin_elementwise_abs($T x) { return __magnitude(x); }

@ T=char:abs,short:abs,int:abs,long:abs,half:fabs,float:fabs,double:fabs
$T __magnitude($T x) { return $T.2(x); }

@ lanewise T=FLOATS F=ceil,floor,trunc,rint,round,sqrt,sin,cos,exp,exp2,log,log2,log10
$T __builtin_elementwise_$F($T x) { return $F(x); }

@ lanewise T=INTEGERS F=add_sat,sub_sat
$T __builtin_elementwise_$F($T a, $T b) { return $F(a, b); }

@ lanewise T=FLOATS
$T __builtin_elementwise_fma($T a, $T b, $T c) { return fma(a, b, c); }

@ F=ARITHMETIC,BITWISE T=NUMBERS N=VECTORS
$T __builtin_reduce_$F($T$N x) {
    $T result = __identity_$F(x.s0);
    EACH(result = __combine_$F(result, x.s#));
    return result;
}

@ F=add,sub T=b:uchar,s:ushort,:uint,l:ulong A=WRITABLE
$T.2 __builtin_$Fc$T($T.2 a, $T.2 b, $T.2 carry, $A $T.2 *carry_out) {
    bool carries = __builtin_$F_overflow(a, b, &a);
    *carry_out = carries | __builtin_$F_overflow(a, carry, &a);
    return a;
}

@
ulong __builtin_readcyclecounter(void) { return ir_clock(); }

@ T=NUMBERS N=WIDTHS A=READABLE
$T$N __builtin_nontemporal_load(const $A $T$N *p) { return *p; }

@ T=NUMBERS N=WIDTHS A=WRITABLE
void __builtin_nontemporal_store($T$N value, $A $T$N *p) { *p = value; }
