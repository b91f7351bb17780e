#include "base/memory.h"

#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Noreturn void memory_exhausted(void)
{
    (void)fputs("nmt: out of memory\n", stderr);
    exit(ERROR_STATUS);
}

void *memory_allocate(size_t count, size_t size)
{
    void *items = calloc(count == 0 ? 1 : count, size);

    if (items == NULL)
        memory_exhausted();
    return items;
}

void *memory_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items != NULL && needed <= *capacity)
        return items;
    *capacity = *capacity * 2 + 8 > needed ? *capacity * 2 + 8 : needed;
    items = reallocarray(items, *capacity, size);
    if (items == NULL)
        memory_exhausted();
    return items;
}

void *memory_grow_zeroed(void *items, size_t *capacity, size_t needed, size_t size)
{
    size_t known = *capacity;

    items = memory_grow(items, capacity, needed, size);
    memset((char *)items + known * size, 0, (*capacity - known) * size);
    return items;
}

char *memory_format(const char *format, ...)
{
    char *text;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        memory_exhausted();
    return text;
}
