#define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__

// The pointer decides, whatever the other argument's type.
kernel void pointers_outrank_conversions(global int *failed, int one) {
    local int count;
    local float real;
    count = 0;
    real = 2;
    CHECK(atomic_add(&count, 5u * one) == 0 && atomic_min(&count, (char)-one) == 5 && count == -1);
    CHECK(atomic_xchg(&real, one) == 2 && real == 1);
}

float clamp(float x, float low, float high) { return -x; }

kernel void own_functions_hide_the_library(global int *failed, int one) {
    CHECK(clamp(5.0f * one, 0.0f, 1.0f) == -5 && clamp((float2)(5), (float2)(0), (float2)(one)).x == 1);
}
