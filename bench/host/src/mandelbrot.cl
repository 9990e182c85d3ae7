// A square whose border has one escape time is filled with it. Any other is split in sixteen, or computed once it is
// small. Each work-group looks at one square, and enqueues what that needs.

#define SIDE 1024
#define LIMIT 256

int escape_time(int x, int y) {
    float2 c = (float2)(x, y) * (2.0f / SIDE) - (float2)(1.5f, 1.0f), z = c;
    int time = 0;
    for (; time < LIMIT && z.x * z.x + z.y * z.y < 4; time++) z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    return time;
}

void look_at_square(global int *image, int2 origin, int size) {
    int2 corner = origin + size * (int2)(get_group_id(0), get_group_id(1));
    int least = LIMIT, most = 0;
    for (int step = get_local_id(0); step < size; step += get_local_size(0))
        for (int edge = 0; edge < 4; edge++) {
            int across = edge & 1 ? size - 1 : 0;
            int time = escape_time(corner.x + (edge & 2 ? step : across), corner.y + (edge & 2 ? across : step));
            least = min(least, time);
            most = max(most, time);
        }
    least = work_group_reduce_min(least);
    most = work_group_reduce_max(most);
    if (get_local_id(0) != 0) return;

    queue_t queue = get_default_queue();
    size_t pixels[2] = {size, size}, items[2] = {4 * 16, 4}, group[2] = {16, 1};
    global int *square = image + corner.y * SIDE + corner.x;
    if (least == most) {
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_2D(pixels), ^{
            square[get_global_id(1) * SIDE + get_global_id(0)] = least;
        });
    } else if (size > 16) {
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_2D(items, group), ^{
            look_at_square(image, corner, size / 4);
        });
    } else {
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_2D(pixels), ^{
            int x = get_global_id(0), y = get_global_id(1);
            square[y * SIDE + x] = escape_time(corner.x + x, corner.y + y);
        });
    }
}

kernel void k(global int *image) { look_at_square(image, (int2)0, SIDE / 4); }

kernel void every_pixel(global int *image) {
    int x = get_global_id(0), y = get_global_id(1);
    image[y * SIDE + x] = escape_time(x, y);
}
