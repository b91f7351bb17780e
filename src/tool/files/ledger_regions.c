#include "files/ledger_regions.h"

#include "base/array.h"

#include <stdlib.h>
#include <time.h>

/* A process that maps without pause, or is stopped within a change, costs a reader this many copies
 * and pauses; fewer if it has so many slots that the copies would pass MAX_SLOT_READS. */
enum { ATTEMPTS = 256, PAUSE_NS = 50 * 1000, MAX_SLOT_READS = 1 << 22 };

static struct profile_region load_slot(const struct ledger_region *slot)
{
    struct profile_region region = {.end = slot->end};

    region.serial = slot->serial;
    region.start = slot->start;
    region.site = slot->site;
    region.flags = slot->flags;
    /* Given to another mapping while we looked. */
    if (slot->end != region.end || slot->serial != region.serial)
        region.end = 0;
    return region;
}

/* Returns how many slots there are. */
static size_t copy_slots(struct ledger_map *map)
{
    const struct ledger_spans *records = &map->view->region_records;
    size_t total = 0;

    map->count = 0;
    for (size_t i = 0; i < records->count; i++) {
        const struct ledger_regions *record = ledger_view_at(map->view, records->items[i].offset);
        size_t count = (records->items[i].size - sizeof *record) / sizeof *record->slots;

        for (size_t j = 0; j < count; j++) {
            struct profile_region region = load_slot(&record->slots[j]);

            if (region.end != 0)
                ARRAY_APPEND(map->regions, map->count, map->capacity, region);
        }
        total += count;
    }
    return total;
}

static bool copy_settled(struct ledger_map *map)
{
    size_t reads = 0;

    for (int attempt = 1;; attempt++) {
        uint64_t sequence = ledger_view_header(map->view)->region_sequence;

        if (!ledger_view_scan(map->view))
            return false;
        reads += copy_slots(map);
        map->unsettled =
            sequence % 2 != 0 || ledger_view_header(map->view)->region_sequence != sequence;
        if (!map->unsettled || !map->view->live || attempt == ATTEMPTS || reads > MAX_SLOT_READS)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
}

/* A slot that was half written may be empty or backwards. */
static bool drop_empty(struct ledger_map *map)
{
    size_t kept = 0;

    for (size_t i = 0; i < map->count; i++) {
        if (map->regions[i].start < map->regions[i].end)
            map->regions[kept++] = map->regions[i];
        else if (!map->unsettled)
            return input_damaged(map->view->input, "a region ends before it starts");
    }
    map->count = kept;
    return true;
}

static int compare_addresses(const void *left, const void *right)
{
    return array_order(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Of two pieces of one mapping, the smaller is being cut out of the larger. */
static int compare_newest_first(const void *left, const void *right)
{
    const struct profile_region *a = left, *b = right;

    return ARRAY_ORDER_BY({b->serial, a->serial}, {a->end - a->start, b->end - b->start});
}

/* The addresses from one bound of a region up to the next bound of any. */
struct stretch {
    uint64_t start; /* first, for compare_addresses */
    const struct profile_region *owner;
    size_t next; /* none from this one up to that one is without an owner */
};

static struct stretch *cut_stretches(const struct ledger_map *map, size_t *count)
{
    struct stretch *stretches = memory_allocate(2 * map->count, sizeof *stretches);

    for (size_t i = 0; i < map->count; i++) {
        stretches[2 * i].start = map->regions[i].start;
        stretches[2 * i + 1].start = map->regions[i].end;
    }
    qsort(stretches, 2 * map->count, sizeof *stretches, compare_addresses);
    *count = 0;
    for (size_t i = 0; i < 2 * map->count; i++) {
        if (*count == 0 || stretches[i].start != stretches[*count - 1].start) {
            stretches[*count] = (struct stretch){.start = stretches[i].start, .next = *count};
            ++*count;
        }
    }
    return stretches;
}

/* Shortens the paths that it follows, so no pile of overlaps takes quadratic time. The last stretch
 * never has an owner. */
static size_t next_unowned(struct stretch *stretches, size_t index)
{
    while (stretches[index].next != index) {
        stretches[index].next = stretches[stretches[index].next].next;
        index = stretches[index].next;
    }
    return index;
}

static void claim(struct stretch *stretches, size_t count, const struct profile_region *region)
{
    const struct stretch *first =
        bsearch(&region->start, stretches, count, sizeof *stretches, compare_addresses);

    for (size_t i = next_unowned(stretches, (size_t)(first - stretches));
         stretches[i].start < region->end; i = next_unowned(stretches, i)) {
        stretches[i].owner = region;
        stretches[i].next = i + 1;
    }
}

static void append_joining(struct ledger_map *map, struct profile_region piece)
{
    struct profile_region *last = map->count == 0 ? NULL : &map->regions[map->count - 1];

    if (last != NULL && last->end == piece.start && last->serial == piece.serial &&
        last->site == piece.site && last->flags == piece.flags)
        last->end = piece.end;
    else
        ARRAY_APPEND(map->regions, map->count, map->capacity, piece);
}

/* Gives each address to the newest region that has it. */
static void resolve_overlaps(struct ledger_map *map)
{
    struct ledger_map slots = *map;
    size_t count;
    struct stretch *stretches = cut_stretches(&slots, &count);

    qsort(slots.regions, slots.count, sizeof *slots.regions, compare_newest_first);
    for (size_t i = 0; i < slots.count; i++)
        claim(stretches, count, &slots.regions[i]);

    *map = (struct ledger_map){.view = slots.view, .unsettled = slots.unsettled};
    for (size_t i = 0; i + 1 < count; i++) {
        if (stretches[i].owner == NULL)
            continue;
        struct profile_region piece = *stretches[i].owner;

        piece.start = stretches[i].start;
        piece.end = stretches[i + 1].start;
        append_joining(map, piece);
    }
    free(stretches);
    ledger_regions_free(&slots);
}

bool ledger_regions_read(struct ledger_map *map)
{
    if (!copy_settled(map) || !drop_empty(map))
        return false;
    if (map->count != 0)
        resolve_overlaps(map);
    return ledger_view_scan(map->view);
}

/* Turns the region's site from the ledger's id into the profile's index. */
static bool find_site(const struct ledger_map *map, const struct ledger_counts *counts,
                      struct profile *profile, struct profile_region *region)
{
    const struct ledger_tally *tally = ledger_counts_find(counts, region->site);
    struct profile_site unknown = {
        .kind = region->flags & LEDGER_REGION_STACK ? LEDGER_KIND_STACK : LEDGER_KIND_MAPPING,
        .end = LEDGER_END_NO_ROOM};

    if (region->flags & (LEDGER_REGION_ALLOCATOR | LEDGER_REGION_INHERITED))
        region->site = PROFILE_NONE;
    else if (tally != NULL && ledger_regions_have_kind(tally->kind))
        region->site = tally->other_site;
    else if (region->site == counts->first_site || map->unsettled)
        region->site = profile_add_site(profile, &unknown, &(struct profile_figures){0});
    else
        return input_damaged(map->view->input, "a region belongs to no site");
    return true;
}

static int compare_mappings(const void *left, const void *right)
{
    const struct profile_region *a = left, *b = right;

    return ARRAY_ORDER_BY({a->site, b->site}, {a->serial, b->serial});
}

bool ledger_regions_add(struct ledger_map *map, const struct ledger_counts *counts,
                        struct profile *profile)
{
    struct profile_region *regions = map->regions;

    if (map->count == 0)
        return true;
    for (size_t i = 0; i < map->count; i++) {
        if (!find_site(map, counts, profile, &regions[i]))
            return false;
        profile_add_region(profile, &regions[i]);
    }
    qsort(regions, map->count, sizeof *regions, compare_mappings);
    for (size_t i = 0; i < map->count && regions[i].site != PROFILE_NONE; i++) {
        struct profile_site site = profile->other_sites[regions[i].site];
        uint64_t size = regions[i].end - regions[i].start;
        bool is_first_piece = i == 0 || compare_mappings(&regions[i - 1], &regions[i]) != 0;
        struct profile_figures figures = {
            .live = {size, is_first_piece},
            .committed_bytes = regions[i].flags & LEDGER_REGION_COMMITTED ? size : 0};

        if (profile_add_site(profile, &site, &figures) == PROFILE_NONE)
            return input_damaged(map->view->input, "its totals overflow");
    }
    return true;
}

void ledger_regions_free(struct ledger_map *map)
{
    free(map->regions);
}
