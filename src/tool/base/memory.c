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
    size_t old = *capacity;

    items = memory_grow(items, capacity, needed, size);
    memset((char *)items + old * size, 0, (*capacity - old) * size);
    return items;
}

char *memory_vformat(const char *format, va_list values)
{
    char *text;

    if (vasprintf(&text, format, values) < 0)
        memory_exhausted();
    return text;
}

char *memory_format(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    char *text = memory_vformat(format, values);
    va_end(values);
    return text;
}
