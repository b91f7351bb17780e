/* The two ways in which a view gets its sites, unsorted and with the profile's own figures. */
#ifndef NMT_QUERY_VIEW_SITES_H
#define NMT_QUERY_VIEW_SITES_H

#include "query/view.h"

/* Each sets `stacks` and `symbolizer`, fills in `other_site_ids`, and puts the sites of every kind
 * in `sites` and `site_count`. */

/* Stacks are one site if their visible addresses are equal. */
void view_sites_by_address(struct view *view);

/* Stacks are one site if identity.h says so: for a diff, or for groups. */
void view_sites_by_name(struct view *view);

#endif
