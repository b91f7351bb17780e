/* usage: random_graph SEED. Links blocks at random, frees some, and forgets all but a few. */
#include "leaks.h"

enum { BLOCKS = 3000, ROOTS = 40, FREED = 300 };

static void *volatile roots[ROOTS];
static char *blocks[BLOCKS];
static size_t sizes[BLOCKS];
static unsigned seed;

static size_t below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

static void *somewhere(void)
{
    size_t i = below(BLOCKS);

    return blocks[i] + (below(4) == 0 ? below(sizes[i]) : 0);
}

APART void weave(void)
{
    for (size_t i = 0; i < BLOCKS; i++) {
        sizes[i] = 8 + below(below(200) == 0 ? 300000 : 400);
        blocks[i] = calloc(1, sizes[i]);
    }
    for (size_t i = 0; i < BLOCKS; i++) {
        for (size_t left = below(4); left > 0; left--)
            ((void **)blocks[i])[below(sizes[i] / sizeof(void *))] = somewhere();
    }
    for (size_t i = 0; i < ROOTS; i++)
        roots[i] = somewhere();
    for (size_t i = 0; i < FREED; i++)
        free(blocks[i * (BLOCKS / FREED)]);
    explicit_bzero((void *)blocks, sizeof blocks);
}

int main(int argc, char **argv)
{
    seed = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
    weave();
    scrub();
    return 0;
}
