// The image functions that programs call. `I` is an image type and `K` a kind of colour: see `sets.txt`.

@ K=COLOURS I=SAMPLED_IMAGES C=float,int N=4
$K.2$N read_image$K(read_only $I image, sampler_t sampler, $C$I.2 c) {
    return convert_$K.2$N(__sample_$K.3_$I.3d(image, 0, sampler, ($C4)($I.4)));
}

@ I=DEPTH_IMAGES C=float,int
float read_imagef(read_only $I image, sampler_t sampler, $C$I.2 c) {
    return __sample_float_2d(image, 0, sampler, ($C4)($I.4)).x;
}

@ K=COLOURS I=SAMPLED_IMAGES,BUFFER_IMAGES A=read_only,read_write N=4
$K.2$N read_image$K($A $I image, int$I.2 c) {
    return convert_$K.2$N(__sample_$K.3_$I.3d(image, 0, (uint)CLK_ADDRESS_NONE, (int4)($I.4)));
}

@ I=DEPTH_IMAGES A=read_only,read_write
float read_imagef($A $I image, int$I.2 c) {
    return __sample_float_2d(image, 0, (uint)CLK_ADDRESS_NONE, (int4)($I.4)).x;
}

@ K=COLOURS I=SAMPLED_IMAGES,BUFFER_IMAGES A=write_only,read_write N=4
void write_image$K($A $I image, int$I.2 c, $K.2$N colour) {
    __write_pixel(image, 0, (int4)($I.4), convert_$K.3$N(colour));
}

@ I=DEPTH_IMAGES A=write_only,read_write
void write_imagef($A $I image, int$I.2 c, float depth) { __write_pixel(image, 0, (int4)($I.4), (float4)depth); }

// Mipmaps

@ K=COLOURS I=SAMPLED_IMAGES A=read_only,read_write N=4
$K.2$N read_image$K($A $I image, sampler_t sampler, float$I.2 c, float lod) {
    return convert_$K.2$N(__sample_levels_$K.3_$I.3d(image, lod, sampler, (float4)($I.4)));
}

@ K=COLOURS I=SAMPLED_IMAGES A=read_only,read_write N=4
$K.2$N read_image$K($A $I image, sampler_t sampler, float$I.2 c, float$I.5 dx, float$I.5 dy) {
    return convert_$K.2$N(__sample_levels_$K.3_$I.3d(image, __gradient_lod(image, dx, dy), sampler, (float4)($I.4)));
}

@ I=DEPTH_IMAGES A=read_only,read_write
float read_imagef($A $I image, sampler_t sampler, float$I.2 c, float lod) {
    return __sample_levels_float_2d(image, lod, sampler, (float4)($I.4)).x;
}

@ I=DEPTH_IMAGES A=read_only,read_write
float read_imagef($A $I image, sampler_t sampler, float$I.2 c, float2 dx, float2 dy) {
    return __sample_levels_float_2d(image, __gradient_lod(image, dx, dy), sampler, (float4)($I.4)).x;
}

@ K=COLOURS I=SAMPLED_IMAGES A=write_only,read_write N=4
void write_image$K($A $I image, int$I.2 c, int lod, $K.2$N colour) {
    if ((uint)lod < image[2]) __write_pixel(image, lod, (int4)($I.4), convert_$K.3$N(colour));
}

@ I=DEPTH_IMAGES A=write_only,read_write
void write_imagef($A $I image, int$I.2 c, int lod, float depth) {
    if ((uint)lod < image[2]) __write_pixel(image, lod, (int4)($I.4), (float4)depth);
}

// Queries

@ F=width:image[10],num_mip_levels:image[2],channel_order:__image_order(image),channel_data_type:__image_type(image) \
    I=SAMPLED_IMAGES,BUFFER_IMAGES,DEPTH_IMAGES A=ACCESSES
int get_image_$F($A $I image) { return $F.2; }

@ I=image2d_t,image2d_array_t,image3d_t,DEPTH_IMAGES A=ACCESSES
int get_image_height($A $I image) { return image[11]; }

@ A=ACCESSES
int get_image_depth($A image3d_t image) { return image[12]; }

@ I=image1d_array_t,image2d_array_t,image2d_array_depth_t A=ACCESSES
size_t get_image_array_size($A $I image) { return image[13]; }

@ I=image2d_t,image2d_array_t,DEPTH_IMAGES A=ACCESSES
int2 get_image_dim($A $I image) { return (int2)(image[10], image[11]); }

@ A=ACCESSES
int4 get_image_dim($A image3d_t image) { return (int4)(image[10], image[11], image[12], 0); }

// Intel's block functions, whose x counts bytes and whose components are rows. Reads repeat the edge.

@ T=BLOCK_ELEMENTS N=,2,4,8,16 A=read_only,read_write
$T.2$N intel_sub_group_block_read$T$N($A image2d_t image, int2 c) {
    constant uint *level = __image_level(image, 0);
    int size = sizeof($T.2), last = level[6] * __image_pixel_bytes(image) - size, bottom = level[7] - 1;
    int x = ir_max(ir_min(c.x + (int)get_sub_group_local_id() * size, last), 0);
    return ($T.2$N)(LIST(*(global $T.2 *)(__pixel_address(image, level, (int4)(0, clamp(c.y + #, 0, bottom), 0, 0)) + x)));
}

@ T=BLOCK_ELEMENTS N=,2,4,8,16 A=write_only,read_write
void intel_sub_group_block_write$T$N($A image2d_t image, int2 c, $T.2$N data) {
    constant uint *level = __image_level(image, 0);
    int size = sizeof($T.2), last = level[6] * __image_pixel_bytes(image) - size;
    int x = c.x + (int)get_sub_group_local_id() * size;
    EACH(if (x >= 0 & x <= last & (uint)(c.y + #) < level[7])
        *(global $T.2 *)(__pixel_address(image, level, (int4)(0, c.y + #, 0, 0)) + x) = data.s#);
}
