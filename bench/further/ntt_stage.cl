// A stage of a number-theoretic transform: butterflies modulo a prime that is an argument.
__kernel void ntt_stage(__global uint *data, __global const uint *twiddles, uint prime, int log_half)
{
    uint id = get_global_id(0), offset = id & ((1u << log_half) - 1);
    uint low = (id >> log_half << (log_half + 1)) + offset, high = low + (1u << log_half);
    uint a = data[low], b = (ulong)data[high] * twiddles[(1u << log_half) + offset] % prime;
    data[low] = a + b >= prime ? a + b - prime : a + b;
    data[high] = a >= b ? a - b : a + prime - b;
}
