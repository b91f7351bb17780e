#include "output/export/protobuf.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { WIRE_VARINT = 0, WIRE_COUNTED = 2, WIRE_BITS = 3, MAX_VARINT_BYTES = 10 };

static void make_room(struct protobuf *message, size_t more)
{
    message->bytes = memory_grow(message->bytes, &message->capacity, message->size + more, 1);
}

void protobuf_item(struct protobuf *list, uint64_t value)
{
    make_room(list, MAX_VARINT_BYTES);
    for (; value >= 0x80; value >>= 7)
        list->bytes[list->size++] = (uint8_t)(value | 0x80);
    list->bytes[list->size++] = (uint8_t)value;
}

void protobuf_number(struct protobuf *message, unsigned field, uint64_t value)
{
    protobuf_item(message, field << WIRE_BITS | WIRE_VARINT);
    protobuf_item(message, value);
}

static void add_counted(struct protobuf *message, unsigned field, const void *bytes, size_t size)
{
    protobuf_item(message, field << WIRE_BITS | WIRE_COUNTED);
    protobuf_item(message, size);
    if (size == 0)
        return;
    make_room(message, size);
    memcpy(message->bytes + message->size, bytes, size);
    message->size += size;
}

void protobuf_string(struct protobuf *message, unsigned field, const char *text)
{
    add_counted(message, field, text, strlen(text));
}

void protobuf_nest(struct protobuf *message, unsigned field, struct protobuf *part)
{
    add_counted(message, field, part->bytes, part->size);
    free(part->bytes);
    *part = (struct protobuf){0};
}
