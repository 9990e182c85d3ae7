// Addressing and filtering. A position is x, y, z and layer. Code is specialised on the sampler too.

@
uint __addressing(uint sampler) { return sampler & 14; }

// The other modes bring every coordinate inside.
@
bool __has_border(uint sampler) {
    return __addressing(sampler) == CLK_ADDRESS_NONE | __addressing(sampler) == CLK_ADDRESS_CLAMP;
}

// A coordinate in pixels, after repeating or mirroring.
@
float __unnormalised(uint sampler, float s, int size) {
    if (__addressing(sampler) == CLK_ADDRESS_REPEAT) s -= ir_floor(s);
    if (__addressing(sampler) == CLK_ADDRESS_MIRRORED_REPEAT) s = ir_fabs(s - 2 * ir_rint(0.5f * s));
    return sampler & CLK_NORMALIZED_COORDS_TRUE ? s * size : s;
}

@
int __addressed(uint sampler, int i, int size) {
    if (__has_border(sampler)) return i;
    if (__addressing(sampler) == CLK_ADDRESS_REPEAT) i = ir_select(i < 0, size - 1, ir_select(i >= size, 0, i));
    return ir_min(ir_max(i, 0), size - 1);
}

// Far-off coordinates stay outside, on their own side.
@
int __pixel_index(float whole) { return ir_min(ir_max(whole, -2), 0x1p30f); }

@
int __layer(constant uint *level, float layer) { return ir_rint(ir_min(ir_max(layer, 0), __level_size(level).w - 1)); }

@ N=3
uint4 __nearest_pixel(constant uint *image, constant uint *level, uint sampler, float4 position, int dimensions) {
    int4 size = __level_size(level), at = (int4)(0, 0, 0, __layer(level, position.w));
    EACH(if (# < dimensions) {
        int i = __pixel_index(ir_floor(__unnormalised(sampler, position.s#, size.s#)));
        at.s# = __addressed(sampler, i, size.s#);
    });
    return __load_pixel(image, level, at, __has_border(sampler));
}

@ N=3
uint4 __nearest_pixel(constant uint *image, constant uint *level, uint sampler, int4 at, int dimensions) {
    int4 size = __level_size(level);
    EACH(if (# < dimensions) at.s# = __addressed(sampler, at.s#, size.s#));
    at.w = ir_max(ir_min(at.w, size.w - 1), 0);
    return __load_pixel(image, level, at, __has_border(sampler));
}

@ N=4
float4 __decode_reals(constant uint *image, uint4 words) { return (float4)(LIST(__decode_real(image, words, #))); }

// Weighing both ends, unlike `mix`, is right for infinities and for values of very different sizes.
@ N=4
float4 __blend(float4 a, float4 b, float weight) { return (float4)(LIST(ir_mad(b.s#, weight, a.s# * (1 - weight)))); }

@
float4 __blend_x(constant uint *image, constant uint *level, bool has_border, int4 at, int4 next, float3 weight) {
    float4 first = __decode_reals(image, __load_pixel(image, level, at, has_border));
    at.x = next.x;
    return __blend(first, __decode_reals(image, __load_pixel(image, level, at, has_border)), weight.x);
}

@ A=y:x:1,z:y:2
float4 __blend_$A(constant uint *image, constant uint *level, bool has_border, int4 at, int4 next, float3 weight) {
    float4 first = __blend_$A.2(image, level, has_border, at, next, weight);
    at.s$A.3 = next.s$A.3;
    return __blend(first, __blend_$A.2(image, level, has_border, at, next, weight), weight.s$A.3);
}

// `D` is the number of dimensions.
@ D=1:x,2:y,3:z N=3
float4 __filter_$Dd(constant uint *image, constant uint *level, uint sampler, float4 position) {
    if (!(sampler & CLK_FILTER_LINEAR))
        return __decode_reals(image, __nearest_pixel(image, level, sampler, position, $D));
    int4 size = __level_size(level), at = (int4)(0, 0, 0, __layer(level, position.w)), next = at;
    float3 weight = 0;
    EACH(if (# < $D) {
        float u = __unnormalised(sampler, position.s#, size.s#) - 0.5f, whole = ir_floor(u);
        weight.s# = u - whole;
        at.s# = __addressed(sampler, __pixel_index(whole), size.s#);
        next.s# = __addressed(sampler, __pixel_index(whole) + 1, size.s#);
    });
    return __blend_$D.2(image, level, __has_border(sampler), at, next, weight);
}

@ D=1,2,3
float4 __filter_$Dd(constant uint *image, constant uint *level, uint sampler, int4 at) {
    return __decode_reals(image, __nearest_pixel(image, level, sampler, at, $D));
}

@ D=1,2,3 C=float4,int4 N=4
float4 __sample_float_$Dd(constant uint *image, int lod, uint sampler, $C position) {
    float4 value = __filter_$Dd(image, __image_level(image, lod), sampler, position);
    return (float4)(LIST(__normalise(image, value.s#, #)));
}

@ T=int,uint D=1,2,3 C=float4,int4 N=4
$T4 __sample_$T_$Dd(constant uint *image, int lod, uint sampler, $C position) {
    uint4 words = __nearest_pixel(image, __image_level(image, lod), sampler, position, $D);
    return ($T4)(LIST(__decode_integer(image, words, #)));
}

@
float __bounded_lod(constant uint *image, float lod) { return ir_min(ir_max(lod, 0), (int)image[2] - 1); }

@ D=1,2,3
float4 __sample_levels_float_$Dd(constant uint *image, float lod, uint sampler, float4 position) {
    lod = __bounded_lod(image, lod);
    if (!(sampler & 0x40)) return __sample_float_$Dd(image, (int)ir_ceil(lod - 0.5f), sampler, position);
    float4 larger = __sample_float_$Dd(image, (int)lod, sampler, position);
    return __blend(larger, __sample_float_$Dd(image, (int)ir_ceil(lod), sampler, position), lod - ir_floor(lod));
}

@ T=int,uint D=1,2,3
$T4 __sample_levels_$T_$Dd(constant uint *image, float lod, uint sampler, float4 position) {
    return __sample_$T_$Dd(image, (int)ir_ceil(__bounded_lod(image, lod) - 0.5f), sampler, position);
}

// The level at which the longer gradient spans one pixel.
@ N=:x:,2:xy:,4:xyz:.xyz
float __gradient_lod(constant uint *image, float$N dx, float$N dy) {
    float4 size = convert_float4(__level_size(__image_level(image, 0)));
    return log2(ir_max(fast_length(dx$N.3 * size.$N.2), fast_length(dy$N.3 * size.$N.2)));
}
