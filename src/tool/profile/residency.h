/* Where a live process's resident memory is (docs/mappings.md). inspect/rss/rss.h measures it, and
 * analysis/rss.h adds it to a table. Figures are resident bytes unless they say otherwise. */
#ifndef NMT_PROFILE_RESIDENCY_H
#define NMT_PROFILE_RESIDENCY_H

#include "profile/profile.h"

enum residency_part {
    RESIDENCY_HEAP_LIVE,
    RESIDENCY_HEAP_FREE,
    RESIDENCY_MAPPED,
    RESIDENCY_STACKS,
    RESIDENCY_FILES,
    RESIDENCY_TRACKER,
    RESIDENCY_UNEXPLAINED,
    RESIDENCY_PART_COUNT
};

/* The free heap that the blocks of one site keep resident. */
struct residency_pin {
    uint64_t live_bytes; /* what is resident of all the site's blocks themselves */
    uint64_t bytes;
    uint64_t empty_bytes;            /* of those, on pages with no block */
    struct profile_amount survivors; /* the blocks that do so, with their requested bytes */
};

struct residency_heap {
    struct profile_amount live; /* as requested, resident or not; inherited blocks too */
    uint64_t inherited;         /* of the live heap */
    /* These three are the free heap: pages with no block, the free part of pages that are half
     * empty or more, and the rest. */
    uint64_t empty, sparse, slack;
    struct residency_pin *pins;   /* one for each of the profile's `sites` */
    struct residency_pin unsited; /* of inherited blocks, and of sites newer than the profile */
};

struct residency_mapping {
    uint64_t bytes;
    uint64_t file_bytes; /* of those, in mappings of files */
};

struct residency_file {
    const char *path;
    uint64_t bytes;
    uint64_t bss_bytes; /* of those */
};

/* One of the kernel's mappings, from the first to the last page of it that is unexplained. */
struct residency_gap {
    const char *name; /* NULL if it has none */
    uint64_t start, end, bytes;
};

struct residency {
    int pid; /* as we name it */
    uint64_t total, parts[RESIDENCY_PART_COUNT];
    uint64_t earlier_total;    /* what the kernel said just before the pages were looked at */
    uint64_t swapped, hugetlb; /* not in the total */

    /* The allocator has blocks that the tracker cannot see, so what is not known to be live is
     * unexplained, and none of it free. */
    bool heap_is_blind;
    const char *unknown_layout; /* as in inspect/heaps.h */
    struct residency_heap heap;
    struct residency_mapping *mappings; /* one for each of the profile's `other_sites` */
    uint64_t *stacks;                   /* likewise, of threads' stacks */
    uint64_t inherited_mapped;
    uint64_t main_stack;

    struct residency_file *files; /* largest first */
    struct residency_gap *gaps;   /* likewise */
    size_t file_count, gap_count;
    uint64_t unplaced; /* unexplained, and in no gap: see inspect/rss/resident.h */

    struct arena arena; /* has the strings */
};

#endif
