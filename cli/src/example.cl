// A Julia set, coloured by how fast each point escapes, with 2 x 2 samples in a pixel.

float3 colour_at(float2 z) {
    const float2 c = (float2)(-0.7269f, 0.1889f);
    int steps = 0;
    while (steps < 600 && dot(z, z) < 256.0f) {
        z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;
        steps++;
    }
    if (steps == 600)
        return 0.0f;
    float depth = sqrt(fmax(steps + 3.0f - log2(log2(dot(z, z))), 0.0f));
    return 0.5f + 0.5f * cos(3.0f + 0.45f * depth + (float3)(0.0f, 0.6f, 1.0f));
}

kernel void julia(global uchar4 *pixels) {
    int x = get_global_id(0), y = get_global_id(1);
    int width = get_global_size(0), height = get_global_size(1);
    float3 sum = 0.0f;
    for (int sample = 0; sample < 4; sample++) {
        float2 place = (float2)(x + 0.5f * (sample & 1) - 0.5f * width, y + 0.5f * (sample >> 1) - 0.5f * height);
        sum += colour_at(place * (3.2f / width));
    }
    pixels[y * width + x] = (uchar4)(convert_uchar3_sat(sum * (255.0f / 4)), 255);
}
