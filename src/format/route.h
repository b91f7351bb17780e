/* A stack as a route through the ledger's calls: from frame 0 outwards, the number of each frame
 * among the callers of the one before. Most frames have few callers, so 32 take about 10 bytes.
 *
 * A number of N bits is written after N - 1 zeros. Numbers fill each 64-bit word from the top, and
 * one that does not fit begins the next. What is left of a word, or of the record, is zero. */
#ifndef NMT_FORMAT_ROUTE_H
#define NMT_FORMAT_ROUTE_H

#include "format/ledger.h"

#include <stddef.h>

enum { ROUTE_WORD_BITS = 64 };

/* For a number from 1. */
static inline int route_bits(uint32_t number)
{
    return 2 * (31 - __builtin_clz(number)) + 1;
}

struct route_writer {
    uint64_t *next; /* room for a word for each frame */
    uint64_t word;  /* not yet moved up to the top */
    int room;
};

static inline struct route_writer route_begin(uint64_t *words)
{
    return (struct route_writer){words, 0, ROUTE_WORD_BITS};
}

/* `bits` are the number's. If both are 0, this changes nothing. */
static inline void route_write(struct route_writer *writer, uint64_t number, int bits)
{
    if (__builtin_expect((writer->room -= bits) < 0, 0)) {
        *writer->next++ = writer->word << (writer->room + bits);
        writer->word = 0;
        writer->room = ROUTE_WORD_BITS - bits;
    }
    writer->word = writer->word << bits | number;
}

/* Returns the end of the words. */
static inline uint64_t *route_finish(struct route_writer *writer)
{
    if (writer->word != 0)
        *writer->next++ = writer->word << writer->room;
    return writer->next;
}

/* Begin with `next` and `end` around the words, and `word` zero. */
struct route_reader {
    const uint64_t *next, *end;
    uint64_t word;
};

/* The next number, or 0 at the end. In a damaged route it may be any. */
static inline uint64_t route_read(struct route_reader *reader)
{
    if (reader->word == 0 && reader->next < reader->end)
        reader->word = *reader->next++;
    if (reader->word == 0)
        return 0;

    int bits = 2 * __builtin_clzll(reader->word) + 1;

    if (bits >= ROUTE_WORD_BITS)
        return UINT64_MAX;

    uint64_t number = reader->word >> (ROUTE_WORD_BITS - bits);

    reader->word <<= bits;
    return number;
}

static inline size_t route_word_count(uint32_t record_size)
{
    return (record_size - offsetof(struct ledger_site, route)) / sizeof(uint64_t);
}

#endif
