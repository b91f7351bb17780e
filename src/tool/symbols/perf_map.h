/* Reads /tmp/perf-PID.map, in which a runtime lists the code that it generates. Anyone may write to
 * /tmp, so the file is used only if it can be the process's own (docs/names.md). */
#ifndef NMT_SYMBOLS_PERF_MAP_H
#define NMT_SYMBOLS_PERF_MAP_H

#include "profile/profile.h"

enum { PERF_MAP_MAX_SIZE = 512 << 20 };

struct perf_map_entry {
    uint64_t start, end;
    const char *name; /* good until the next entry */
};

/* Returns false to refuse the whole map. */
typedef bool perf_map_visitor(void *context, const struct perf_map_entry *entry);

/* Visits each well-formed line in order. False if there is a map but it was refused, in which case
 * what was visited must not be used. */
bool perf_map_read(const struct profile_process *process, perf_map_visitor *visit, void *context);

#endif
