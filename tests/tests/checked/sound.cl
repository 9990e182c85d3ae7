// Each paragraph is the body of a kernel that must not be reported.

if (i + 1 < n) out[i] = in[i + 1] + table[i % 16] + primes[i % 4];

global const int *before = in - 1000;
out[i] = before[1000 + i] + (nothing ? nothing[i] : 0);

typedef struct __attribute__((packed)) { char tag; int value; } Packed;
if (i < 100) out[i] = ((global const Packed *)in)[i].value + vload4(0, in + 1).w;

typedef struct { char bytes[4]; } Four;
if (i < 100) ((global Four *)((global char *)out + 1))[i] = ((global const Four *)in)[i];

local Pair pairs[64];
pairs[lid].first = i;
barrier(CLK_LOCAL_MEM_FENCE);
if (i < 64) ((global Pair *)out)[i] = pairs[63 - lid];

local int other[64];
local int *from = scratch, *to = other;
from[lid] = in[i];
for (int step = 1; step < n / 2; step *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    to[lid] = from[lid] + (lid >= step ? from[lid - step] : 0);
    local int *was = from;
    from = to;
    to = was;
}
out[i] = from[lid];

scratch[lid] = 0;
atomic_inc(&scratch[lid]);
barrier(CLK_LOCAL_MEM_FENCE);
atomic_add(&scratch[in[i] % 4], 1);
barrier(CLK_LOCAL_MEM_FENCE);
out[i] = scratch[lid];

if (lid == 0) scratch[0] = 0;
barrier(CLK_LOCAL_MEM_FENCE);
if (in[i] % 3) scratch[0] = 1;
barrier(CLK_LOCAL_MEM_FENCE);
out[i] = scratch[0];

if (lid < 2) scratch[lid] = 0;
barrier(CLK_LOCAL_MEM_FENCE);
for (bool is_done = false; !is_done;)
    if (atomic_cmpxchg(scratch, 0, 1) == 0) {
        scratch[1] += i;
        atomic_xchg(scratch, 0);
        is_done = true;
    }

scratch[lid] = i;
sub_group_barrier(CLK_LOCAL_MEM_FENCE);
out[i] = scratch[lid ^ 1];

if (get_group_id(0) == 1) barrier(CLK_LOCAL_MEM_FENCE);
for (int k = 0; k < in[get_group_id(0)] + 2; k++) out[i] += work_group_scan_inclusive_add(i) + work_group_any(i > 9);

event_t copied = async_work_group_copy((local char *)scratch, (global const char *)in, 256, 0);
wait_group_events(1, &copied);
out[i] = scratch[63 - lid] + (int)(9 * sin(1e30f * i) + cos(1e300 * i));

local int *pointers[2] = {scratch, scratch + 32};
pointers[in[i] / 32 % 2][lid % 32] = i;
barrier(CLK_LOCAL_MEM_FENCE);
out[i] = scratch[lid];

if (lid < 9) scratch[lid] = i;
for (int step = 1; step < 64; step *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = scratch[lid] + (lid >= step ? scratch[lid - step] : 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[lid] = sum;
}
if (lid < 9 & scratch[lid] > 0) out[i] = scratch[lid];

int own = i;
int *pointers[4] = {&own, out + n, counters, out + n + 9};
out[i] = pointers[in[i] / n][0] + pointers[in[i] / n + 2][1];
pointers[in[i] / n + 1][i - n] = 1;
*(global int *)((ulong)out + 4 * i) += 1;
