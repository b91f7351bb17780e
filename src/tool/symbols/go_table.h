/* Names Go's code from the table that its runtime keeps for tracebacks, the pclntab, which no
 * stripping removes. It reads that of Go 1.18 and later, and trusts none of it. */
#ifndef NMT_SYMBOLS_GO_TABLE_H
#define NMT_SYMBOLS_GO_TABLE_H

#include "profile/profile.h"

struct go_bytes {
    const uint8_t *start;
    size_t size;
};

/* A module's bytes from an address on; none if it has none there. They must outlive the table. */
typedef struct go_bytes go_reader(const void *context, uint64_t address);

/* Zeroed, it names nothing. The fields are private. */
struct go_table {
    const struct go_format *format;
    struct go_bytes names, units, files, values, functions, function_data;
    uint64_t text, count, quantum;
};

/* Searches relocated data for the runtime's description of the module, which leads to the table. */
bool go_table_find(struct go_table *table, struct go_bytes data, go_reader *read,
                   const void *context);

/* As debug_info_resolve, and sets `start` to the function's. 0 if the address is not in Go code. */
size_t go_table_resolve(const struct go_table *table, uint64_t address, uint64_t *start,
                        struct profile_frame frames[PROFILE_MAX_FRAMES]);

#endif
