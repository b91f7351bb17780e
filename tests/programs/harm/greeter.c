/* Prints "hello", and leaks 1000 bytes if it is built with LEAKS. */
#include <stdio.h>
#include <stdlib.h>

#ifdef OWN_OPTIONS
const char *__asan_default_options(void) // NOLINT(*-reserved-identifier,cert-dcl*)
{
    return "detect_leaks=0";
}
#endif

__attribute__((noinline)) void allocate_here(void)
{
    for (int i = 0; i < 10; i++) {
        void *volatile block = malloc(100);

#ifndef LEAKS
        free(block);
#endif
        block = NULL;
    }
}

int main(void)
{
    allocate_here();
    puts("hello");
    return fflush(stdout);
}
