/* The order of a view's sites and categories: the largest first or, in a diff, what grew most. */
#ifndef NMT_QUERY_VIEW_SORT_H
#define NMT_QUERY_VIEW_SORT_H

#include "query/view.h"

enum view_sort_list { VIEW_SORT_HEAP, VIEW_SORT_MAPPINGS, VIEW_SORT_ARENA_BLOCKS };

static inline enum view_sort_list view_sort_list_of(const struct view_site *site)
{
    if (site->kind == LEDGER_KIND_HEAP)
        return VIEW_SORT_HEAP;
    return site->kind == LEDGER_KIND_ARENA_BLOCK ? VIEW_SORT_ARENA_BLOCKS : VIEW_SORT_MAPPINGS;
}

/* By list first. */
void view_sort_sites(struct view *view);
void view_sort_categories(struct view *view);

#endif
