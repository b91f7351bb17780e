/* Ranges of generated code that the program has named. Takes a lock. */
#ifndef NMT_TRACK_CODE_H
#define NMT_TRACK_CODE_H

#include "track/regions.h"

/* Grows whenever named code is replaced. Stacks through generated code are equal only within one
 * generation, since the same addresses may now be another function's. */
extern INTERNAL _Atomic uint64_t code_generation;

/* True if it replaced named code, and so began a generation. */
bool code_name(struct range range, const char *name);

/* Lists in a new ledger what was inherited through fork. */
void code_start(void);

#endif
