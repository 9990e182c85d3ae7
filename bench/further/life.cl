// A generation of the game of life on a torus.
__kernel void life(__global char *next, __global const char *cells, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1), alive = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy)
                alive += cells[(y + dy + height) % height * width + (x + dx + width) % width];
    next[y * width + x] = alive == 3 || (alive == 2 && cells[y * width + x]);
}
