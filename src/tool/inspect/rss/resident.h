/* The pages that the kernel counts as a process's RSS. */
#ifndef NMT_INSPECT_RSS_RESIDENT_H
#define NMT_INSPECT_RSS_RESIDENT_H

#include "proc/maps.h"

/* `maps` must have been read with MAPS_SIZES, just before.
 *
 * Returns the resident bytes that could not be added to `pages`. Memory that was only read maps the
 * kernel's zero page, which is no part of RSS. Where one mapping has both that and real pages of
 * zeros that are shared through fork, only their number is known. */
uint64_t resident_find(struct spans *pages, const struct remote *remote, const struct maps *maps);

#endif
