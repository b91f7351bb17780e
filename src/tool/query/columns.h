/* Every measure that a site can have. A new one gets a name here and a line in columns.c, and then
 * sorting, text, JSON, pprof, folded stacks and Prometheus all know it. */
#ifndef NMT_QUERY_COLUMNS_H
#define NMT_QUERY_COLUMNS_H

#include "query/sampling_error.h"

/* In the order in which they are printed. Bytes are followed by their blocks, if they have any. */
enum column_id {
    COLUMN_LIVE_BYTES,
    COLUMN_LIVE_BLOCKS,
    COLUMN_ALLOCATED_BYTES,
    COLUMN_ALLOCATED_BLOCKS,

    COLUMN_LOST_BYTES,
    COLUMN_LOST_BLOCKS,
    COLUMN_INDIRECT_BYTES,
    COLUMN_INDIRECT_BLOCKS,
    COLUMN_REACHABLE_BYTES,
    COLUMN_REACHABLE_BLOCKS,
    COLUMN_ALL_LOST_BYTES,
    COLUMN_ALL_LOST_BLOCKS,

    COLUMN_LIVE_ERROR,
    COLUMN_ALLOCATED_ERROR,
    COLUMN_CHANGE_ERROR,
    COLUMN_AT_PEAK_BYTES,
    COLUMN_AT_PEAK_BLOCKS,

    COLUMN_PINNED_BYTES,
    COLUMN_PINNED_EMPTY_BYTES,
    COLUMN_SURVIVOR_BYTES,
    COLUMN_SURVIVOR_BLOCKS,
    COLUMN_RESIDENT_BYTES,
    COLUMN_RESIDENT_FILE_BYTES,

    COLUMN_RESERVED_BYTES,
    COLUMN_COMMITTED_BYTES,
    COLUMN_MAPPINGS,

    COLUMN_BYTES_PER_HOUR,
    COLUMN_GROWTH_BYTES,
    COLUMN_BYTES_PER_SECOND,
    COLUMN_COUNT
};

/* Each list of a table shows the columns of some of these sets. */
enum column_set {
    COLUMNS_LIVE = 1 << 0,      /* of blocks, in the heap or in an arena */
    COLUMNS_ALLOCATED = 1 << 1, /* likewise, since the start */
    COLUMNS_PEAK = 1 << 2,      /* which may be unknown */
    COLUMNS_MAPPED = 1 << 3,
    COLUMNS_SAMPLED = 1 << 4,
    COLUMNS_SAMPLED_DIFF = 1 << 5,
    COLUMNS_LEAKS = 1 << 6,
    COLUMNS_PINS = 1 << 7,
    COLUMNS_RESIDENT = 1 << 8,
    COLUMNS_TREND = 1 << 9,
    COLUMNS_SAMPLED_TREND = 1 << 10,
    COLUMNS_TOP = 1 << 11,
    COLUMNS_RESERVED = 1 << 12, /* of the heap and the mappings together */
};

enum column_unit {
    COLUMN_BYTES,
    COLUMN_BLOCKS, /* of the bytes in the column before */
    COLUMN_NUMBER,
    COLUMN_SIGNED_BYTES, /* modulo 2^64 */
};

/* Where a value comes from, and so what becomes of it when stacks merge into a site. */
enum column_source {
    COLUMN_ADDED,   /* by an analysis: summed by table_add, or set on the site by table_set */
    COLUMN_FIGURE,  /* of the profile: summed, and known on both sides of a diff */
    COLUMN_DERIVED, /* from the others, once they are summed */
};

/* An output for which a column has no name leaves it out. */
struct column {
    const char *key;   /* in JSON, and after nmt_ and nmt_site_ in Prometheus */
    const char *label; /* in text, unless the report's layout has a place for it */
    const char *pprof; /* its sample type */
    const char *help;  /* in Prometheus */
    const char *sort;  /* as a value of --sort, which also weighs folded stacks */

    unsigned sets;
    enum column_unit unit;
    bool only_grows;

    enum column_source source;
    size_t offset; /* in struct profile_figures */
    uint64_t (*derive)(const struct sampling *sampling, const struct measures *measures);
};

extern const struct column columns[COLUMN_COUNT];

uint64_t column_value(enum column_id id, const struct sampling *sampling,
                      const struct measures *measures);

/* In the baseline of a diff; else 0. */
uint64_t column_before(enum column_id id, const struct measures *measures);

/* Whether a diff gives its change. The two sides' peaks are different moments, so those have none.
 */
static inline bool column_has_change(enum column_id id)
{
    return columns[id].source == COLUMN_FIGURE && columns[id].sets != COLUMNS_PEAK;
}

/* Whether the column after it counts its blocks. */
static inline bool column_has_blocks(enum column_id id)
{
    return id + 1 < COLUMN_COUNT && columns[id + 1].unit == COLUMN_BLOCKS;
}

#endif
