/* Encodes the two kinds of protocol buffer field that pprof needs: varints, and counted bytes. A
 * packed list of numbers is a buffer of varints, in which a negative int64 is modulo 2^64. */
#ifndef NMT_OUTPUT_EXPORT_PROTOBUF_H
#define NMT_OUTPUT_EXPORT_PROTOBUF_H

#include "base/buffer.h"

void protobuf_number(struct buffer *message, unsigned field, uint64_t value);
void protobuf_string(struct buffer *message, unsigned field, const char *text);

/* Frees `part`, and leaves it empty. */
void protobuf_nest(struct buffer *message, unsigned field, struct buffer *part);

#endif
