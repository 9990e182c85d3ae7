// Relational functions and shuffles. A test gives 1 for a scalar and -1 for a vector's component.

@ T=FLOATS F=COMPARISONS
int $F($T x, $T y) { return $F.2; }

@ components T=FLOATS F=COMPARISONS
$T.int $F($T x, $T y) { return ir_select($F.2, ($T.int)-1, 0); }

@ T=FLOATS F=CLASSES
int $F($T x) {
    $T.math size = ir_fabs(($T.math)x), least = $T.min;
    $T.int bits = as_$T.int(x);
    return $F.2;
}

@ components T=FLOATS F=CLASSES
$T.int $F($T x) { return ir_select($F(x), ($T.int)-1, 0); }

@ T=SIGNED N=WIDTHS F=any:0:|,all:-1:&
int $F($T$N x) {
    $T joined = $F.2;
    EACH(joined $F.3= x.s#);
    return joined < 0;
}

@ lanewise T=NUMBERS
$T bitselect($T a, $T b, $T mask) {
    $T.uint x = as_$T.uint(a), y = as_$T.uint(b);
    return as_$T(($T.uint)(x ^ (x ^ y) & as_$T.uint(mask)));
}

@ T=NUMBERS U=,u
$T select($T a, $T b, $U$T.int condition) { return ir_select(condition != 0, b, a); }

@ components T=NUMBERS U=,u
$T select($T a, $T b, $U$T.int condition) { return ir_select(($T.int)condition < 0, b, a); }

@ T=NUMBERS M=2,4,8,16 N=2,4,8,16
$T$N shuffle($T$M x, $T.uint$N mask) { return ($T$N)(LIST(x[mask.s# & $M - 1])); }

@ T=NUMBERS M=2,4,8,16 N=2,4,8,16
$T$N shuffle2($T$M x, $T$M y, $T.uint$N mask) {
    return ($T$N)(LIST(ir_select(mask.s# & $M, y[mask.s# & $M - 1], x[mask.s# & $M - 1])));
}
