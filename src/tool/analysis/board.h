/* What `nmt top` shows: a process's sites as of the latest reading, with their growth since a
 * baseline and their rate of allocation since the reading before. It knows nothing of terminals. */
#ifndef NMT_ANALYSIS_BOARD_H
#define NMT_ANALYSIS_BOARD_H

#include "query/identity.h"

enum board_sort { BOARD_BY_LIVE, BOARD_BY_BLOCKS, BOARD_BY_GROWTH, BOARD_BY_RATE, BOARD_SORTS };

struct board_row {
    size_t site; /* of `identity` */
    struct profile_figures figures;
    int64_t growth_bytes;
    uint64_t bytes_per_second;
};

struct board {
    struct identity *identity;
    struct board_row total;
    /* In order: the sites that pass the filter, and hold, held at the baseline or are allocating
     * something. */
    struct board_row *rows;
    size_t row_count;
    enum board_sort sort;
    const char *filter; /* NULL if there is none */
    uint64_t latest_ns, baseline_ns;
    uint64_t sample_bytes; /* as estimate_rate_of gives it */

    /* The rest is private. */
    struct identity_tally latest, previous, baseline;
    uint64_t previous_ns;
    bool *passes; /* the filter, by site */
    size_t judged_count, passes_capacity, row_capacity;
};

/* The first reading is the baseline. Times are those of any clock that does not go back. The focus
 * must outlive the board; a profile need not. */
void board_open(struct board *board, const struct focus *focus, const struct profile *profile,
                uint64_t ns);
void board_close(struct board *board);

/* A later reading of the same image of the process. */
void board_update(struct board *board, const struct profile *profile, uint64_t ns);

/* There will be no more readings, so nothing is being allocated. */
void board_stop(struct board *board);

void board_set_baseline(struct board *board);
void board_set_sort(struct board *board, enum board_sort sort);
/* A pattern (pattern.h) for a visible frame's function, file or module, or "" for all sites. */
void board_set_filter(struct board *board, const char *pattern);

/* Whether or not it is among the rows. */
struct board_row board_row_of(const struct board *board, size_t site);

#endif
