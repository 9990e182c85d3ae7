// Each paragraph is a kernel's body. The report must name the line with a comment, and have the comment's phrases.

out[i + 1] = 1; // out-of-bounds write; work-item (127, 0, 0), local id (63, 0, 0) in group (1, 0, 0); offset 512 of global argument `out`, which has 512 bytes

out[i] = in[i - 1]; // out-of-bounds read; work-item (0, 0, 0); offset -4 of global argument `in`

out[i] = in[in[i] * 2]; // out-of-bounds read; 64 work-items fail here

out[i] = in[(long)n << 50]; // out-of-bounds read; or beyond

out[i] = table[i]; // offset 64 of constant argument `table`, which has 64 bytes

out[i] = primes[i & 7]; // offset 16 of constant variable `primes`

counters[i & 3] = 1; // out-of-bounds write; global variable `counters`, which has 12 bytes

scratch[lid + 1] = i; // out-of-bounds write; local argument `scratch`, which has 256 bytes

local float tile[8][7];
tile[lid / 8][lid % 8] = i; // offset 224 of local variable `tile`

int own[4] = {i, i, i, i};
own[in[i] % 5] = 1; // out-of-bounds write; private variable `own`
out[i] = own[n & 3];

int own[2] = {i, n};
int k = 2;
out[i] = own[k]; // out-of-bounds read; offset 8 of private variable `own`

int sum = 0;
for (int k = 0; k <= n; k++)
    sum += in[k]; // out-of-bounds read; offset 512
out[i] = sum;

global const int *p = in;
while (*p != -1) p++; // out-of-bounds read; argument `in`
out[i] = p - in;

local int a[64], b[32];
local int *p = in[0] ? a : b;
p[lid + 64 * in[0]] = i; // out-of-bounds write

vstore4((int4)i, i, out); // out-of-bounds write; work-item (32, 0, 0)

atomic_inc(&out[i * 2]); // out-of-bounds write; argument `out`

out[i] = nothing[i]; // out-of-bounds read; `nothing`, which is null

event_t copied = async_work_group_copy(scratch, in, 65, 0); // out-of-bounds write; `scratch`
wait_group_events(1, &copied);

out[i] = fetch(in, i + 9); // out-of-bounds read; called from here

((global Pair *)out)[i].second = i; // out-of-bounds write; offset 516

out[i] = *(global const int *)((global const char *)in + (i & 3)); // misaligned read; offset 1; alignment of 4

*(global int4 *)(out + 1) = i; // misaligned write; alignment of 16

*(local long *)(scratch + lid % 2) = 1; // misaligned write; `scratch`

char bytes[16] = {i};
out[i] = *(short *)(bytes + in[i] % 8); // misaligned read; private variable `bytes`

((global int *)in)[i] = 1; // write to read-only memory; argument `in`

atomic_add((global int *)in, 1); // write to read-only memory

if (lid < 32)
    barrier(CLK_LOCAL_MEM_FENCE); // only part of a work-group; work-item (32, 0, 0); count of passes is 0

if (i >= 100) return;
barrier(CLK_LOCAL_MEM_FENCE); // only part of a work-group; in group (1, 0, 0)
out[i] = 1;

for (int k = 0; k < lid % 3 + 1; k++)
    barrier(CLK_LOCAL_MEM_FENCE); // only part of a work-group; count of passes is 2

if (lid & 1)
    { out[i] = 1; barrier(CLK_LOCAL_MEM_FENCE); out[i] += in[i]; } // only part of a work-group
else
    barrier(CLK_LOCAL_MEM_FENCE);

if (in[i] & 1)
    out[i] = work_group_reduce_add(i); // only part of a work-group

scratch[lid] = i + 1;
out[i] = scratch[(lid + 63) % 64]; // race on local memory; wrote there; the other write is here

scratch[0] = i + 1; // race on local memory; `scratch`

scratch[lid / 2] = lid + 1; // race on local memory

scratch[lid] = i;
barrier(CLK_LOCAL_MEM_FENCE);
int next = scratch[(lid + 1) % 64];
scratch[lid] = next + 999; // race on local memory; read there

scratch[lid] = 0;
barrier(CLK_LOCAL_MEM_FENCE);
scratch[in[i] % 4]++; // race on local memory

scratch[lid] = in[i] + 1;
barrier(CLK_LOCAL_MEM_FENCE);
for (int step = 32; step > 0; step /= 2)
    if (lid < step) scratch[lid] += scratch[lid + step]; // race on local memory

if (lid == 0) scratch[0] = 0;
atomic_inc(scratch); // race on local memory

local uchar bytes[64] __attribute__((aligned(4)));
bytes[lid] = i + 1;
barrier(CLK_LOCAL_MEM_FENCE);
out[i] = ((local int *)bytes)[lid / 4];
bytes[lid] = 0; // race on local memory; variable `bytes`

out[i] = scratch[lid]; // uninitialised local memory; offset 0 of local argument `scratch`

local int tile[64];
if (lid < 63) tile[lid] = i;
barrier(CLK_LOCAL_MEM_FENCE);
out[i] = tile[63 - lid]; // uninitialised local memory; offset 252 of local variable `tile`

if (get_group_id(0) == 0) scratch[lid] = i;
barrier(CLK_LOCAL_MEM_FENCE);
out[i] = scratch[lid ^ 1]; // uninitialised local memory; in group (1, 0, 0)

atomic_inc(&scratch[lid % 4]); // uninitialised local memory

if (lid < 60) scratch[lid] = i;
for (int step = 32; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < step) scratch[lid] += scratch[lid + step]; // uninitialised local memory; offset 252
}
if (lid == 0) out[i] = scratch[0];

if (scratch[lid] == n) out[i] = 1; // uninitialised local memory

global const int *pointers[2] = {out, in};
out[i] = pointers[in[i] < 0][i + 1]; // out-of-bounds read; work-item (127, 0, 0); offset 512 of a pointer that is 512 bytes from

global int *pointers[2] = {out, nothing};
pointers[in[i] / 100][i] = 1; // out-of-bounds write; work-item (100, 0, 0); of a null pointer

global int *pointers[2] = {out + 100, out};
atomic_inc(pointers[in[i] & 1] + 28); // out-of-bounds write; 112 bytes from its allocation's end

if (lid == 0) scratch[0] = n;
out[i] = in[scratch[0] - 1]; // race on local memory

do {
    if (lid == 0) scratch[0] = 0; // race on local memory
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid == 1 && n-- > 125) scratch[0] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
} while (scratch[0]);
