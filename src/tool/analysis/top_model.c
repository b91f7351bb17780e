#include "analysis/top_model.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "profile/estimate.h"

static struct top_model_row make_row(const struct top_model *model, struct profile_figures latest,
                                     struct profile_figures previous,
                                     struct profile_figures baseline)
{
    struct top_model_row row = {.figures = latest,
                                .growth_bytes = (int64_t)(latest.live.bytes - baseline.live.bytes)};

    if (model->latest_ns > model->previous_ns &&
        latest.allocated.bytes > previous.allocated.bytes) {
        double seconds = (double)(model->latest_ns - model->previous_ns) / 1e9;
        double rate = (double)(latest.allocated.bytes - previous.allocated.bytes) / seconds;

        row.bytes_per_second = rate < (double)INT64_MAX ? (uint64_t)(rate + 0.5) : INT64_MAX;
    }
    return row;
}

struct top_model_row top_model_row_of(const struct top_model *model, size_t site)
{
    struct top_model_row row = make_row(model, identity_figures(&model->latest, site),
                                        identity_figures(&model->previous, site),
                                        identity_figures(&model->baseline, site));

    row.site = site;
    return row;
}

static bool matches(struct identity *identity, size_t site, const char *pattern)
{
    struct cached_frame frames[LEDGER_MAX_DEPTH];
    size_t count = identity_frames(identity, site, frames);

    for (const struct cached_frame *frame = frames; frame < frames + count; frame++) {
        if (frame->module != NULL && pattern_matches(pattern, basename(frame->module->path)))
            return true;
        for (size_t i = 0; i < frame->call_count; i++) {
            if (pattern_matches(pattern, frame->calls[i].function) ||
                pattern_matches(pattern, frame->calls[i].file))
                return true;
        }
    }
    return pattern_matches(pattern, identity_site(identity, site)->category);
}

static int64_t sort_key(const struct top_model_row *row, enum top_model_sort sort)
{
    switch (sort) {
    case TOP_BY_BLOCKS:
        return (int64_t)row->figures.live.blocks;
    case TOP_BY_GROWTH:
        return row->growth_bytes;
    case TOP_BY_RATE:
        return (int64_t)row->bytes_per_second;
    default:
        return (int64_t)row->figures.live.bytes;
    }
}

static int compare_rows(const void *left, const void *right, void *sort)
{
    const struct top_model_row *a = left, *b = right;
    const enum top_model_sort sorts[] = {*(enum top_model_sort *)sort, TOP_BY_LIVE};

    for (size_t i = 0; i < sizeof sorts / sizeof *sorts; i++) {
        if (sort_key(a, sorts[i]) != sort_key(b, sorts[i]))
            return sort_key(a, sorts[i]) > sort_key(b, sorts[i]) ? -1 : 1;
    }
    return (a->site > b->site) - (a->site < b->site);
}

static void list_rows(struct top_model *model)
{
    size_t count = model->latest.site_count;

    model->rows = memory_grow(model->rows, &model->row_capacity, count, sizeof *model->rows);
    model->passes = memory_grow(model->passes, &model->passes_capacity, count, sizeof(bool));
    for (; model->judged_count < count; model->judged_count++) {
        model->passes[model->judged_count] =
            model->filter == NULL || matches(model->identity, model->judged_count, model->filter);
    }
    model->row_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct top_model_row row = top_model_row_of(model, i);

        if (model->passes[i] &&
            (row.figures.live.blocks > 0 || row.growth_bytes != 0 || row.bytes_per_second > 0))
            model->rows[model->row_count++] = row;
    }
    qsort_r(model->rows, model->row_count, sizeof *model->rows, compare_rows, &model->sort);
    model->total =
        make_row(model, model->latest.total, model->previous.total, model->baseline.total);
}

void top_model_set_baseline(struct top_model *model)
{
    struct identity_tally *baseline = &model->baseline;

    identity_tally_free(baseline);
    baseline->site_count = model->latest.site_count;
    baseline->total = model->latest.total;
    baseline->sites = memory_allocate(baseline->site_count, sizeof *baseline->sites);
    memcpy(baseline->sites, model->latest.sites, baseline->site_count * sizeof *baseline->sites);
    model->baseline_ns = model->latest_ns;
    list_rows(model);
}

void top_model_open(struct top_model *model, const struct focus *focus,
                    const struct profile *profile, uint64_t ns)
{
    *model = (struct top_model){.identity = identity_open(focus, identity_depth_of(profile)),
                                .sample_bytes = estimate_rate_of(profile),
                                .latest_ns = ns,
                                .previous_ns = ns};
    model->latest = identity_count(model->identity, profile);
    top_model_set_baseline(model);
}

void top_model_close(struct top_model *model)
{
    identity_tally_free(&model->latest);
    identity_tally_free(&model->previous);
    identity_tally_free(&model->baseline);
    identity_close(model->identity);
    free(model->rows);
    free(model->passes);
    free((void *)model->filter);
}

void top_model_update(struct top_model *model, const struct profile *profile, uint64_t ns)
{
    identity_tally_free(&model->previous);
    model->previous = model->latest;
    model->previous_ns = model->latest_ns;
    model->latest = identity_count(model->identity, profile);
    model->latest_ns = ns;
    list_rows(model);
}

void top_model_stop(struct top_model *model)
{
    model->previous_ns = model->latest_ns;
    list_rows(model);
}

void top_model_set_sort(struct top_model *model, enum top_model_sort sort)
{
    model->sort = sort;
    list_rows(model);
}

void top_model_set_filter(struct top_model *model, const char *pattern)
{
    free((void *)model->filter);
    model->filter = *pattern != '\0' ? memory_format("%s", pattern) : NULL;
    model->judged_count = 0;
    list_rows(model);
}
