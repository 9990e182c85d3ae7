// Exponentials and hyperbolic functions. Each takes `n` doublings out of its argument, by adding `.rounder`.

// `x * 2^n`, given `n + .rounder`. Two factors reach twice as far as the exponent's range.
@ T=REALS
$T __scale($T x, $T rounded) {
    if (ir_has_float_parts()) return ir_scale(x, rounded - $T.rounder);
    $T.uint both = as_$T.uint(rounded) + 2 * $T.bias;
    $T.uint first = both << $T.fraction - 1 & as_$T.uint(($T)INFINITY);
    return x * as_$T(first) * as_$T((both << $T.fraction) - first);
}

// Keeps a NaN.
@ T=REALS
$T __bounded($T x, $T limit) { return ir_min(limit, ir_max(-limit, x)); }

// `x - n * log(2)`. The first product is exact.
@ T=REALS
$T __minus_doublings($T x, $T n) { return ir_mad(n, -1.4286068203094172321e-6, ir_mad(n, -0x1.62e4p-1, x)); }

@ lanewise T=float:105,double:746
$T exp($T x) {
    x = __bounded(x, ($T)$T.2);
    $T rounded = ir_mad(x, M_LOG2E, $T.rounder), r = __minus_doublings(x, rounded - $T.rounder);
    return __scale(ir_mad(ir_mad(__exp_series(r), r, 1), r, 1), rounded);
}

@ lanewise T=float:152,double:1077
$T exp2($T x) {
    x = __bounded(x, ($T)$T.2);
    $T rounded = x + $T.rounder, r = x - (rounded - $T.rounder);
    return __scale(ir_mad(__exp2_series(r), r, 1), rounded);
}

@ lanewise T=float:46,double:325
$T exp10($T x) {
    x = __bounded(x, ($T)$T.2);
    $T rounded = ir_mad(x, 3.3219280948873623479, $T.rounder), n = rounded - $T.rounder;
    $T r = ir_mad(n, -4.6050389811952137389e-6, ir_mad(n, -0x1.344p-2, x));
    return __scale(ir_mad(__exp10_series(r), r, 1), rounded);
}

// `factor * exp(high + low)`. A `low` beyond a quarter, or a NaN, counts only as so much.
@ T=float:170,double:1400
$T __precise_exp($T high, $T low, $T factor) {
    high = __bounded(high, ($T)$T.2);
    low = ir_min(ir_max(low, -0.25f), 0.25f);
    $T rounded = ir_mad(high + low, M_LOG2E, $T.rounder), n = rounded - $T.rounder;
    $T r = ir_mad(n, -0x1.62e4p-1, high) + ir_mad(n, -1.4286068203094172321e-6, low);
    return __scale(ir_mad(ir_mad(__exp_series(r), r, 1), r, 1) * factor, rounded);
}

// For a result below half of the largest number, and `x` above the logarithm of the least.
@ T=REALS
$T __moderate_expm1($T x) {
    $T rounded = ir_mad(x, M_LOG2E, $T.rounder + $T.bias), r = __minus_doublings(x, rounded - ($T.rounder + $T.bias));
    $T power = as_$T(as_$T.uint(rounded) << $T.fraction);
    return ir_mad(ir_mad(r * r, __exp_series(r), r), power, power - 1);
}

@ lanewise T=float:88,double:709
$T expm1($T x) {
    $T result = copysign(__moderate_expm1(ir_max(($T)-40, x)), x);
    if (x > $T.2) result = exp(x);
    return result;
}

// The sum formulas, for `n * log(2)` and `r`, without their common factor of `2^(n - 1)`.
@ lanewise T=float:90,double:711 F=sinh:-:+:as_,cosh:+:-:0&as_
$T $F($T x) {
    $T a = ir_min(($T)$T.2, ir_fabs(x));
    $T rounded = ir_mad(a, M_LOG2E, $T.rounder - 1), r = __minus_doublings(a, rounded - ($T.rounder - 1));
    $T small = as_$T(as_$T.uint(($T)0.25f) - (as_$T.uint(ir_min(rounded, $T.rounder + 40)) << $T.fraction + 1));
    $T square = r * r, same = 1 $F.2 small, other = 1 $F.3 small;
    $T odd = ir_mad(r * square, __sinh_series(square), r), even = square * __cosh_series(square);
    return __flip(__scale(ir_mad(odd, other, ir_mad(even, same, same)), rounded), $F.4$T.uint(x));
}

@ lanewise T=REALS
$T tanh($T x) {
    $T grown = __moderate_expm1(2 * ir_min(($T)20, ir_fabs(x)));
    return __flip(grown / (grown + 2), as_$T.uint(x));
}
