#include "output/export/protobuf.h"

#include <stdlib.h>
#include <string.h>

enum { WIRE_VARINT = 0, WIRE_COUNTED = 2, WIRE_BITS = 3 };

void protobuf_number(struct buffer *message, unsigned field, uint64_t value)
{
    buffer_add_varint(message, field << WIRE_BITS | WIRE_VARINT);
    buffer_add_varint(message, value);
}

static void add_counted(struct buffer *message, unsigned field, const void *bytes, size_t size)
{
    buffer_add_varint(message, field << WIRE_BITS | WIRE_COUNTED);
    buffer_add_varint(message, size);
    buffer_add(message, bytes, size);
}

void protobuf_string(struct buffer *message, unsigned field, const char *text)
{
    add_counted(message, field, text, strlen(text));
}

void protobuf_nest(struct buffer *message, unsigned field, struct buffer *part)
{
    add_counted(message, field, part->bytes, part->size);
    free(part->bytes);
    *part = (struct buffer){0};
}
