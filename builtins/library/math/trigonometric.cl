// Sines, cosines and tangents. Those in radians take whole quarter turns out of the size of the argument.

// For `a` of at least 0: the rest, within about an eighth of a turn, and a number whose last two bits count the quarters.
@ T=float:0x1p19f:0x1.921fb4p0f:0x1.4442dp-24f:0x1.846988p-48f,\
    double:0x1p40:0x1.921fb54442d18p0:0x1.1a62633145c06p-54:0x1.c1cd129024e09p-107
$T2 __quarter_turns($T a) {
    $T rounded = ir_mad(a, M_2_PI, $T.rounder), n = rounded - $T.rounder;
    $T2 result = ($T2)(0, rounded);
    if (ir_has_fma()) result.x = ir_fma(n, -$T.5, ir_fma(n, -$T.4, ir_fma(n, -$T.3, a)));
    else result.x = a - n * 0x1.921fb544p0 - n * 0x1.0b4611a6p-34 - n * 0x1.3198a2ep-69 - n * 0x1.b839a252049c1p-104;
    if (a > ir_select(ir_has_fma(), $T.2, 0x1p19f)) result = __many_quarter_turns(a);
    return result;
}

// Payne and Hanek's way: multiplies by 2/pi a digit at a time, exactly, and drops whole turns from each product.
@
float2 __many_quarter_turns(float a) {
    double scaled = a, rest = 0, quarters = 0x1.8p52;
    __attribute__((opencl_unroll_hint(1))) for (int i = 0; i < 9; i++) {
        rest += scaled * __two_over_pi_digit(i);
        double whole = ir_rint(rest);
        rest -= whole;
        quarters += ir_mad(ir_rint(whole * 0.25), -4, whole);
        scaled *= 0x1p-24;
    }
    return (float2)((float)(rest * M_PI_2), as_float((int)as_long(quarters)));
}

// Starts at the first digit that matters. The two halves of `a` are a digit apart, so each sum of products is exact.
@
double2 __many_quarter_turns(double a) {
    int first = ir_max((int)(as_ulong(a) >> 52) - (1023 + 54) + 24, 0) * 2731 >> 16;
    double scaled = as_double(as_long(a) - ((long)(24 * first) << 52));
    double high = __high_half(scaled), low = scaled - high;
    double rest = 0, tail = 0, carried = 0, quarters = 0x1.8p52;
    __attribute__((opencl_unroll_hint(1))) for (int i = 0; i < 10; i++) {
        double digit = __two_over_pi_digit(first + i), term = ir_mad(high, digit, carried), sum = rest + term;
        tail += rest - sum + term;
        double whole = ir_rint(sum);
        rest = sum - whole;
        quarters += ir_mad(ir_rint(whole * 0.25), -4, whole);
        carried = low * digit;
        high *= 0x1p-24;
        low *= 0x1p-24;
    }
    return (double2)(ir_mad(rest, M_PI_2, ir_mad(rest, 0x1.1a62633145c07p-54, tail * M_PI_2)) + (a - a), quarters);
}

// The sine and the cosine of the rest, and the count of quarters.
@ T=REALS
$T3 __circle($T x) {
    $T2 turns = __quarter_turns(ir_fabs(x));
    $T r = turns.x, square = r * r;
    return ($T3)(ir_mad(r * square, __sin_series(square), r), ir_mad(square, __cos_series(square), 1), turns.y);
}

// The sine, so many quarters further on.
@ T=REALS
$T __turned($T3 circle, int quarters) {
    $T.uint count = as_$T.uint(circle.z) + quarters;
    return __flip(ir_select(count & 1, circle.y, circle.x), count << $T.bits - 2);
}

@ lanewise T=REALS
$T sin($T x) { return __flip(__turned(__circle(x), 0), as_$T.uint(x)); }

@ lanewise T=REALS
$T cos($T x) { return __turned(__circle(x), 1); }

@ lanewise T=REALS
$T tan($T x) {
    $T3 circle = __circle(x);
    return __flip(__turned(circle, 0) / __turned(circle, 1), as_$T.uint(x));
}

@ lanewise T=REALS A=WRITABLE
$T sincos($T x, $A $T *cosine) {
    $T3 circle = __circle(x);
    *cosine = __turned(circle, 1);
    return __flip(__turned(circle, 0), as_$T.uint(x));
}

// The size of `x` less whole turns, exactly: from -1 to 1.
@ T=REALS
$T __half_turns($T x) { return ir_mad(ir_rint(ir_fabs(x) * 0.5f), -2, ir_fabs(x)); }

// For `r` from -1/2 to 1/2. The form is exact at both ends.
@ T=REALS
$T __small_sinpi($T r) {
    $T gap = ir_mad(r, -r, 0.25f);
    return r * ir_mad(gap, __sinpi_series(gap), 2);
}

@ lanewise T=REALS
$T sinpi($T x) {
    $T h = __half_turns(x);
    return __flip(__small_sinpi(ir_max(ir_min(h, 1 - h), -1 - h)), as_$T.uint(x));
}

@ lanewise T=REALS
$T cospi($T x) { return __small_sinpi(0.5f - ir_fabs(__half_turns(x))); }

@ lanewise T=REALS
$T tanpi($T x) { return sinpi(x) / cospi(x); }
