/* A stream that writes to memory, and never fails (memory.h). It must not move while it is open. */
#ifndef NMT_BASE_BUFFER_H
#define NMT_BASE_BUFFER_H

#include <stdio.h>

#include "base/memory.h"

struct buffer {
    FILE *stream;
    char *bytes; /* good once it is closed */
    size_t size;
};

static inline FILE *buffer_open(struct buffer *buffer)
{
    buffer->stream = open_memstream(&buffer->bytes, &buffer->size);
    if (buffer->stream == NULL)
        memory_exhausted();
    return buffer->stream;
}

/* Returns `bytes`, which a NUL follows. The caller frees them. */
static inline char *buffer_close(struct buffer *buffer)
{
    if (ferror(buffer->stream) || fclose(buffer->stream) != 0)
        memory_exhausted();
    return buffer->bytes;
}

#endif
