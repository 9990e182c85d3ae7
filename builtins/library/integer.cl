// Integer functions, with the dot products and the extended bit operations.

@ lanewise T=INTEGERS
$T.uint abs($T x) { return $T.signed ? ir_abs(x) : x; }

@ lanewise T=INTEGERS
$T.uint abs_diff($T x, $T y) { return ir_max(x, y) - ir_min(x, y); }

@ lanewise scalars=2 T=INTEGERS F=min,max
$T $F($T x, $T y) { return ir_$F(x, y); }

@ lanewise scalars=2,3 T=INTEGERS
$T clamp($T x, $T low, $T high) { return ir_min(ir_max(x, low), high); }

@ lanewise T=INTEGERS F=clz,ctz,popcount
$T $F($T x) { return ir_$F(x); }

@ lanewise T=INTEGERS
$T rotate($T x, $T count) { return ir_rotate(x, count); }

// Shared bits count in full and differing bits by half, so nothing overflows.
@ lanewise T=INTEGERS
$T hadd($T x, $T y) { return (x & y) + ((x ^ y) >> 1); }

@ lanewise T=INTEGERS
$T rhadd($T x, $T y) { return (x | y) - ((x ^ y) >> 1); }

@ lanewise T=UNSIGNED
$T add_sat($T x, $T y) { return ir_min(x, ~y) + y; }

@ lanewise T=UNSIGNED
$T sub_sat($T x, $T y) { return ir_max(x, y) - y; }

@ lanewise T=SIGNED
$T add_sat($T x, $T y) { return ir_min(ir_max(y, $T.min - ir_min(x, 0)), $T.max - ir_max(x, 0)) + x; }

@ lanewise T=SIGNED
$T sub_sat($T x, $T y) { return x - ir_min(ir_max(y, ir_max(x, -1) - $T.max), ir_min(x, -1) - $T.min); }

@ lanewise T=INTEGERS
$T mul_hi($T x, $T y) { return ir_mul_high(x, y); }

@ lanewise T=INTEGERS
$T mad_hi($T x, $T y, $T z) { return ir_mul_high(x, y) + z; }

@ lanewise T=char:int,uchar:uint,short:int,ushort:uint,int:long,uint:ulong
$T mad_sat($T x, $T y, $T z) { return ir_min(ir_max(($T.2)x * y + z, $T.min), $T.max); }

@ lanewise
ulong mad_sat(ulong x, ulong y, ulong z) { return ir_select(ir_mul_high(x, y) != 0, ULONG_MAX, add_sat(x * y, z)); }

@ lanewise
long mad_sat(long x, long y, long z) {
    long low = (ulong)x * y + z;
    long high = ir_mul_high(x, y) + (z >> 63) + ((ulong)low < (ulong)z);
    return ir_select(high == low >> 63, low, LONG_MAX ^ high >> 63);
}

// Operands beyond 24 bits give an implementation-defined result: here, the whole product.
@ lanewise T=int,uint
$T mul24($T x, $T y) { return x * y; }

@ lanewise T=int,uint
$T mad24($T x, $T y, $T z) { return x * y + z; }

@ lanewise T=char:short,uchar:ushort,short:int,ushort:uint,int:long,uint:ulong
$T.2 upsample($T high, $T.uint low) { return ($T.2)high << $T.bits | low; }

@ T=uchar:uchar:uint,char:char:int,uchar:char:int,char:uchar:int N=4
$T.3 dot($T4 a, $T.2$N b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

@ T=uchar:uchar:uint,char:char:int,uchar:char:int,char:uchar:int N=4
$T.3 dot_acc_sat($T4 a, $T.2$N b, $T.3 sum) { return add_sat(dot(a, b), sum); }

@ K=uu_uint:uchar4:uchar4:uint,ss_int:char4:char4:int,us_int:uchar4:char4:int,su_int:char4:uchar4:int
$K.4 dot_4x8packed_$K(uint a, uint b) { return dot(as_$K.2(a), as_$K.3(b)); }

@ K=uu_uint:uchar4:uchar4:uint,ss_int:char4:char4:int,us_int:uchar4:char4:int,su_int:char4:uchar4:int
$K.4 dot_acc_sat_4x8packed_$K(uint a, uint b, $K.4 sum) { return dot_acc_sat(as_$K.2(a), as_$K.3(b), sum); }

@ T=INTEGERS
$T __bitfield_insert($T base, $T insert, uint offset, uint count) {
    $T mask = ir_select(count == 0, ($T)0, ($T.uint)-1 >> ($T.bits - count) << offset);
    return base & ~mask | insert << offset & mask;
}

@ T=INTEGERS N=WIDTHS
$T$N bitfield_insert($T$N base, $T$N insert, uint offset, uint count) {
    return ($T$N)(LIST(__bitfield_insert(base.s#, insert.s#, offset, count)));
}

@ T=INTEGERS N=WIDTHS K=signed:,unsigned:u
$K.2$T.int$N bitfield_extract_$K($T$N base, uint offset, uint count) {
    $K.2$T.int$N top = as_$K.2$T.int$N(($T$N)(base << ($T)($T.bits - offset - count)));
    return count == 0 ? ($K.2$T.int$N)0 : top >> ($T)($T.bits - count);
}

@ lanewise T=INTEGERS
$T bit_reverse($T value) {
    $T.uint x = value, all = -1;
    x = x >> 1 & all / 3 | (x & all / 3) << 1;
    x = x >> 2 & all / 5 | (x & all / 5) << 2;
    x = x >> 4 & all / 17 | (x & all / 17) << 4;
    if ($T.bits > 8) x = x >> 8 & all / 257 | (x & all / 257) << 8;
    if ($T.bits > 32) x = x >> 16 & all / 65537 | (x & all / 65537) << 16;
    return $T.bits > 16 ? ir_rotate(x, $T.bits / 2) : x;
}
