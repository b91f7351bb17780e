/* Allocates under tags that are given as arguments, from a function that tests/e2e/hostile.py
 * renames. The Nth tag holds N * 1000 bytes, and 500 have no tag. */
#include <nmt.h>
#include <stdlib.h>

static void *volatile kept;

__attribute__((noinline)) void renamed_xxxxxxxxxxxxxxxxxxxxxxxx(size_t size)
{
    kept = malloc(size);
}

int main(int argc, char **argv)
{
    renamed_xxxxxxxxxxxxxxxxxxxxxxxx(500);
    for (int i = 1; i < argc; i++) {
        nmt_tag_push(argv[i]);
        renamed_xxxxxxxxxxxxxxxxxxxxxxxx((size_t)i * 1000);
        nmt_tag_pop();
    }
    return 0;
}
