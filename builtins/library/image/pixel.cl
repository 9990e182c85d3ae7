// Finding, decoding and encoding one pixel. An image is the words of an `ImageDescriptor`, and `level` those of an
// `ImageLevel`. Code is specialised on the format, so every test of it folds away.

@ F=order:0:0:0xffff,type:0:16:0xffff,pixel_bytes:1:0:0xff,channels:1:8:0xff,swizzle:1:16:0xff,flags:1:24:0xff
uint __image_$F(constant uint *image) { return image[$F.2] >> $F.3 & $F.4; }

@
constant uint *__image_level(constant uint *image, int level) { return image + 4 + 10 * level; }

// Width, height, depth and layers.
@
int4 __level_size(constant uint *level) { return (int4)(level[6], level[7], level[8], level[9]); }

// Whether x, y, z and layer are all in range. A coordinate that the image lacks is 0, and its test folds.
@ N=4
bool __is_inside(constant uint *level, int4 at) {
    bool inside = true;
    EACH(inside &= (uint)at.s# <= level[6 + #] - 1);
    return inside;
}

@
global uchar *__pixel_address(constant uint *image, constant uint *level, int4 at) {
    constant long *fields = (constant long *)level;
    global uchar *base = *(global uchar *constant *)level;
    int size = __image_pixel_bytes(image), slice = at.z + at.w;
    if (__image_flags(image) & 16) return base + (at.x * size + (at.y * (int)fields[1] + slice * (int)fields[2]));
    return base + ((long)at.x * size + (at.y * fields[1] + slice * fields[2]));
}

// Where red, green, blue or alpha lies in a pixel: its first bit and its number of bits.
@
int2 __component_field(constant uint *image, int component) {
    uint type = __image_type(image), bits = 8 * __image_pixel_bytes(image) / __image_channels(image);
    if (type == CLK_UNORM_SHORT_565) return (int2)(component == 0 ? 11 : component == 1 ? 5 : 0, 5 + (component == 1));
    if (__image_channels(image) == 3) return (int2)(ir_max(2 - component, 0) * bits, bits);
    return (int2)((__image_swizzle(image) >> 2 * component & 3) * bits, bits);
}

@
bool __is_signed_format(constant uint *image) {
    uint type = __image_type(image);
    return type <= CLK_SNORM_INT16 | type >= CLK_SIGNED_INT8 & type <= CLK_SIGNED_INT32;
}

@
bool __is_srgb(constant uint *image) { return __image_order(image) == CLK_sRGBA | __image_order(image) == CLK_sBGRA; }

// The stored number that stands for 1.
@
float __component_unit(constant uint *image, int component) {
    if (__image_type(image) >= CLK_HALF_FLOAT) return 1;
    return ~0u >> 32 - __component_field(image, component).y + __is_signed_format(image);
}

// A pixel's bits. Zeros, which are the border colour, stand for one that is outside.
@
uint4 __load_pixel(constant uint *image, constant uint *level, int4 at, bool may_be_outside) {
    uint4 words = 0;
    if (!may_be_outside | __is_inside(level, at)) {
        global uchar *p = __pixel_address(image, level, at);
        uint size = __image_pixel_bytes(image);
        if (size == 1) words.x = *p;
        else if (size == 2) words.x = *(global ushort *)p;
        else if (size == 4) words.x = *(global uint *)p;
        else if (size == 8) words.xy = *(global uint2 *)p;
        else words = *(global uint4 *)p;
    }
    return words;
}

@
int __decode_integer(constant uint *image, uint4 words, int component) {
    if (!(__image_flags(image) >> component & 1)) return component == 3;
    int2 field = __component_field(image, component);
    uint word = words[field.x / 32], unused = 32 - field.y;
    if (__is_signed_format(image)) return (int)(word << unused - field.x) >> unused;
    return word >> field.x & ~0u >> unused;
}

// In the component's own unit, so that filtering can come before `__normalise`.
@
float __decode_real(constant uint *image, uint4 words, int component) {
    float unit = __component_unit(image, component);
    if (!(__image_flags(image) >> component & 1)) return component == 3 ? unit : 0;
    int bits = __decode_integer(image, words, component);
    if (__image_type(image) == CLK_FLOAT) return as_float(bits);
    if (__image_type(image) == CLK_HALF_FLOAT) return as_half((ushort)bits);
    if (__is_signed_format(image)) return ir_max((float)bits, -unit);
    if (__is_srgb(image) & component < 3) return __from_srgb(bits);
    return bits;
}

@
float __from_srgb(float stored) {
    float curve = 255 * native_powr(ir_mad(stored, 1 / (255 * 1.055f), 0.055f / 1.055f), 2.4f);
    return ir_select(stored < 11, stored * (1 / 12.92f), ir_select(stored == 255, stored, curve));
}

// Multiplying by both halves of the reciprocal rounds as a division would.
@
float __normalise(constant uint *image, float value, int component) {
    float unit = __component_unit(image, component), high = 1 / unit;
    if (unit == 1) return value;
    if (!ir_has_fma()) return value / unit;
    return ir_mad(value, high, value * (float)(1.0 / unit - high));
}

@
uint __encode(constant uint *image, float value, int component) {
    if (__image_type(image) == CLK_FLOAT) return as_uint(value);
    if (__image_type(image) == CLK_HALF_FLOAT) return as_ushort((half)value);
    if (__is_signed_format(image)) value = ir_max(ir_select(value == value, value, 0), -1);
    else value = ir_max(value, 0);
    value = ir_min(value, 1);
    if (__is_srgb(image) & component < 3)
        value = ir_select(value < 0.0031308f, 12.92f * value, ir_mad(native_powr(value, 1 / 2.4f), 1.055f, -0.055f));
    return (int)ir_rint(value * __component_unit(image, component));
}

@ T=int,uint
uint __encode(constant uint *image, $T value, int component) {
    $T highest = $T.max >> 32 - __component_field(image, component).y;
    return ir_min($T.signed ? ir_max(value, ~highest) : value, highest);
}

@
uint4 __insert_component(constant uint *image, uint4 words, uint bits, int component) {
    // An intensity or a luminance is read as several components, but written from red.
    bool is_stored = __image_flags(image) >> component & 1;
    if (!is_stored | __image_channels(image) == 1 & __image_flags(image) & component > 0) return words;
    int2 field = __component_field(image, component);
    uint placed = (bits & ~0u >> 32 - field.y) << field.x;
    return words | ((int4)(0, 1, 2, 3) == field.x / 32 ? (uint4)placed : (uint4)0);
}

@ T=float,int,uint N=4
void __write_pixel(constant uint *image, int lod, int4 at, $T4 colour) {
    constant uint *level = __image_level(image, lod);
    uint4 words = 0;
    EACH(words = __insert_component(image, words, __encode(image, colour.s#, #), #));
    if (__is_inside(level, at)) {
        global uchar *p = __pixel_address(image, level, at);
        uint size = __image_pixel_bytes(image);
        if (size == 1) *p = words.x;
        else if (size == 2) *(global ushort *)p = words.x;
        else if (size == 4) *(global uint *)p = words.x;
        else if (size == 8) *(global uint2 *)p = words.xy;
        else *(global uint4 *)p = words;
    }
}
