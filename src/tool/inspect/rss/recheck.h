/* Checks glibc's layout in a process that is not held. A block may be freed between the reads of
 * its record and of its header, so only what fails to fit again and again is believed. */
#ifndef NMT_INSPECT_RSS_RECHECK_H
#define NMT_INSPECT_RSS_RECHECK_H

#include "inspect/heaps.h"

/* After heaps_find. Sets the heaps' `unknown_layout`, and adds what a later look finds of them. */
void recheck_layout(struct heaps *heaps, const struct remote *remote, const struct tracker *tracker,
                    const struct blocks *blocks, const struct profile *profile);

#endif
