// Geometric functions. Those of halves are computed in float.

@ T=FLOATS N=,2,3,4
$T dot($T$N a, $T$N b) {
    $T.math sum;
    EACH(sum = # ? ir_mad(($T.math)a.s#, b.s#, sum) : ($T.math)a.s# * b.s#);
    return sum;
}

@ T=FLOATS N=3:,4:;0
$T$N cross($T$N a, $T$N b) {
    $T.math x = a.x, y = a.y, z = a.z;
    return ($T$N)(($T)ir_mad(y, b.z, -z * b.y), ($T)ir_mad(z, b.x, -x * b.z), ($T)ir_mad(x, b.y, -y * b.x)$N.2);
}

// Whether a sum of squares has neither overflowed nor lost bits to underflow.
@ T=float:0x1p-100f,double:0x1p-960
bool __is_safe_square($T square) { return as_$T.uint(square) - as_$T.uint($T.2) < as_$T.uint($T.max) - as_$T.uint($T.2); }

// A factor for the terms that makes such a sum safe, and its inverse.
@ T=float:0x1p100f:0x1p-100f,double:0x1p600:0x1p-600
$T2 __safe_scales($T square) { return ($T2)(ir_select(square < 1, $T.2, $T.3), ir_select(square < 1, $T.3, $T.2)); }

@ T=FLOATS
$T length($T p) { return fabs(p); }

@ T=REALS N=2,3,4
$T length($T$N p) {
    $T square = dot(p, p), unit = 1;
    if (!__is_safe_square(square)) {
        $T2 scales = __safe_scales(square);
        square = dot(p * scales.x, p * scales.x);
        unit = scales.y;
    }
    return ir_sqrt(square) * unit;
}

@ T=REALS N=,2,3,4
$T distance($T$N a, $T$N b) { return length(a - b); }

@ T=REALS N=,2,3,4
$T$N normalize($T$N p) {
    $T square = dot(p, p), unit = 1;
    if (!__is_safe_square(square)) {
        $T scale = __safe_scales(square).x;
        bool is_infinite = dot(p * scale, p * scale) == INFINITY;
        EACH(p.s# = ir_select(is_infinite, copysign(($T)(ir_fabs(p.s#) == INFINITY), p.s#), p.s#));
        // Scaling down waits until the end, so that small components keep their bits.
        unit = ir_select(is_infinite, ($T)1, ir_min(scale, 1));
        p *= ir_max(scale, 1);
        square = dot(p * unit, p * unit);
        square = ir_select(square == 0, ($T)1, square);
    }
    return p * __rsqrt_of_normal(square) * unit;
}

@ N=2,3,4
half length(half$N p) { return fast_length(convert_float$N(p)); }

@ N=,2,3,4
half distance(half$N a, half$N b) { return fast_distance(convert_float$N(a), convert_float$N(b)); }

@ N=,2,3,4
half$N normalize(half$N p) { return convert_half$N(normalize(convert_float$N(p))); }

@ N=,2,3,4 F=fast_,__relaxed_
float $Flength(float$N p) { return ir_sqrt(dot(p, p)); }

@ N=,2,3,4 F=fast_,__relaxed_
float $Fdistance(float$N a, float$N b) { return fast_length(a - b); }

@ N=,2,3,4 F=fast_,__relaxed_
float$N $Fnormalize(float$N p) {
    float square = dot(p, p);
    return p * ir_select(square < FLT_MIN, 1.0f, __rsqrt_of_normal(square));
}
