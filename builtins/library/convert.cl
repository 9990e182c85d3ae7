// Explicit conversions, from `S` to `D`.

@ lanewise D=INTEGERS R=ROUNDINGS S=INTEGERS
$D convert_$D#$R($S x) { return x; }

@ lanewise D=INTEGERS R=ROUNDINGS S=INTEGERS
$D convert_$D#_sat$R($S x) {
    if ((long)$D.min > (long)$S.min) x = ir_max(x, ($S)$D.min);
    if ((ulong)$D.max < (ulong)$S.max) x = ir_min(x, ($S)$D.max);
    return x;
}

@ lanewise D=INTEGERS R=ROUNDINGS S=FLOATS
$D convert_$D#$R($S x) { return $R.2(($S.math)x); }

@ lanewise D=INTEGERS R=ROUNDINGS S=FLOATS
$D convert_$D#_sat$R($S x) {
    $S.math bounded = ir_max(($S.math)x, $D.min), top = $D.max;
    if ($D.signed) bounded = ir_select(x == x, bounded, 0);
    if ($D.bits < 8 * sizeof top) return $R.2(ir_min(bounded, top));
    // Here `top` has been rounded up, out of range.
    return ir_select(bounded >= top, $D.max, ($D)$R.2(bounded));
}

@ lanewise D=FLOATS R=,_rte S=NUMBERS
$D convert_$D#$R($S x) { return x; }

// Takes the nearest value, and steps to its neighbour if it lies on the wrong side.
@ lanewise D=FLOATS R=_rtz:ir_select(is_negative;is_below;is_above):-1,_rtp:is_below:up,_rtn:is_above:-up S=NUMBERS
$D convert_$D#$R($S x) {
    $D near = x;
    bool is_negative = as_$D.int(near) < 0, is_above = __exceeds(near, x, true), is_below = __exceeds(near, x, false);
    $D.int up = ir_select(is_negative, ($D.int)-1, 1);
    return ir_select($R.2, as_$D(($D.int)(as_$D.int(near) + $R.3)), near);
}

// Whether `near`, the nearest value to `x`, is greater than it, or else whether it is less.
@ D=FLOATS S=FLOATS
bool __exceeds($D near, $S x, bool upwards) { return upwards ? near > x : near < x; }

@ D=FLOATS S=INTEGERS
bool __exceeds($D near, $S x, bool upwards) {
    if ($S.bits <= $D.fraction) return false;
    $D.math value = near;
    bool is_too_high = value >= 2 * ($D.math)($S.max / 2 + 1), is_too_low = value < $S.min;
    return upwards ? is_too_high | !is_too_low & ($S)value > x : is_too_low | !is_too_high & ($S)value < x;
}
