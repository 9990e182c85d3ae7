// Common functions.

@ lanewise scalars=2 T=FLOATS F=min,max
$T $F($T x, $T y) { return ir_$F(($T.math)y, x); }

@ lanewise scalars=2,3 T=FLOATS
$T clamp($T x, $T low, $T high) { return ir_min(ir_max(($T.math)x, low), high); }

@ lanewise T=FLOATS F=degrees:57.295779513082320877,radians:0.017453292519943295769
$T $F($T x) { return x * ($T.math)$F.2; }

@ lanewise scalars=3 T=FLOATS
$T mix($T x, $T y, $T a) { return ir_mad(($T.math)y - x, a, x); }

@ lanewise scalars=1 T=FLOATS
$T step($T edge, $T x) { return ir_select(x < edge, ($T)0, 1); }

@ lanewise scalars=1,2 T=FLOATS
$T smoothstep($T low, $T high, $T x) {
    $T.math t = ir_min(ir_max((($T.math)x - low) / (($T.math)high - low), 0), 1);
    return t * t * ir_mad(t, -2, 3);
}

@ lanewise T=FLOATS
$T sign($T x) { return ir_select(x != x, ($T)0, copysign(ir_select(x == 0, ($T)0, 1), x)); }
