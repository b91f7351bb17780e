#include "analysis/board.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "profile/estimate.h"

static struct board_row make_row(const struct board *board, struct profile_figures latest,
                                 struct profile_figures previous, struct profile_figures baseline)
{
    struct board_row row = {.figures = latest,
                            .growth_bytes = (int64_t)(latest.live.bytes - baseline.live.bytes)};

    if (board->latest_ns > board->previous_ns &&
        latest.allocated.bytes > previous.allocated.bytes) {
        double seconds = (double)(board->latest_ns - board->previous_ns) / 1e9;
        double rate = (double)(latest.allocated.bytes - previous.allocated.bytes) / seconds;

        row.bytes_per_second = rate < (double)INT64_MAX ? (uint64_t)(rate + 0.5) : INT64_MAX;
    }
    return row;
}

struct board_row board_row_of(const struct board *board, size_t site)
{
    struct board_row row = make_row(board, identity_figures(&board->latest, site),
                                    identity_figures(&board->previous, site),
                                    identity_figures(&board->baseline, site));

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

static int64_t sort_key(const struct board_row *row, enum board_sort sort)
{
    switch (sort) {
    case BOARD_BY_BLOCKS:
        return (int64_t)row->figures.live.blocks;
    case BOARD_BY_GROWTH:
        return row->growth_bytes;
    case BOARD_BY_RATE:
        return (int64_t)row->bytes_per_second;
    default:
        return (int64_t)row->figures.live.bytes;
    }
}

static int compare_rows(const void *left, const void *right, void *sort)
{
    const struct board_row *a = left, *b = right;
    const enum board_sort sorts[] = {*(enum board_sort *)sort, BOARD_BY_LIVE};

    for (size_t i = 0; i < sizeof sorts / sizeof *sorts; i++) {
        if (sort_key(a, sorts[i]) != sort_key(b, sorts[i]))
            return sort_key(a, sorts[i]) > sort_key(b, sorts[i]) ? -1 : 1;
    }
    return (a->site > b->site) - (a->site < b->site);
}

static void list_rows(struct board *board)
{
    size_t count = board->latest.site_count;

    board->rows = memory_grow(board->rows, &board->row_capacity, count, sizeof *board->rows);
    board->passes = memory_grow(board->passes, &board->passes_capacity, count, sizeof(bool));
    for (; board->judged_count < count; board->judged_count++) {
        board->passes[board->judged_count] =
            board->filter == NULL || matches(board->identity, board->judged_count, board->filter);
    }
    board->row_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct board_row row = board_row_of(board, i);

        if (board->passes[i] &&
            (row.figures.live.blocks > 0 || row.growth_bytes != 0 || row.bytes_per_second > 0))
            board->rows[board->row_count++] = row;
    }
    qsort_r(board->rows, board->row_count, sizeof *board->rows, compare_rows, &board->sort);
    board->total =
        make_row(board, board->latest.total, board->previous.total, board->baseline.total);
}

void board_set_baseline(struct board *board)
{
    struct identity_tally *baseline = &board->baseline;

    identity_tally_free(baseline);
    baseline->site_count = board->latest.site_count;
    baseline->total = board->latest.total;
    baseline->sites = memory_allocate(baseline->site_count, sizeof *baseline->sites);
    memcpy(baseline->sites, board->latest.sites, baseline->site_count * sizeof *baseline->sites);
    board->baseline_ns = board->latest_ns;
    list_rows(board);
}

void board_open(struct board *board, const struct focus *focus, const struct profile *profile,
                uint64_t ns)
{
    *board = (struct board){.identity = identity_open(focus, identity_depth_of(profile)),
                            .sample_bytes = estimate_rate_of(profile),
                            .latest_ns = ns,
                            .previous_ns = ns};
    board->latest = identity_count(board->identity, profile);
    board_set_baseline(board);
}

void board_close(struct board *board)
{
    identity_tally_free(&board->latest);
    identity_tally_free(&board->previous);
    identity_tally_free(&board->baseline);
    identity_close(board->identity);
    free(board->rows);
    free(board->passes);
    free((void *)board->filter);
}

void board_update(struct board *board, const struct profile *profile, uint64_t ns)
{
    identity_tally_free(&board->previous);
    board->previous = board->latest;
    board->previous_ns = board->latest_ns;
    board->latest = identity_count(board->identity, profile);
    board->latest_ns = ns;
    list_rows(board);
}

void board_stop(struct board *board)
{
    board->previous_ns = board->latest_ns;
    list_rows(board);
}

void board_set_sort(struct board *board, enum board_sort sort)
{
    board->sort = sort;
    list_rows(board);
}

void board_set_filter(struct board *board, const char *pattern)
{
    free((void *)board->filter);
    board->filter = *pattern != '\0' ? memory_format("%s", pattern) : NULL;
    board->judged_count = 0;
    list_rows(board);
}
