// Products and sums with one rounding, also on a target without FMA.

@ lanewise T=REALS
$T fma($T a, $T b, $T c) { return ir_has_fma() ? ir_fma(a, b, c) : __fma_by_parts(a, b, c); }

@ lanewise T=REALS
$T mad($T a, $T b, $T c) { return ir_mad(a, b, c); }

// In double the sum is exact wherever it is near a tie.
@ lanewise
half fma(half a, half b, half c) { return ir_mad((double)a, b, c); }

@ lanewise
half mad(half a, half b, half c) { return a * b + c; }

// `a * b + c`, where `c` nearly cancels the product, with one rounding even on a target without FMA.
@
float __fused(float a, float b, float c) {
    if (ir_has_fma()) return ir_fma(a, b, c);
    return (double)a * b + c;
}

// Dekker's product. `b` may be the largest number; `a` may not.
@
double __fused(double a, double b, double c) {
    if (ir_has_fma()) return ir_fma(a, b, c);
    double scale = ir_select(ir_fabs(c) > 0x1p1000, 0.5, 1);
    b *= scale;
    double a_high = __high_half(a), a_low = a - a_high;
    double b_high = as_double(as_long(b) & -(1 << 27)), b_low = b - b_high;
    return (c * scale + a_high * b_high + a_high * b_low + a_low * b_high + a_low * b_low) / scale;
}

// The first 26 bits, rounded so that the rest has no more than that.
@
double __high_half(double x) { return as_double(as_long(x) + (1 << 26) & -(1 << 27)); }

// The rounded sum, and what it lacks.
@
double2 __exact_sum(double a, double b) {
    double sum = a + b, b_kept = sum - a;
    return (double2)(sum, a - (sum - b_kept) + (b - b_kept));
}

// An inexact sum gets the neighbour whose last bit is set. It can then be rounded to fewer bits as if it were exact.
@
double __odd_sum(double a, double b) {
    double2 sum = __exact_sum(a, b);
    ulong towards_zero = as_ulong(sum.x) - ((as_ulong(sum.x) ^ as_ulong(sum.y)) >> 63);
    return ir_select(ir_fabs(sum.y) > 0, as_double(towards_zero | 1), sum.x);
}

@
float __fma_by_parts(float a, float b, float c) { return __odd_sum((double)a * b, c); }

// Boldo and Melquiond's way, where nothing overflows or underflows. The second number has the sign of what the first lacks.
@
double2 __moderate_fma(double a, double b, double c) {
    double a_high = __high_half(a), a_low = a - a_high, b_high = __high_half(b), b_low = b - b_high;
    double product = a * b, lost = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
    double2 sum = __exact_sum(product, c);
    return __exact_sum(sum.x, __odd_sum(sum.y, lost));
}

@
double __fma_by_parts(double a, double b, double c) {
    bool is_trivial = a == 0 | b == 0;
    double result = ir_select(is_trivial, a * b + c, __moderate_fma(a, b, c).x), size = ir_fabs(a * b);
    if (!is_trivial & !(size > 0x1p-900 & size + ir_fabs(a) + ir_fabs(b) + ir_fabs(c) < 0x1p1000))
        result = __extreme_fma(a, b, c);
    return result;
}

// Scales the product to about 1. A far smaller `c` counts only by its sign, and a far larger one is the result. Scaling
// back rounds a subnormal result again, which errs only where the first rounding made a tie.
@
double __extreme_fma(double a, double b, double c) {
    int exponent = __exponent(a) + __exponent(b), gap = __exponent(c) - exponent;
    double addend = ir_select(c == 0, c, copysign(__significand(c), c) * __power_of_two_double(clamp(gap, -200, 200)));
    double2 scaled = __moderate_fma(copysign(__significand(a), a), copysign(__significand(b), b), addend);
    double result = ldexp(scaled.x, exponent), dropped = scaled.x - ldexp(result, -exponent);
    bool is_past_tie = ldexp(dropped, exponent + 1075) == copysign(1.0, scaled.y) & scaled.y != 0;
    result = ir_select(is_past_tie, copysign(result + copysign(0x1p-1074, dropped), result), result);
    result = ir_select(c != 0 & gap > 200 | !(ir_fabs(c) < INFINITY), c, result);
    return ir_select(ir_fabs(a) < INFINITY & ir_fabs(b) < INFINITY, result, a * b + c);
}
