/* Holds the same memory with and without tail calls. LEAK adds a call that holds more, and REPLACE
 * puts a new function in the place of an old one. */
#include <stdlib.h>

#define APART __attribute__((noipa))

static void *volatile kept;

APART static void load(size_t size)
{
    kept = malloc(size);
}

APART static void load_index(void)
{
    load(1 << 20);
}

APART static void load_names(void)
{
    load(1 << 19);
}

APART static struct table *make_table(void)
{
    return malloc(1 << 18);
}

#if defined LEAK || defined REPLACE
APART static void load_twice(void)
{
    load(1 << 17);
    kept = NULL;
}
#endif

int main(void)
{
#ifndef REPLACE
    load_index();
#endif
    load_names();
    load(1 << 16);
    kept = make_table();
#if defined LEAK || defined REPLACE
    load_twice();
#endif
    kept = NULL;
    return 0;
}
