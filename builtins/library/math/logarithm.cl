// Logarithms and inverse hyperbolic functions.

// `f` and `e` such that `x` is `(1 + f) * 2^e` and `1 + f` is within a factor of the root of 2 from 1. Where the
// logarithm is infinite, `e` is; where it is a NaN, one of them is.
@ T=REALS
$T2 __log_parts($T x) {
    if (!ir_has_float_parts()) return __log_parts_by_bits(x);
    $T m = ir_significand(x), e = ir_exponent(x);
    return ($T2)(ir_select(m > ($T)M_SQRT2, m * 0.5f, m) - 1, ir_select(m > ($T)M_SQRT2, e + 1, e));
}

@ T=REALS
$T2 __log_parts_by_bits($T x) {
    $T offset = $T.rounder + $T.bias;
    if (as_$T.uint(x) - as_$T.uint($T.min) >= as_$T.uint(($T)INFINITY) - as_$T.uint($T.min)) {
        $T special = ir_select(x == 0, ($T)INFINITY, ir_select(x > 0, -x, NAN));
        offset = ir_select(x > 0 & x < 1, offset + 60, special);
        x *= 0x1p60f;
    }
    $T.uint least = as_$T.uint(($T)M_SQRT1_2), bits = as_$T.uint(x) + (as_$T.uint(($T)1) - least);
    $T e = as_$T(bits >> $T.fraction | as_$T.uint($T.rounder)) - offset;
    return ($T2)(as_$T((bits & (($T.uint)1 << $T.fraction) - 1) + least) - 1, e);
}

// `log(1 + f) - f`, as two factors.
@
float2 __log_tail(float f) { return (float2)(f * f, __log_series(f)); }

@
double2 __log_tail(double f) {
    double s = f / (2 + f), square = s * s;
    return (double2)(s, ir_mad(square, __log_series(square), -f));
}

@ lanewise T=REALS
$T log($T x) {
    $T2 parts = __log_parts(x), tail = __log_tail(parts.x);
    return ir_mad(parts.y, M_LN2, ir_mad(tail.x, tail.y, parts.x));
}

@ lanewise T=REALS
$T log2($T x) {
    $T2 parts = __log_parts(x), tail = __log_tail(parts.x);
    return ir_mad(ir_mad(tail.x, tail.y, parts.x), M_LOG2E, parts.y);
}

// Both constants are split, which makes the powers of ten exact.
@ lanewise T=REALS
$T log10($T x) {
    $T2 parts = __log_parts(x), tail = __log_tail(parts.x);
    $T low = ir_mad(parts.x, 7.0073190325182765113e-4, parts.y * ($T)4.6050389811952137389e-6);
    low = ir_mad(tail.x * tail.y, M_LOG10E, low);
    return ir_mad(parts.y, 0x1.344p-2, ir_mad(parts.x, 0x1.bcp-2, low));
}

// Adds back what `1 + x` lost. That is a NaN only if the logarithm is not finite, and `ir_min` drops it.
@ lanewise T=REALS
$T log1p($T x) {
    $T sum = 1 + x, lost = ir_min((x - (sum - 1)) / sum, 1);
    $T2 parts = __log_parts(sum), tail = __log_tail(parts.x);
    $T low = ir_mad(tail.x, tail.y, ir_mad(parts.y, 1.4286068203094172321e-6, lost));
    return copysign(ir_mad(parts.y, 0x1.62e4p-1, parts.x + low), x);
}

// The logarithm as a sum of two numbers, to about six more bits in float and ten in double. With `s = f / (2 + f)`,
// `log(1 + f)` is `2s + 2/3 s^3 + ...`.
@ T=float:-0x1.555556p-26f,double:0x1.5555555555555p-55
$T2 __precise_log($T x) {
    $T2 parts = __log_parts(x);
    $T f = parts.x, inverse = 1 / (2 + f), s = f * inverse, twice = s + s;
    $T s_low = __fused(-s, f, f - twice) * inverse, square = s * s, cube = s * square, third = 2.0 / 3;
    $T high = ir_mad(cube, third, twice), low = __fused(cube, third, twice - high);
    low = ir_mad(cube, ir_mad(square, __precise_log_series(square), $T.2), low);
    low = ir_mad(s_low, ir_mad(square, 2, 2), low);
    if ($T.bits == 64) low = ir_mad(ir_mad(__fused(s, s, -square), s, __fused(s, square, -cube)), third, low);
    $T whole = parts.y * 0x1.62e4p-1f, sum = whole + high;
    return ($T2)(sum, ir_mad(parts.y, 1.4286068203094172321e-6, low + (whole - sum + high)));
}

// Past this size the square would overflow sooner or later, and `log(2x)` is as good.
@ lanewise T=REALS
$T asinh($T x) {
    $T a = ir_fabs(x), near = a + a * a / (1 + ir_sqrt(ir_mad(a, a, 1)));
    bool is_large = a > 0x1p60f;
    return __flip(log1p(ir_select(is_large, a, near)) + ir_select(is_large, ($T)M_LN2, 0), as_$T.uint(x));
}

@ lanewise T=REALS
$T acosh($T x) {
    $T t = x - 1, near = t + ir_sqrt(ir_mad(t, t, t + t));
    bool is_large = ir_fabs(x) > 0x1p60f;
    return log1p(ir_select(is_large, x, near)) + ir_select(is_large, ($T)M_LN2, ir_select(x < 1, ($T)NAN, 0));
}

@ lanewise T=REALS
$T atanh($T x) {
    $T a = ir_fabs(x);
    return __flip(0.5f * log1p((a + a) / (1 - a)), as_$T.uint(x));
}
