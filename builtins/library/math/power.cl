// Powers and roots.

// `x^(y + y_low)`. What is special about `x` or `y` comes out as `exp(y * log(x))` has it.
@ T=REALS
$T __power($T x, $T y, $T y_low) {
    $T2 logarithm = __precise_log(x);
    $T high = y * logarithm.x, low = ir_mad(y, logarithm.y, __fused(logarithm.x, y, -high));
    if (y_low != 0) low = ir_mad(y_low, logarithm.x, low);
    return __precise_exp(high, low, ($T)1);
}

@ lanewise T=REALS
$T powr($T x, $T y) { return __power(x, y, ($T)0); }

// Where `y` is a literal 2, all but the square folds away.
@ lanewise T=REALS
$T pow($T x, $T y) {
    $T result = __power(ir_fabs(x), y, ($T)0);
    if (!(x > 0) | result != result) {
        bool is_whole = ir_trunc(y) == y, is_odd = is_whole & ir_trunc(y * 0.5f) != y * 0.5f;
        result = ir_select(y == 0 | x == 1 | x == -1 & is_whole, ($T)1, result);
        result = ir_select(x < 0 & x > -INFINITY & !is_whole, ($T)NAN, ir_select(is_odd, copysign(result, x), result));
    }
    return ir_select(y == 2, x * x, result);
}

// The low bits of `n` go apart, since a float has no room for them all.
@ lanewise T=float:0xff,double:0
$T pown($T x, int n) {
    int low = ir_select(ir_abs(n) >> 24 != 0, n & $T.2, 0);
    $T result = __flip(__power(ir_fabs(x), ($T)(n - low), ($T)low), as_$T.uint(x) & ($T.uint)n << $T.bits - 1);
    return ir_select(n == 0, ($T)1, ir_select(n == 2, x * x, ir_select(n == 3, x * x * x, result)));
}

@ lanewise T=REALS
$T rootn($T x, int n) {
    $T y = 1 / ($T)n, result = __power(ir_fabs(x), y, __fused(-y, ($T)n, ($T)1) * y);
    bool is_odd = n & 1;
    return ir_select(n == 0 | x < 0 & !is_odd, ($T)NAN, ir_select(is_odd, copysign(result, x), result));
}

// One step of a series takes the estimate to full precision.
@
float __rsqrt_of_normal(float x) {
    float y = ir_rsqrt_estimate(x), error = ir_mad(x * y, -y, 1);
    return ir_mad(y * error, ir_mad(error, 0.375f, 0.5f), y);
}

@
double __rsqrt_of_normal(double x) {
    if (!ir_has_float_parts()) return 1 / ir_sqrt(x);
    double y = ir_rsqrt_estimate(x), error = ir_mad(x * y, -y, 1);
    return ir_mad(y * error, ir_mad(ir_mad(ir_mad(error, 0.2734375, 0.3125), error, 0.375), error, 0.5), y);
}

// The step makes a NaN or an infinity of what it cannot do.
@ lanewise T=REALS
$T rsqrt($T x) {
    $T y = __rsqrt_of_normal(x);
    bool is_estimate = $T.bits == 32 | ir_has_float_parts();
    if (is_estimate & as_$T.uint(y) >= as_$T.uint(($T)INFINITY)) y = 1 / ir_sqrt(x);
    return y;
}

// Dividing the bits by -3 guesses `y = a^(-1/3)` to 4%. Series in `1 - a * y^3` improve it, and a last step makes the
// root of a cube exact.
@ lanewise T=float:0x1p-90f:0x1p90f:0x1p60f:0x1p-20f:0x54a21d2a,double:0x1p-900:0x1p900:0x1p300:0x1p-100:0x553ef0ff
$T cbrt($T x) {
    $T a = ir_fabs(x), unit = copysign(($T)1, x);
    if (as_$T.uint(a) - as_$T.uint($T.2) > as_$T.uint($T.3) - as_$T.uint($T.2)) {
        bool is_ordinary = a > 0 & a < INFINITY;
        unit = ir_select(is_ordinary, unit * ir_select(a < 1, $T.5, 1 / $T.5), x);
        a = ir_select(is_ordinary, a * ir_select(a < 1, $T.4, 1 / $T.4), 1);
    }
    int guess = ir_mad((float)(int)(as_$T.uint(a) >> $T.bits - 32), -1.0f / 3, $T.6);
    $T y = as_$T(($T.uint)(uint)guess << $T.bits - 32), error = ir_mad(a * y, -y * y, 1);
    y = ir_mad(y * error, ir_mad(ir_mad(error, 14.0 / 81, 2.0 / 9), error, 1.0 / 3), y);
    if ($T.bits == 64) {
        error = ir_mad(a * y, -y * y, 1);
        y = ir_mad(y * error, ir_mad(error, 2.0 / 9, 1.0 / 3), y);
    }
    $T root = a * (y * y);
    return ir_mad(ir_mad(root * root, -root, a), y * y * ($T)(1.0 / 3), root) * unit;
}

@ lanewise T=REALS
$T hypot($T x, $T y) {
    $T square = ir_mad(x, x, y * y), result = ir_sqrt(square);
    if (!__is_safe_square(square))
        result = ir_select(ir_fabs(x) == INFINITY | ir_fabs(y) == INFINITY, ($T)INFINITY, length(($T2)(x, y)));
    return result;
}
