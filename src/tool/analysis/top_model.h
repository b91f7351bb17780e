/* What `nmt top` shows: a process's sites as of the latest reading, with their growth since a
 * baseline and their rate of allocation since the reading before. It knows nothing of terminals. */
#ifndef NMT_ANALYSIS_TOP_MODEL_H
#define NMT_ANALYSIS_TOP_MODEL_H

#include "query/identity.h"

enum top_model_sort { TOP_BY_LIVE, TOP_BY_BLOCKS, TOP_BY_GROWTH, TOP_BY_RATE, TOP_SORTS };

struct top_model_row {
    size_t site; /* of `identity` */
    struct profile_figures figures;
    int64_t growth_bytes;
    uint64_t bytes_per_second;
};

struct top_model {
    struct identity *identity;
    struct top_model_row total;
    /* In order: the sites that pass the filter, and hold, held at the baseline or are allocating
     * something. */
    struct top_model_row *rows;
    size_t row_count;
    enum top_model_sort sort;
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
 * must outlive the model; a profile need not. */
void top_model_open(struct top_model *model, const struct focus *focus,
                    const struct profile *profile, uint64_t ns);
void top_model_close(struct top_model *model);

/* A later reading of the same image of the process. */
void top_model_update(struct top_model *model, const struct profile *profile, uint64_t ns);

/* There will be no more readings, so nothing is being allocated. */
void top_model_stop(struct top_model *model);

void top_model_set_baseline(struct top_model *model);
void top_model_set_sort(struct top_model *model, enum top_model_sort sort);
/* A pattern (pattern.h) for a visible frame's function, file or module, or "" for all sites. */
void top_model_set_filter(struct top_model *model, const char *pattern);

/* Whether or not it is among the rows. */
struct top_model_row top_model_row_of(const struct top_model *model, size_t site);

#endif
