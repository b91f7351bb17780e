/* Output that is gathered in memory, and never fails (memory.h). */
#ifndef NMT_BASE_BUFFER_H
#define NMT_BASE_BUFFER_H

#include <stdint.h>
#include <stdio.h>

/* Zeroed, it is empty. The owner frees `bytes`. Fill it by adding or through a stream, not both. */
struct buffer {
    char *bytes;
    size_t size, capacity;
    FILE *stream;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);

/* Seven bits to a byte, lowest first, as in snapshots and protocol buffers. */
void buffer_add_varint(struct buffer *buffer, uint64_t number);

/* Starts it anew, as a stream. The buffer must not move until it is closed. */
FILE *buffer_open(struct buffer *buffer);

/* Returns `bytes`, which a NUL follows. */
char *buffer_close(struct buffer *buffer);

#endif
