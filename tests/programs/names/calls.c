/* Allocates through two inlined calls. Tests find lines by the comments that end them. */
#include <stdlib.h>
#include <string.h>

void *(*volatile allocate)(size_t) = malloc;
void *volatile kept[2];

static inline __attribute__((always_inline)) void make_buffer(size_t size)
{
    kept[0] = allocate(size); /* in make_buffer */
}

static inline __attribute__((always_inline)) void make_stream(size_t size)
{
    make_buffer(size + 1); /* in make_stream */
}

static __attribute__((noinline)) void open_stream(size_t size)
{
    make_stream(size); /* in open_stream */
}

void run(void)
{
    open_stream(12344); /* in run */
}

int main(void)
{
    run();
    kept[1] = strdup("a copy that libc makes");
    return 0;
}
