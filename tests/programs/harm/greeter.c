/* Prints "hello", and leaks 1000 bytes if it is built with LEAKS. With WAITS, it then waits for
 * the end of its input. */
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
#ifdef WAITS
    return fflush(stdout) != 0 || getchar() != EOF;
#else
    return fflush(stdout);
#endif
}
