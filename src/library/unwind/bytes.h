/* Reads the encodings of .eh_frame. A read past `end` gives zero and sets `failed`. */
#ifndef NMT_UNWIND_BYTES_H
#define NMT_UNWIND_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline bool bytes_left(const struct bytes *bytes)
{
    return !bytes->failed && bytes->at < bytes->end;
}

/* Splits off the next `size` bytes. */
struct bytes bytes_take(struct bytes *bytes, uint64_t size);

uint64_t bytes_unsigned(struct bytes *bytes, size_t size);
int64_t bytes_signed(struct bytes *bytes, size_t size);
uint64_t bytes_uleb(struct bytes *bytes);
int64_t bytes_sleb(struct bytes *bytes);

enum {
    BYTES_FORMAT_MASK = 0x0f,
    BYTES_SIGNED_4 = 0x0b,
    BYTES_PC_RELATIVE = 0x10,
    BYTES_DATA_RELATIVE = 0x30,
    BYTES_BASE_MASK = 0x70,
};

/* A pointer in a DW_EH_PE encoding, absolute or relative to its own place. Never dereferenced. */
uintptr_t bytes_pointer(struct bytes *bytes, unsigned encoding);

#endif
