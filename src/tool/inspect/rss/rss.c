#include "inspect/rss/rss.h"

#include "base/array.h"
#include "inspect/descriptors.h"
#include "inspect/rss/account.h"
#include "inspect/rss/pins.h"
#include "inspect/rss/recheck.h"
#include "inspect/rss/resident.h"
#include "inspect/rss/survey.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const char *find_other_allocator(struct account *account)
{
    static const char *const names[] = {"libjemalloc", "libtcmalloc", "libmimalloc", "ld-musl"};

    for (size_t i = 0; i < account->maps.count; i++) {
        const char *path = account->maps.entries[i].name;

        for (size_t j = 0; j < sizeof names / sizeof *names; j++) {
            if (strncmp(basename(path), names[j], strlen(names[j])) == 0)
                return arena_string(&account->residency->arena, path);
        }
    }
    return NULL;
}

static void survey(struct account *account, struct heaps *heaps, struct spans *untracked)
{
    struct residency *residency = account->residency;

    residency->other_allocator = find_other_allocator(account);
    if (heaps->unmatched_size != 0 && residency->tracking == RESIDENCY_UNTRACKED)
        residency->unknown_layout = HEAPS_WRONG_SUM;
    survey_heap(&residency->survey, untracked, heaps,
                &(struct survey_input){&account->window, &account->maps, account->profile,
                                       &account->blocks});
    spans_add_all(&account->unread, &heaps->arenas);
    residency->has_only_glibc =
        residency->survey.arena_count > 0 && tracker_serves_glibc(&account->tracker);
}

static void take_heap(struct account *account)
{
    struct residency *residency = account->residency;
    struct spans resident = {0}, untracked = {0};
    struct heaps heaps = {0};

    residency->heap_is_blind =
        account->profile->processes[0].sample_bytes != 0 ||
        (account->profile->processes[0].flags & (LEDGER_BLIND_MALLOC | LEDGER_BLIND_JEMALLOC)) != 0;
    if (residency->heap_is_blind) {
        for (size_t i = 0; i < account->blocks.count; i++) {
            const struct blocks_item *block = &account->blocks.items[i];

            spans_add(&heaps.all, block->address, blocks_end(block));
        }
    } else {
        heaps_find(&heaps, &account->remote, &account->maps, &account->blocks, account->profile);
        recheck_layout(&heaps, &account->remote, &account->tracker, &account->blocks,
                       account->profile);
        residency->unknown_layout = heaps.unknown_layout;
        if (residency->tracking != RESIDENCY_TRACKED)
            survey(account, &heaps, &untracked);
    }
    spans_remove(&account->rest, &heaps.all, &resident);

    struct pins_input input = {account->profile, &account->tracker, &account->blocks, &heaps,
                               &untracked};
    uint64_t live = pins_measure(&residency->heap, &input, &resident), all = spans_bytes(&resident);

    spans_remove(&resident, &untracked, NULL);
    residency->parts[RESIDENCY_HEAP_FREE] = spans_bytes(&resident) - live;
    if (residency->tracking == RESIDENCY_UNTRACKED) {
        residency->parts[RESIDENCY_HEAP_LIVE] = all - spans_bytes(&resident);
        residency->heap.live = residency->survey.all.used;
        residency->heap.unsited.bytes = 0;
    } else {
        residency->parts[RESIDENCY_HEAP_LIVE] = live;
        residency->parts[RESIDENCY_HEAP_OLDER] = all - spans_bytes(&resident);
    }
    spans_free(&untracked);
    spans_free(&resident);
    heaps_free(&heaps);
}

static void add_stack(void *stacks, const struct descriptor *descriptor)
{
    if (descriptor->stack.start != 0)
        ARRAY_PUSH((struct glibc_rows *)stacks, descriptor->stack);
}

static void add_untracked_stacks(struct account *account, struct spans *spans)
{
    struct glibc_rows stacks = {0};

    descriptors_visit(&account->window, &account->maps, add_stack, &stacks);
    for (size_t i = 0; i < stacks.count; i++)
        spans_add(spans, stacks.items[i].start, stacks.items[i].end);
    account->residency->stack_count = stacks.count;
    free(stacks.items);
}

static void take_stacks(struct account *account)
{
    const struct profile *profile = account->profile;
    struct spans spans = {0};

    for (size_t i = 0; i < account->maps.count; i++) {
        const struct maps_entry *entry = &account->maps.entries[i];

        if (strcmp(entry->name, "[stack]") == 0)
            spans_add(&spans, entry->start, entry->end);
    }
    account_take(account, RESIDENCY_STACKS, &spans);
    account->residency->main_stack = account->residency->parts[RESIDENCY_STACKS];
    account->residency->stacks = memory_allocate(profile->other_site_count, sizeof(uint64_t));
    for (size_t i = 0; i < profile->region_count; i++) {
        const struct profile_region *region = &profile->regions[i];

        if ((region->flags & LEDGER_REGION_STACK) == 0)
            continue;
        spans_add(&spans, region->start, region->end);
        if (region->site != PROFILE_NONE)
            account->residency->stacks[region->site] +=
                spans_bytes_within(&account->rest, region->start, region->end);
    }
    if (account->residency->tracking != RESIDENCY_TRACKED)
        add_untracked_stacks(account, &spans);
    account_take(account, RESIDENCY_STACKS, &spans);
}

static void take_mappings(struct account *account)
{
    const struct profile *profile = account->profile;
    struct residency *residency = account->residency;
    struct spans spans = {0};

    residency->mappings = memory_allocate(profile->other_site_count, sizeof *residency->mappings);
    for (size_t i = 0; i < profile->region_count; i++) {
        const struct profile_region *region = &profile->regions[i];
        uint64_t bytes = spans_bytes_within(&account->rest, region->start, region->end);

        if (region->flags & (LEDGER_REGION_STACK | LEDGER_REGION_ALLOCATOR))
            continue;
        spans_add(&spans, region->start, region->end);
        if (region->site == PROFILE_NONE) {
            residency->inherited_mapped += bytes;
            continue;
        }
        residency->mappings[region->site].bytes += bytes;
        if (region->flags & LEDGER_REGION_FILE)
            residency->mappings[region->site].file_bytes += bytes;
    }
    account_take(account, RESIDENCY_MAPPED, &spans);
}

static int compare_gaps(const void *left, const void *right)
{
    const struct residency_gap *a = left, *b = right;

    return ARRAY_ORDER_BY({b->bytes, a->bytes}, {a->start, b->start});
}

/* Of the mappings that have any of `rest`, the largest first. Returns their number. */
static size_t list_gaps(struct account *account, const struct spans *rest,
                        struct residency_gap **gaps)
{
    struct residency *residency = account->residency;
    size_t count = 0, capacity = 0;

    for (size_t i = 0; i < account->maps.count; i++) {
        const struct maps_entry *entry = &account->maps.entries[i];
        struct residency_gap gap = {.bytes = spans_bytes_within(rest, entry->start, entry->end)};

        if (gap.bytes == 0)
            continue;

        size_t last = spans_search(rest, entry->end);

        if (last == rest->count || rest->items[last].start >= entry->end)
            last--;
        gap.start = MAX(entry->start, rest->items[spans_search(rest, entry->start)].start);
        gap.end = MIN(entry->end, rest->items[last].end);
        gap.name = entry->name[0] != '\0' ? arena_string(&residency->arena, entry->name) : NULL;
        ARRAY_APPEND(*gaps, count, capacity, gap);
    }
    ARRAY_SORT(*gaps, count, compare_gaps);
    return count;
}

/* With no record of the calls, all that is left is taken for the program's mappings. */
static void take_untracked_mappings(struct account *account)
{
    struct residency *residency = account->residency;
    struct spans mapped = {0};

    spans_add_all(&mapped, &account->rest);
    spans_remove(&mapped, &account->unread, NULL);
    residency->range_count = list_gaps(account, &mapped, &residency->ranges);
    residency->untracked_mapped = spans_bytes(&mapped);
    account_take(account, RESIDENCY_MAPPED, &mapped);
}

static void take_rest(struct account *account)
{
    struct residency *residency = account->residency;

    if (residency->tracking != RESIDENCY_TRACKED && !residency->heap_is_blind)
        take_untracked_mappings(account);
    residency->gap_count = list_gaps(account, &account->rest, &residency->gaps);
    residency->parts[RESIDENCY_UNEXPLAINED] = spans_bytes(&account->rest) + residency->unplaced;
}

/* The pages come before any other read, which could add to them. */
static bool read_process(struct account *account, struct error *error)
{
    struct residency *residency = account->residency;

    if (!remote_open(&account->remote, residency->pid, error) ||
        !maps_read(&account->maps, &account->remote, MAPS_SIZES, error))
        return false;
    residency->unplaced = resident_find(&account->rest, &account->remote, &account->maps);
    residency->total = spans_bytes(&account->rest) + residency->unplaced;
    for (size_t i = 0; i < account->maps.count; i++) {
        residency->earlier_total += account->maps.entries[i].resident;
        residency->swapped += account->maps.entries[i].swapped;
        residency->hugetlb += account->maps.entries[i].hugetlb;
    }
    if (residency->tracking != RESIDENCY_TRACKED)
        window_open_present(&account->window, &account->remote, &account->maps);
    if (residency->tracking == RESIDENCY_UNTRACKED) {
        account->tracker = tracker_none();
        return true;
    }
    return tracker_read(&account->tracker, &account->remote, &account->maps,
                        &account->profile->processes[0], error) &&
           blocks_read(&account->blocks, &account->remote, &account->tracker, error);
}

bool rss_measure(struct residency *residency, int pid, const struct profile *profile,
                 struct error *error)
{
    struct account account = {.residency = residency, .profile = profile};

    *residency = (struct residency){.pid = pid};
    if (profile->processes[0].is_untracked)
        residency->tracking = RESIDENCY_UNTRACKED;
    else if (profile->processes[0].flags & LEDGER_ATTACHED)
        residency->tracking = RESIDENCY_ATTACHED;

    bool is_done = read_process(&account, error);

    if (is_done) {
        account_take(&account, RESIDENCY_TRACKER, &account.tracker.spans);
        take_heap(&account);
        take_stacks(&account);
        take_mappings(&account);
        files_take(&account);
        take_rest(&account);
        is_done = remote_check(&account.remote, error);
    }
    spans_free(&account.rest);
    spans_free(&account.unread);
    window_close(&account.window);
    blocks_free(&account.blocks);
    tracker_free(&account.tracker);
    maps_free(&account.maps);
    remote_close(&account.remote);
    return is_done;
}

void rss_free(struct residency *residency)
{
    free(residency->heap.pins);
    free(residency->mappings);
    free(residency->stacks);
    free(residency->files);
    free(residency->gaps);
    free(residency->ranges);
    arena_free(&residency->arena);
}
