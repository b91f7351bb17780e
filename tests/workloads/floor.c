// A preloaded library that only passes each call on: the least that any tracker can cost. Like a
// tracker, it gets control back from the allocator.
#include <stddef.h>

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*): glibc's
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);
// NOLINTEND(*-reserved-identifier,cert-dcl*)

static void *pass(void *block)
{
    __asm__ volatile("" : "+r"(block));
    return block;
}

void *malloc(size_t size)
{
    return pass(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return pass(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size)
{
    return pass(__libc_realloc(block, size));
}

void free(void *block)
{
    __libc_free(block);
}
