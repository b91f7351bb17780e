#include "base/buffer.h"

#include "base/memory.h"

#include <string.h>

enum { MAX_VARINT_BYTES = 10 };

static char *make_room(struct buffer *buffer, size_t size)
{
    if (buffer->bytes == NULL || size > buffer->capacity - buffer->size)
        buffer->bytes = memory_grow(buffer->bytes, &buffer->capacity, buffer->size + size, 1);
    return buffer->bytes + buffer->size;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(make_room(buffer, size), bytes, size);
    buffer->size += size;
}

void buffer_add_varint(struct buffer *buffer, uint64_t number)
{
    char *next = make_room(buffer, MAX_VARINT_BYTES);

    for (; number >= 0x80; number >>= 7)
        *next++ = (char)(number | 0x80);
    *next++ = (char)number;
    buffer->size = (size_t)(next - buffer->bytes);
}

FILE *buffer_open(struct buffer *buffer)
{
    buffer->stream = open_memstream(&buffer->bytes, &buffer->size);
    if (buffer->stream == NULL)
        memory_exhausted();
    return buffer->stream;
}

char *buffer_close(struct buffer *buffer)
{
    if (ferror(buffer->stream) || fclose(buffer->stream) != 0)
        memory_exhausted();
    return buffer->bytes;
}
