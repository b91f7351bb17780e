/* The ledger half of load.h. */
#ifndef NMT_FILES_LEDGER_READER_H
#define NMT_FILES_LEDGER_READER_H

#include "files/input.h"
#include "files/load.h"

/* Fills an empty profile, which after a failure can only be freed. */
bool ledger_reader_load(const struct input *input, enum load_extent extent,
                        struct profile *profile);

#endif
