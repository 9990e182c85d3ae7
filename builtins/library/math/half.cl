// The functions of `half` that are those of `float`, rounded again.

@ lanewise F=acos,acosh,acospi,asin,asinh,asinpi,atan,atanh,atanpi,cbrt,cos,cosh,cospi,erf,erfc,exp,exp2,exp10,expm1,\
    lgamma,log,log2,log10,log1p,logb,round,rsqrt,sin,sinh,sinpi,tan,tanh,tanpi,tgamma
half $F(half x) { return $F((float)x); }

@ lanewise F=atan2,atan2pi,fmod,hypot,pow,powr,remainder
half $F(half x, half y) { return $F((float)x, (float)y); }

@ lanewise F=pown,rootn
half $F(half x, int n) { return $F((float)x, n); }

@ lanewise scalars=2
half ldexp(half x, int n) { return x * __power_of_two_float(clamp(n, -60, 60)); }

@ lanewise F=frexp,lgamma_r A=WRITABLE
half $F(half x, $A int *second) { return $F((float)x, second); }

@ lanewise A=WRITABLE
half remquo(half x, half y, $A int *quotient) { return remquo((float)x, (float)y, quotient); }

@ lanewise A=WRITABLE
half sincos(half x, $A half *cosine) {
    *cosine = cos(x);
    return sin(x);
}
