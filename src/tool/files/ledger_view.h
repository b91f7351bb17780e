/* A ledger's mapping, and where its records lie.
 *
 * The bytes may change at any time, so a value is copied out before it is checked. The mapping
 * moves when it grows, so records are known by offset. */
#ifndef NMT_FILES_LEDGER_VIEW_H
#define NMT_FILES_LEDGER_VIEW_H

#include "files/input.h"
#include "format/ledger.h"
#include "format/pair.h"

/* A record that lies within the mapping, and is at least as long as its type's struct. */
struct ledger_span {
    uint32_t offset, size;
    enum ledger_type type;
};

struct ledger_spans {
    struct ledger_span *items;
    size_t count, capacity;
};

/* Begin with `input`, `live` and `scanned` set, and the rest zero. */
struct ledger_view {
    const struct input *input;
    bool live;
    uint32_t scanned; /* where the next record starts */

    struct recovery *recovery; /* if the file is a copy from a process that still runs */
    char *bytes;
    size_t mapped;
    struct ledger_spans records;        /* complete ones, in the order in which they were found */
    struct ledger_spans region_records; /* those of them that hold regions */
    struct ledger_spans pending;
};

/* Maps the file, runs `reader` and returns its result. A file that shrinks meanwhile ends `reader`
 * at its next look at the mapping, with an error, so all that it allocates must be reachable from
 * `context`. Releases the view. */
bool ledger_view_read(struct ledger_view *view, bool (*reader)(void *context), void *context);

/* Adds the records completed since the last call. If one is found, so is each earlier one that was
 * complete before it. */
bool ledger_view_scan(struct ledger_view *view);

/* Puts the records in the order in which they were begun. */
void ledger_view_sort(struct ledger_view *view);

/* Where the part of a record's struct that has no fixed size begins. */
size_t ledger_view_least_size(enum ledger_type type);

/* Fails if `used` cannot be that of a ledger whose records reach `scanned`, or of this file. */
bool ledger_view_check_used(const struct input *input, uint64_t used, uint64_t scanned);

static inline const void *ledger_view_at(const struct ledger_view *view, size_t offset)
{
    return view->bytes + offset;
}

struct ledger_pair ledger_view_recover_pair(const struct ledger_view *view,
                                            const struct ledger_pair *pair);

/* The present value of a pair in the mapping. A recovered copy has only that of the latest scan. */
static inline struct ledger_pair ledger_view_pair(const struct ledger_view *view,
                                                  const struct ledger_pair *pair)
{
    return view->recovery == NULL ? pair_load(pair) : ledger_view_recover_pair(view, pair);
}

static inline const struct ledger_header *ledger_view_header(const struct ledger_view *view)
{
    return ledger_view_at(view, 0);
}

#endif
