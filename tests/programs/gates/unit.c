/* A test of a suite. It has KILOBYTES at its peak, or as many as its argument says, and frees them
 * unless LEAK is defined. */
#include <stdlib.h>

#ifndef KILOBYTES
#define KILOBYTES 100
#endif

static void *volatile kept, *volatile scratch;

__attribute__((noipa)) static void use_scratch(size_t kilobytes)
{
    scratch = malloc(kilobytes << 10); /* scratch */
#ifndef LEAK
    free(scratch);
#endif
    scratch = NULL;
}

int main(int count, char **arguments)
{
    kept = malloc(100);
    use_scratch(count > 1 ? strtoul(arguments[1], NULL, 10) : KILOBYTES);
    return 0;
}
