/* Reads a ledger. Nothing in the file is trusted, and nothing but the file is looked at. */
#ifndef NMT_FILES_LEDGER_READER_H
#define NMT_FILES_LEDGER_READER_H

#include "files/input.h"
#include "symbols/generated.h"

/* What the bytes cannot tell. */
struct ledger_context {
    bool is_live; /* its process holds it */
    uint64_t now_ns;
    generated_map_reader *read_map; /* asked only for code that the ledger does not name */
};

/* Fills an empty profile, which after a failure can only be freed. */
bool ledger_reader_load(const struct input *input, enum load_extent extent,
                        const struct ledger_context *context, struct profile *profile);

#endif
