/* Ties a profile's regions to the sites of its view. */
#ifndef NMT_QUERY_VIEW_MAP_H
#define NMT_QUERY_VIEW_MAP_H

#include "query/view.h"

/* Sets `regions` to those of the listed sites; `with_uncounted` adds those that have no site. */
void view_map_build(struct view *view, bool with_uncounted);

#endif
