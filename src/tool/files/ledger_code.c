#include "files/ledger_code.h"

#include "base/array.h"

#include <stdlib.h>

struct ledger_code_range {
    uint32_t offset;
    uint64_t start, end;
    const char *name;
};

void ledger_code_add_range(struct ledger_code_list *list, uint32_t offset,
                           const struct ledger_code *record)
{
    ARRAY_APPEND(list->ranges, list->range_count, list->range_capacity,
                 (struct ledger_code_range){offset, record->start, record->end,
                                            arena_string(&list->generated.arena, record->name)});
}

void ledger_code_add_site(struct ledger_code_list *list, struct ledger_code_site site)
{
    struct arena *arena = &list->generated.arena;

    site.site.locations = site.locations =
        arena_copy(arena, site.locations, site.site.location_count * sizeof *site.locations);
    site.frames = arena_copy(arena, site.frames, site.frame_count * sizeof *site.frames);
    ARRAY_APPEND(list->sites, list->site_count, list->site_capacity, site);
}

static int compare_sites(const void *left, const void *right)
{
    const struct ledger_code_site *a = left, *b = right;

    return array_order(a->tally->span.offset, b->tally->span.offset);
}

/* Returns the index of the first range that is left. */
static size_t register_before(struct ledger_code_list *list, size_t next, uint32_t offset)
{
    for (; next < list->range_count && list->ranges[next].offset < offset; next++) {
        const struct ledger_code_range *range = &list->ranges[next];

        generated_register(&list->generated, range->start, range->end, range->name);
    }
    return next;
}

/* The sites of a live ledger are not always found in their order. */
static void replay(struct ledger_code_list *list)
{
    size_t next = 0;

    qsort(list->sites, list->site_count, sizeof *list->sites, compare_sites);
    for (size_t i = 0; i < list->site_count; i++) {
        const struct ledger_code_site *site = &list->sites[i];

        next = register_before(list, next, site->tally->span.offset);
        for (size_t j = 0; j < site->frame_count; j++) {
            struct ledger_code_frame *frame = &site->frames[j];

            frame->place = generated_ask(&list->generated, frame->address, frame->exact);
        }
    }
    register_before(list, next, UINT32_MAX);
}

void ledger_code_locate(struct ledger_code_list *list, struct profile *profile,
                        struct profile_process *process)
{
    if (list->site_count == 0)
        return;
    replay(list);
    if (!generated_read_perf_map(&list->generated, process))
        process->flags |= LEDGER_PERF_MAP_REFUSED;
    for (size_t i = 0; i < list->site_count; i++) {
        const struct ledger_code_site *site = &list->sites[i];

        for (size_t j = 0; j < site->frame_count; j++) {
            const struct ledger_code_frame *frame = &site->frames[j];

            site->locations[frame->depth] =
                generated_add_location(profile, frame->place, frame->address, frame->exact);
        }
    }
}

void ledger_code_free(struct ledger_code_list *list)
{
    free(list->sites);
    free(list->ranges);
    generated_free(&list->generated);
}
