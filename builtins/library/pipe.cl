// Pipes. A kernel gets one end of a pipe, as the words of a `PipeEnd`: the packets that it has taken in word 0, and from
// word 16 on, how many it may take, the first one's slot, the number of slots, their size, their address, and whether
// this is the end that writes. Packets become visible to the other end when the kernel ends, so a commit does nothing.
// A reservation has its size in its upper half and its first packet in its lower one, or all bits set if it failed.

@
global uchar *__pipe_slot(global void *end, ulong packet) {
    global ulong *words = (global ulong *)end;
    ulong slot = words[17] + packet;
    return (global uchar *)words[20] + ir_select(slot >= words[18], slot - words[18], slot) * words[19];
}

@
void __copy_packet(void *to, const void *from, uint size, uint align) {
    if (align >= 4) {
        for (uint word = 0; word < size / 4; word++) ((uint *)to)[word] = ((const uint *)from)[word];
    } else {
        for (uint byte = 0; byte < size; byte++) ((uchar *)to)[byte] = ((const uchar *)from)[byte];
    }
}

@
int __read_pipe(global void *end, void *to, uint size, uint align) {
    ulong packet = ir_atomic_add((volatile global ulong *)end, (ulong)1);
    if (packet >= ((global ulong *)end)[16]) return -1;
    __copy_packet(to, __pipe_slot(end, packet), size, align);
    return 0;
}

@
int __write_pipe(global void *end, const void *from, uint size, uint align) {
    ulong packet = ir_atomic_add((volatile global ulong *)end, (ulong)1);
    if (packet >= ((global ulong *)end)[16]) return -1;
    __copy_packet(__pipe_slot(end, packet), from, size, align);
    return 0;
}

@
bool __is_in_reservation(ulong reservation, uint index) { return (reservation != ~0UL) & (index < reservation >> 32); }

@
int __read_reserved_pipe(global void *end, ulong reservation, uint index, void *to, uint size, uint align) {
    if (!__is_in_reservation(reservation, index)) return -1;
    __copy_packet(to, __pipe_slot(end, (uint)reservation + index), size, align);
    return 0;
}

@
int __write_reserved_pipe(global void *end, ulong reservation, uint index, const void *from, uint size, uint align) {
    if (!__is_in_reservation(reservation, index)) return -1;
    __copy_packet(__pipe_slot(end, (uint)reservation + index), from, size, align);
    return 0;
}

// A reservation that fails must leave its packets to smaller ones, so it can't simply add.
@
ulong __reserve_pipe(global void *end, uint count) {
    volatile global ulong *taken = (volatile global ulong *)end;
    for (ulong first = *taken; first + count <= ((global ulong *)end)[16];) {
        ulong seen = ir_compare_exchange(taken, first, first + count);
        if (seen == first) return (ulong)count << 32 | first;
        first = seen;
    }
    return ~0UL;
}

@
ulong __work_group_reserve_pipe(global void *end, uint count) {
    extern local ulong __group_reservation[];
    ir_barrier();
    if (get_local_linear_id() == 0) __group_reservation[0] = __reserve_pipe(end, count);
    ir_barrier();
    return __group_reservation[0];
}

@
ulong __sub_group_reserve_pipe(global void *end, uint count) {
    return ir_exchange(get_local_linear_id() % ir_sub_group_size() == 0 ? __reserve_pipe(end, count) : 0UL, 0U);
}

@
void __commit_pipe(global void *end, ulong reservation) {}

@
uint __get_pipe_num_packets(global void *end) {
    global ulong *words = (global ulong *)end;
    ulong left = words[16] - ir_min(*(volatile global ulong *)end, words[16]);
    return ir_select(words[21] != 0, words[18] - left, left);
}

@
uint __get_pipe_max_packets(global void *end) { return ((global ulong *)end)[18]; }
