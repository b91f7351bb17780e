/* What version 1 of the ledger has in place of ledger_site. It has no calls. */
#ifndef NMT_FORMAT_LEDGER_1_H
#define NMT_FORMAT_LEDGER_1_H

#include "format/ledger.h"

/* A stack is a list of words, innermost first. A word's address is `word >> LEDGER_1_WORD_SHIFT`.
 * An address from LEDGER_FIRST_ADDRESS up is a frame's return address. Smaller ones are not frames
 * and mean nothing to a reader, with one exception. */
enum {
    LEDGER_1_WORD_SHIFT = 16,
    /* The next frame's address is the instruction itself, not the one after a call. */
    LEDGER_1_NEXT_IS_EXACT = 1,
};

/* The id and the pairs lie where ledger_site has them. The pairs have no figures for the peak. */
struct ledger_1_site {
    struct ledger_record record;
    uint32_t id;
    uint32_t tag;
    struct ledger_pair allocated, freed;
    uint16_t word_count;
    uint16_t module_count;
    uint8_t kind;
    uint8_t end;
    uint16_t unused;
    /* Followed by `module_count` uint16_t ids. Each frame lies in the one of those modules whose
     * range holds it; a frame in none of them is generated code. Their records come earlier. */
    uint64_t words[];
};

#endif
