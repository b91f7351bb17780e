/* Reads the numbers that HotSpot packs into its tables of scopes and lines. */
#ifndef NMT_RUNTIMES_JAVA_PACKED_H
#define NMT_RUNTIMES_JAVA_PACKED_H

#include <stdbool.h>
#include <stdint.h>

struct java_packed {
    const char *next, *end;
    uint8_t lowest_byte; /* as in struct java_version */
    bool is_overrun;     /* then all that is read is 0 */
};

static inline uint8_t java_packed_byte(struct java_packed *packed)
{
    packed->is_overrun |= packed->next == packed->end;
    return packed->is_overrun ? 0 : (uint8_t)*packed->next++;
}

/* Each byte weighs 64 times the one before, and the 64 highest values say that another follows. */
static inline uint32_t java_packed_number(struct java_packed *packed)
{
    enum { BITS = 6, MOST_BYTES = 5, FIRST_CONTINUED = 256 - (1 << BITS) };
    uint32_t number = 0;

    for (unsigned i = 0; i < MOST_BYTES; i++) {
        uint32_t byte = java_packed_byte(packed);

        number += (byte - packed->lowest_byte) << BITS * i;
        if (byte < FIRST_CONTINUED)
            break;
    }
    return packed->is_overrun ? 0 : number;
}

/* The sign is in the lowest bit. The result is to be added, and wraps around. */
static inline uint32_t java_packed_difference(struct java_packed *packed)
{
    uint32_t number = java_packed_number(packed);

    return number >> 1 ^ -(number & 1);
}

#endif
