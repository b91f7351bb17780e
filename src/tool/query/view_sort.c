#include "query/view_sort.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/change.h"
#include "base/memory.h"
#include "profile/amount.h"

enum { KEY_COUNT = 7 };

/* The greater key comes first. */
struct keys {
    int64_t values[KEY_COUNT];
};

/* Sites are several cache lines long, so these are sorted in their place. */
struct rank {
    uint32_t list, index;
    struct keys keys;
    uint64_t id;
};

static uint64_t measure(const struct profile_figures *figures, enum view_order order)
{
    switch (order) {
    case VIEW_BY_BLOCKS:
        return figures->live.blocks;
    case VIEW_BY_ALLOCATED:
        return figures->allocated.bytes;
    case VIEW_BY_LOST:
        return amount_all_lost(figures).bytes;
    default:
        return figures->live.bytes;
    }
}

static int64_t key_of(uint64_t before, uint64_t now)
{
    struct change change = change_between(before, now);
    int64_t size = (int64_t)MIN(change.size, (uint64_t)INT64_MAX);

    return change.is_loss ? -size : size;
}

/* Outside a diff, what was before is zero. Where figures have mappings, what is committed weighs
 * more than what is reserved. */
static struct keys keys_of(const struct profile_figures *before, const struct profile_figures *now,
                           bool has_mappings, enum view_order order)
{
    bool by_committed = has_mappings && order == VIEW_BY_LIVE;

    return (struct keys){{
        by_committed ? key_of(before->committed_bytes, now->committed_bytes) : 0,
        key_of(measure(before, order), measure(now, order)),
        key_of(before->live.bytes, now->live.bytes),
        key_of(before->live.blocks, now->live.blocks),
        key_of(0, now->live.bytes),
        key_of(0, now->allocated.bytes),
        key_of(0, now->allocated.blocks),
    }};
}

static int compare_keys(const struct keys *a, const struct keys *b)
{
    for (size_t i = 0; i < KEY_COUNT; i++) {
        if (a->values[i] != b->values[i])
            return a->values[i] > b->values[i] ? -1 : 1;
    }
    return 0;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;

    if (a->list != b->list)
        return a->list < b->list ? -1 : 1;

    int order = compare_keys(&a->keys, &b->keys);

    return order != 0 ? order : (a->id > b->id) - (a->id < b->id);
}

/* Follows each cycle of the permutation, so that the sites need no second array. */
static void arrange(struct view_site *sites, struct rank *ranks, uint32_t count)
{
    for (uint32_t first = 0; first < count; first++) {
        struct view_site displaced = sites[first];
        uint32_t place = first;

        while (ranks[place].index != place) {
            uint32_t from = ranks[place].index;

            sites[place] = from == first ? displaced : sites[from];
            ranks[place].index = place;
            place = from;
        }
    }
}

void view_sort_sites(struct view *view)
{
    uint32_t count = (uint32_t)view->site_count;
    struct rank *ranks = memory_allocate(count, sizeof *ranks);

    for (uint32_t i = 0; i < count; i++) {
        const struct view_site *site = &view->sites[i];
        enum view_sort_list list = view_sort_list_of(site);

        ranks[i] = (struct rank){
            list, i,
            keys_of(&site->before, &site->figures, list == VIEW_SORT_MAPPINGS, view->order),
            site->id};
    }
    qsort(ranks, count, sizeof *ranks, compare_ranks);
    arrange(view->sites, ranks, count);
    free(ranks);
}

static struct keys keys_of_category(const struct view_category *category, enum view_order order)
{
    struct profile_figures before = usage_sum(&category->usage_before);
    struct profile_figures now = usage_sum(&category->usage);

    return keys_of(&before, &now, true, order);
}

static int compare_categories(const void *left, const void *right, void *context)
{
    const struct view_category *a = left, *b = right;
    const struct view *view = context;
    struct keys keys[] = {keys_of_category(a, view->order), keys_of_category(b, view->order)};
    int order = compare_keys(&keys[0], &keys[1]);

    return order != 0 ? order : strcmp(a->name, b->name);
}

void view_sort_categories(struct view *view)
{
    qsort_r(view->categories, view->category_count, sizeof *view->categories, compare_categories,
            view);
}
