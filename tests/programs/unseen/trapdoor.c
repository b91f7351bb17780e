/* An allocator in front of glibc's that runs a function of the program's in the middle of a call.
 * Its calloc calls malloc, as some allocators' do. */
#include <stdlib.h>
#include <string.h>

void *__libc_malloc(size_t size); // NOLINT(*-reserved-identifier,cert-dcl*)

_Thread_local void (*trapdoor)(void);

void *malloc(size_t size)
{
    void (*function)(void) = trapdoor;

    trapdoor = NULL;
    if (function != NULL)
        function();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    void *block = malloc(count * size);

    return block == NULL ? NULL : memset(block, 0, count * size);
}
