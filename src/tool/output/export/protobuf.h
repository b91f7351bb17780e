/* Encodes the two kinds of protocol buffer field that pprof needs: varints, and counted bytes. */
#ifndef NMT_OUTPUT_EXPORT_PROTOBUF_H
#define NMT_OUTPUT_EXPORT_PROTOBUF_H

#include <stddef.h>
#include <stdint.h>

/* A message, or a packed list of numbers. Zeroed, it is empty; the owner frees `bytes`. */
struct protobuf {
    uint8_t *bytes;
    size_t size, capacity;
};

/* An item of a packed list. A negative int64 is given modulo 2^64. */
void protobuf_item(struct protobuf *list, uint64_t value);

void protobuf_number(struct protobuf *message, unsigned field, uint64_t value);
void protobuf_string(struct protobuf *message, unsigned field, const char *text);

/* Frees `part`, and leaves it empty. */
void protobuf_nest(struct protobuf *message, unsigned field, struct protobuf *part);

#endif
