// Inverse trigonometric functions, in radians and in half turns.

// `s * (1 + tail)` radians.
@ T=REALS
$T __angle($T s, $T tail) { return ir_mad(s, tail, s); }

@ T=REALS
$T __anglepi($T s, $T tail) { return ir_mad(s, 0.3125f, s * ir_mad(tail, M_1_PI, 0.0058098861837906715378)); }

// The arc sine of `a` up to a half, and beyond that half of its arc cosine.
@ T=REALS U=ANGLE_UNITS
$T __small_asin$U($T a) {
    $T square = ir_select(a > 0.5f, ir_mad(a, -0.5f, 0.5f), a * a);
    return __angle$U(ir_select(a > 0.5f, ir_sqrt(square), a), square * __asin_series(square));
}

@ lanewise T=REALS U=ANGLE_UNITS
$T asin$U($T x) {
    $T a = ir_fabs(x), angle = __small_asin$U(a);
    return __flip(ir_select(a > 0.5f, ir_mad(angle, -2, $U.2), angle), as_$T.uint(x));
}

@ lanewise T=REALS U=ANGLE_UNITS
$T acos$U($T x) {
    $T a = ir_fabs(x), angle = __flip(__small_asin$U(a), as_$T.uint(x));
    return ir_select(a > 0.5f, ir_mad(angle, 2, ir_select(x < 0, ($T)(2 * $U.2), 0)), ($T)$U.2 - angle);
}

// Of `low / high`, which is from 0 to 1. Measuring from the diagonal where that is nearer halves the series of double.
@ T=REALS U=ANGLE_UNITS
$T __small_atan$U($T low, $T high) {
    bool is_steep = $T.bits == 64 & low > high * ($T)(M_SQRT2 - 1);
    $T t = ir_select(is_steep, low - high, low) / ir_select(is_steep, low + high, high);
    $T angle = __angle$U(t, t * t * __atan_series(t * t));
    return ir_select(is_steep, angle + ($T)($U.2 / 2), angle);
}

// A right angle less `angle`, with what rounding takes from the constant.
@ T=float:-0x1.777a5cp-25f,double:0x1.1a62633145c07p-54
$T __complement($T angle) { return ($T)M_PI_2 - (angle - $T.2); }

@ T=REALS
$T __complementpi($T angle) { return 0.5f - angle; }

@ lanewise T=REALS U=ANGLE_UNITS
$T atan$U($T x) {
    $T a = ir_fabs(x), angle = __small_atan$U(ir_min(($T)1, a), ir_max(($T)1, a));
    return __flip(ir_select(a > 1, __complement$U(angle), angle), as_$T.uint(x));
}

// The scale keeps `__small_atan` from overflow and underflow.
@ lanewise T=REALS U=ANGLE_UNITS
$T atan2$U($T y, $T x) {
    $T a = ir_fabs(x), b = ir_fabs(y), high = ir_max(b, a);
    $T scale = ir_select($T.bits == 32, ($T)1, ir_select(high > 0x1p60f, 0.5f, 0x1p60f));
    $T angle = __small_atan$U(ir_min(a, b) * scale, high * scale);
    angle = ir_select(a == b, ir_select(a == 0, a, $U.2 / 2), ir_select(b > a, ($T)$U.2 - angle, angle));
    return __flip(ir_select(as_$T.int(x) < 0, ($T)(2 * $U.2) - angle, angle), as_$T.uint(y));
}
