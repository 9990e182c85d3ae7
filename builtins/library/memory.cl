// Vector loads and stores, and copies by a whole work-group.

@ T=NUMBERS N=VECTORS A=READABLE
$T$N vload$N(size_t offset, const $A $T *p) {
    p += offset * $N;
    return ($T$N)(LIST(p[#]));
}

@ T=NUMBERS N=VECTORS A=WRITABLE
void vstore$N($T$N data, size_t offset, $A $T *p) {
    p += offset * $N;
    EACH(p[#] = data.s#);
}

@ N=PADDED K=:false,a:true A=READABLE
float$N vload$K_half$N(size_t offset, const $A half *p) {
    p += offset * ($N.2 - ($N + 0 == 3 & !$K.2));
    return (float$N)(LIST((float)p[#]));
}

@ N=PADDED K=:false,a:true R=ROUNDINGS T=REALS A=WRITABLE
void vstore$K_half$N$R($T$N data, size_t offset, $A half *p) {
    p += offset * ($N.2 - ($N + 0 == 3 & !$K.2));
    EACH(p[#] = convert_half$R(data.s#));
}

// The work-items share each copy out among themselves at once, so waiting for it is a barrier.
@ T=UNSIGNED A=local:global,global:local
void __copy_together($A $T *to, const $A.2 $T *from, size_t count) {
    for (size_t i = get_local_linear_id(); i < count; i += __work_group_size()) to[i] = from[i];
}

@ T=NUMBERS N=PADDED A=local:global,global:local
event_t async_work_group_copy($A $T$N *to, const $A.2 $T$N *from, size_t count, event_t event) {
    if (sizeof *to >= 4) __copy_together(($A uint *)to, (const $A.2 uint *)from, count * (sizeof *to / 4));
    else __copy_together(($A $T.uint *)to, (const $A.2 $T.uint *)from, count * $N.2);
    return event;
}

@ T=NUMBERS N=WIDTHS A=local:global:i:i*stride,global:local:i*stride:i
event_t async_work_group_strided_copy($A $T$N *to, const $A.2 $T$N *from, size_t count, size_t stride, event_t event) {
    for (size_t i = get_local_linear_id(); i < count; i += __work_group_size()) to[$A.3] = from[$A.4];
    return event;
}

@ A=local:global,global:local
event_t async_work_group_copy_2D2D($A void *to, size_t to_offset, const $A.2 void *from, size_t from_offset, \
    size_t size, size_t count, size_t lines, size_t from_line, size_t to_line, event_t event) {
    for (size_t line = 0; line < lines; line++) {
        $A uchar *target = ($A uchar *)to + (to_offset + line * to_line) * size;
        const $A.2 uchar *source = (const $A.2 uchar *)from + (from_offset + line * from_line) * size;
        __copy_together(target, source, count * size);
    }
    return event;
}

@ A=local:global,global:local
event_t async_work_group_copy_3D3D($A void *to, size_t to_offset, const $A.2 void *from, size_t from_offset, \
    size_t size, size_t count, size_t lines, size_t planes, size_t from_line, size_t from_plane, size_t to_line, \
    size_t to_plane, event_t event) {
    for (size_t plane = 0; plane < planes; plane++) {
        size_t target = to_offset + plane * to_plane, source = from_offset + plane * from_plane;
        async_work_group_copy_2D2D(to, target, from, source, size, count, lines, from_line, to_line, 0);
    }
    return event;
}

@ A=private,generic
void wait_group_events(int count, $A event_t *events) { ir_barrier(); }

@
void async_work_group_copy_fence(cl_mem_fence_flags flags) { ir_barrier(); }
