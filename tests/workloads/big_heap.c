/* usage: big_heap BLOCKS. Holds that many blocks of 100 bytes, each with a pointer to the one
 * before it and one to a random earlier one, and loses 1000 more. Then waits for the end of the
 * input. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE = 100, LOST = 1000 };

static void *volatile newest;

int main(int argc, char **argv)
{
    size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
    void ***blocks = (void ***)calloc(count, sizeof *blocks);
    unsigned seed = 1;

    for (int i = 0; i < LOST; i++)
        newest = malloc(SIZE);
    newest = NULL;
    for (size_t i = 0; i < count; i++) {
        blocks[i] = (void **)memset(malloc(SIZE), 'x', SIZE);
        blocks[i][0] = newest;
        blocks[i][1] = (void *)blocks[(size_t)rand_r(&seed) % (i + 1)];
        newest = (void *)blocks[i];
    }
    free((void *)blocks);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
