// Math functions whose results are exact or rounded once.

@ lanewise T=FLOATS F=floor,ceil,trunc,rint,sqrt
$T $F($T x) { return ir_$F(($T.math)x); }

@ lanewise T=REALS
$T fabs($T x) { return ir_fabs(x); }

@ lanewise
half fabs(half x) { return as_half((ushort)(as_ushort(x) & 0x7fff)); }

@ lanewise T=FLOATS
$T copysign($T x, $T y) { return as_$T(($T.uint)(as_$T.uint(x) & ~$T.sign | as_$T.uint(y) & $T.sign)); }

// Negates `x` if the top bit of `sign` is set.
@ T=REALS
$T __flip($T x, $T.uint sign) { return as_$T(as_$T.uint(x) ^ sign & $T.sign); }

// Adds the number just below a half, which a half itself would carry too far.
@ lanewise T=float:0x1.fffffep-2f,double:0x1.fffffffffffffp-2
$T round($T x) { return ir_trunc(x + copysign($T.2, x)); }

@ lanewise scalars=2 T=FLOATS F=min,max
$T f$F($T x, $T y) { return ir_select(y != y, ($T.math)x, ir_$F(($T.math)x, y)); }

@ lanewise T=FLOATS F=min:<,max:>
$T $Fmag($T x, $T y) {
    return ir_select(fabs(x) $F.2 fabs(y), x, ir_select(fabs(y) $F.2 fabs(x), y, f$F(x, y)));
}

@ lanewise T=FLOATS
$T fdim($T x, $T y) { return ir_select(x <= y, ($T)0, x - y); }

@ lanewise T=FLOATS
$T nan($T.uint code) { return as_$T(($T.uint)(code | as_$T.uint(($T)NAN))); }

@ lanewise T=FLOATS
$T nextafter($T x, $T y) {
    $T.uint next = as_$T.uint(x) + ir_select((x < y) == (x > 0), ($T.int)1, -1);
    next = ir_select(x == 0, ($T.uint)(as_$T.uint(y) & $T.sign | 1), next);
    return ir_select(x != x | y != y, x + y, ir_select(x == y, y, as_$T(next)));
}

@ lanewise T=half:0x1.ffcp-1h,float:0x1.fffffep-1f,double:0x1.fffffffffffffp-1 A=WRITABLE
$T fract($T x, $A $T *whole) {
    *whole = floor(x);
    $T part = ir_min(($T.math)$T.2, x - floor(x));
    return ir_select(x == 0 | fabs(x) == INFINITY, copysign(($T)0, x), part);
}

@ lanewise T=FLOATS A=WRITABLE
$T modf($T x, $A $T *whole) {
    *whole = trunc(x);
    return copysign(ir_select(fabs(x) == INFINITY, ($T)0, x - trunc(x)), x);
}

// For an exponent in the normal range.
@ T=REALS
$T __power_of_two_$T(int n) { return as_$T(($T.uint)(uint)(n + $T.bias) << $T.fraction); }

@ lanewise scalars=2 T=REALS
$T ldexp($T x, int n) {
    return ir_has_float_parts() ? ir_scale(x, n) : __ldexp_by_factors(x, n);
}

// The last factor is as extreme as it can be, so an earlier one rounds only if the result is 0 anyway.
@ T=REALS
$T __ldexp_by_factors($T x, int n) {
    int last = clamp(n, 1 - $T.bias, $T.bias);
    if (n != last) {
        int middle = clamp(n - last, 1 - $T.bias, $T.bias);
        x = x * __power_of_two_$T(clamp(n - last - middle, 1 - $T.bias, $T.bias)) * __power_of_two_$T(middle);
    }
    return x * __power_of_two_$T(last);
}

// The bits of a finite number other than 0, without its sign, as if the exponent could go below 1.
@ T=REALS
$T.int __normalised_bits($T x) {
    $T.int raised = as_$T.int(ir_fabs(x) * 0x1p60f) - (($T.int)60 << $T.fraction);
    return ir_select(ir_fabs(x) < $T.min, raised, as_$T.int(ir_fabs(x)));
}

@ T=REALS
int __exponent($T x) {
    if (ir_has_float_parts()) return ir_exponent(x);
    return ((int)(__normalised_bits(x) >> $T.bits - 32) >> $T.fraction + 32 - $T.bits) - $T.bias;
}

// From 1 up to 2.
@ T=REALS
$T __significand($T x) {
    if (ir_has_float_parts()) return ir_significand(ir_fabs(x));
    return as_$T(__normalised_bits(x) & (($T.int)1 << $T.fraction) - 1 | as_$T.int(($T)1));
}

@ lanewise T=REALS A=WRITABLE
$T frexp($T x, $A int *exponent) {
    bool is_ordinary = x != 0 & ir_fabs(x) < INFINITY;
    *exponent = ir_select(is_ordinary, __exponent(x) + 1, 0);
    return ir_select(is_ordinary, copysign(__significand(x) * 0.5f, x), x);
}

@ lanewise T=FLOATS
int ilogb($T x) { return ir_select(x == 0, FP_ILOGB0, ir_select(fabs(x) < INFINITY, __exponent(($T.math)x), INT_MAX)); }

@ lanewise T=REALS
$T logb($T x) {
    if (ir_has_float_parts()) return ir_exponent(x);
    $T exponent = as_$T(as_$T.uint(ir_fabs(x)) >> $T.fraction | as_$T.uint($T.rounder)) - ($T.rounder + $T.bias);
    if (ir_fabs(exponent - 0.5f) > $T.bias) {
        exponent = ir_select(x == 0, ($T)-INFINITY, ir_select(ir_fabs(x) < INFINITY, ($T)__exponent(x), x * x));
    }
    return exponent;
}

// The remainder and the quotient of positive numbers, for a quotient that fits the fraction. Rounding can only make the
// first guess one too large.
@ T=REALS
$T2 __divide_short($T a, $T b) {
    $T quotient = ir_trunc(a / b), rest = __fused(-quotient, b, a);
    return ($T2)(ir_select(rest < 0, rest + b, rest), ir_select(rest < 0, quotient - 1, quotient));
}

// The same for any sizes, by long division. The quotient's last seven bits are right.
@ T=float:0x1p23f:0x1p-16f,double:0x1p52:0x1p-45
$T2 __divide_long($T a, $T b) {
    if (a >= b * $T.2) {
        while (a >= b * $T.2 & b > 0 & a < INFINITY)
            a = __divide_short(a, __significand(b) * as_$T(as_$T.uint(a) & as_$T.uint(($T)INFINITY)) * $T.3).x;
    }
    $T2 result = __divide_short(a, b);
    return ($T2)(ir_select(a < b, a, result.x), result.y);
}

@ lanewise T=REALS
$T fmod($T x, $T y) { return copysign(__divide_long(ir_fabs(x), ir_fabs(y)).x, x); }

@ lanewise T=REALS A=WRITABLE
$T remquo($T x, $T y, $A int *quotient) {
    $T b = ir_fabs(y);
    $T2 down = __divide_long(ir_fabs(x), b);
    int low = as_$T.uint(down.y + ($T)(1ul << $T.fraction));
    bool rounds_up = down.x > b - down.x | down.x == b - down.x & (low & 1) != 0;
    low = ir_select(down.x == down.x, low + rounds_up & 127, 0);
    *quotient = ir_select((as_$T.int(x) ^ as_$T.int(y)) < 0, -low, low);
    return __flip(ir_select(rounds_up, down.x - b, down.x), as_$T.uint(x));
}

@ lanewise T=REALS
$T remainder($T x, $T y) {
    int quotient;
    return remquo(x, y, &quotient);
}
