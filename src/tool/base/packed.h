/* An array of records that are mostly zeros, as a site's figures are. It stores only those 32-bit
 * words that some record has set, so a field costs nothing until it is used, and a count no more
 * than four bytes until one needs eight.
 *
 * Records are copied in and out. Those of one array have one size, which is a multiple of 8, and
 * no padding. A zeroed struct is an array of any length whose records are all zeros. */
#ifndef NMT_BASE_PACKED_H
#define NMT_BASE_PACKED_H

#include <stddef.h>
#include <stdint.h>

struct packed {
    /* All is private. */
    uint32_t *words;  /* `width` for each of `count` records */
    uint32_t *places; /* where in a record each of its stored words lies, in bytes */
    char *stored;     /* a record in which just those words have their bits set */
    size_t count, width, capacity;
};

void packed_get(const struct packed *array, size_t index, void *record, size_t size);
void packed_set(struct packed *array, size_t index, const void *record, size_t size);

void packed_free(struct packed *array);

#endif
