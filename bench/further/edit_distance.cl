// The Levenshtein distance from each word to one pattern, with a row of the table in private memory.
#define LONGEST 32

__kernel void edit_distance(__global int *out, __global const uchar *words, __global const int *lengths,
                            __constant uchar *pattern, int columns)
{
    int id = get_global_id(0), row[LONGEST + 1];
    for (int j = 0; j <= columns; j++)
        row[j] = j;
    for (int i = 0; i < lengths[id]; i++) {
        uchar letter = words[id * LONGEST + i];
        int diagonal = row[0];
        row[0] = i + 1;
        for (int j = 1; j <= columns; j++) {
            int above = row[j];
            row[j] = min(min(above, row[j - 1]) + 1, diagonal + (letter != pattern[j - 1]));
            diagonal = above;
        }
    }
    out[id] = row[columns];
}
