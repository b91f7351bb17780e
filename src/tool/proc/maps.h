/* A process's mappings, as the kernel lists them. */
#ifndef NMT_PROC_MAPS_H
#define NMT_PROC_MAPS_H

#include "base/arena.h"
#include "format/file_names.h"
#include "proc/remote.h"

struct maps_entry {
    uint64_t start, end;
    uint64_t offset, inode;
    bool readable, writable, executable, shared;
    bool deleted;
    /* A path, without " (deleted)"; a label such as "[heap]"; or "". Users' text. */
    const char *name;

    /* In bytes, with MAPS_SIZES. Pages of hugetlbfs are no part of `resident`. */
    uint64_t resident, resident_shared, swapped, hugetlb;
};

struct maps {
    struct maps_entry *entries; /* in order, and apart */
    size_t count, capacity;
    struct arena names;
};

enum maps_extent {
    MAPS_RANGES,
    MAPS_SIZES, /* for which the kernel walks all page tables; fails if there is no pagemap */
};

/* Free `maps` even after a failure. */
bool maps_read(struct maps *maps, const struct remote *remote, enum maps_extent extent,
               struct error *error);
/* The same from an open file, which it closes. False if the list is not whole. */
bool maps_parse(struct maps *maps, FILE *file);
void maps_free(struct maps *maps);

/* NULL if the address is not mapped. */
const struct maps_entry *maps_find(const struct maps *maps, uint64_t address);

/* Whether its file is named as a ledger is. */
bool maps_is_ledger(const struct maps_entry *entry, struct ledger_name *name);

/* Whether it is private memory with no file behind it, as are the brk heap and the stack. */
bool maps_is_anonymous(const struct maps_entry *entry);

/* Whether it has any page, in memory or swapped out. It must have sizes. */
static inline bool maps_is_used(const struct maps_entry *entry)
{
    return entry->resident + entry->swapped + entry->hugetlb > 0;
}

#endif
