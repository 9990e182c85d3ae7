// The `native_` and `half_` functions, and those that replace the standard ones under relaxed math. They are good to
// about 21 bits on moderate arguments, and take subnormal numbers for 0.

@ lanewise P=native_,half_
float $Pdivide(float x, float y) { return x / y; }

@ lanewise P=native_,half_
float $Precip(float x) { return 1 / x; }

@ lanewise P=native_,half_
float $Psqrt(float x) { return ir_sqrt(x); }

// Where the estimate is 0 or infinite it is right, and Newton's step would spoil it.
@ lanewise P=native_,half_
float $Prsqrt(float x) {
    float y = ir_rsqrt_estimate(x), error = ir_mad(x * y, -y, 1);
    return ir_select(ir_fabs(error) < 1, ir_mad(0.5f * y, error, y), y);
}

// The exponent field runs from 0, which gives 0, to all ones. Results from 2^127.5 on are infinite.
@ lanewise
float native_exp2(float x) {
    x = ir_min(128.0f, ir_max(-127.0f, x));
    float rounded = x + (0x1.8p23f + 127), r = x - (rounded - (0x1.8p23f + 127));
    return ir_mad(__native_exp2_series(r), r, 1) * as_float(as_uint(rounded) << 23);
}

@ lanewise F=exp:M_LOG2E_F,exp10:3.321928095f
float native_$F(float x) { return native_exp2(x * $F.2); }

@ lanewise
float native_log2(float x) {
    int exponent = as_int(x) - as_int(M_SQRT1_2_F) & 0xff800000;
    float f = as_float(as_int(x) - exponent) - 1, result = ir_mad(f, __native_log2_series(f), (float)(exponent >> 23));
    float special = ir_select(x < 0, NAN, ir_select(x < 1, -INFINITY, x));
    return ir_select(as_uint(x) - as_uint(FLT_MIN) < as_uint(INFINITY) - as_uint(FLT_MIN), result, special);
}

@ lanewise F=log:M_LN2_F,log10:0.3010299957f
float native_$F(float x) { return native_log2(x) * $F.2; }

@ lanewise
float native_powr(float x, float y) { return native_exp2(y * native_log2(x)); }

// Takes out half turns, which leaves one polynomial for each function.
@ lanewise P=native_,__relaxed_ F=sin:ir_mad(r*square;__native_sin_series(square);r),cos:ir_mad(square;__native_cos_series(square);1)
float $P$F(float x) {
    float rounded = ir_mad(x, M_1_PI_F, 0x1.8p23f), n = rounded - 0x1.8p23f;
    float r = ir_mad(n, -9.67653589793e-4f, ir_mad(n, -3.140625f, x)), square = r * r;
    return __flip(__bounded($F.2, 1.0f), as_uint(rounded) << 31);
}

@ lanewise
float native_tan(float x) { return native_sin(x) / native_cos(x); }

@ lanewise A=WRITABLE
float __relaxed_sincos(float x, $A float *cosine) {
    *cosine = native_cos(x);
    return native_sin(x);
}

// These must be right up to the ends of their ranges, and cost little more than the native ones.
@ lanewise F=cos,sin,tan,exp,exp2,exp10,log,log2,log10
float half_$F(float x) { return $F(x); }

@ lanewise
float half_powr(float x, float y) { return exp2(y * log2(x)); }

@ lanewise
float __relaxed_powr(float x, float y) { return half_powr(x, y); }

@ lanewise
float __relaxed_pow(float x, float y) {
    float size = ir_select(y == 0, 1.0f, half_powr(ir_fabs(x), y));
    bool is_whole = ir_trunc(y) == y, is_odd = is_whole & ir_trunc(y * 0.5f) != y * 0.5f;
    float result = ir_select(is_odd, copysign(size, x), ir_select(x < 0 & !is_whole, NAN, size));
    return ir_select(y == 2, x * x, result);
}
