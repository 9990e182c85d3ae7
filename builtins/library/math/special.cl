// Error and gamma functions. `series.sollya` gives the formulas.

@ lanewise T=float:3.95f,double:5.95
$T erf($T x) {
    $T a = ir_min($T.2, ir_fabs(x));
    return copysign(__moderate_expm1(-ir_mad(a, __erf_series(a), a)), x);
}

@ lanewise T=float:10.2f,double:27.4
$T erfc($T x) {
    $T a = ir_min($T.2, ir_fabs(x)), inverse = 1 / (a + 3), square = a * a;
    $T result = __precise_exp(-square, __fused(-a, a, square), __erfc_series(ir_mad(a, inverse, -0.5f)) * inverse);
    return ir_select(x < 0, 2 - result, ir_select(x == 0, ($T)1, result));
}

// Both the recurrence and the reflection start from `gamma(a + 1)`. Factorials are rounded, which makes small ones exact.
@ lanewise T=float:46,double:200
$T tgamma($T x) {
    $T a = ir_min(($T)$T.2, ir_fabs(x)), w = a + 2, inverse = 1 / w;
    $T lost = ir_min(a, 2) - (w - ir_max(a, 2));
    $T2 logarithm = __precise_log(w);
    $T less = logarithm.x - 1, high = a * less;
    $T low = ir_mad(a, ir_mad(lost, inverse, logarithm.y), __fused(a, less, -high));
    $T factor = ir_sqrt(w) * __gamma_series(inverse - 0.25f), divisor = copysign(a, x);
    if (x < 0) {
        divisor = factor * sinpi(x);
        factor = ir_select(divisor == 0, ($T)NAN, M_PI);
        high = -high;
        low = -low;
    }
    $T result = __precise_exp(high, low, factor / divisor);
    return ir_select(x >= 1 & x == ir_rint(x), ir_rint(result), result);
}

// Near its zeros below -2, the error is small beside 1, but not beside the result.
@ lanewise T=REALS A=WRITABLE
$T lgamma_r($T x, $A int *sign) {
    $T a = ir_fabs(x), logarithm = log(a), inverse = 1 / a;
    $T t = a - ir_select(a < 1, ($T)1, 2), u = ir_select(a < 1, a, a - 1);
    $T near = ir_mad(t * u, __lgamma_near_series(t), ir_select(a < 1, -logarithm, 0));
    $T far = ir_mad(inverse, __lgamma_far_series(inverse * inverse), 0.41893853320467274178);
    $T result = ir_select(a < 3, near, ir_mad(a - 0.5f, logarithm - 1, far));
    int side = ir_select(x > 0, 1, ir_select(x < 0, -1, 0));
    if (x < -0x1p-60f) {
        $T sine = sinpi(x);
        side = ir_select(sine > 0, 1, ir_select(sine < 0, -1, 0));
        result = ir_select(side == 0, ($T)INFINITY, -log(ir_fabs(sine * a) * ($T)M_1_PI) - result);
    }
    *sign = side;
    return result;
}

@ lanewise T=REALS
$T lgamma($T x) {
    int sign;
    return lgamma_r(x, &sign);
}
