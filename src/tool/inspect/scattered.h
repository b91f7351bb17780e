/* Finds the mappings that glibc's main arena takes where brk fails, or under the tunable
 * glibc.malloc.hugetlb. They have no header, and nothing lists them. Each is a row of chunks that
 * begins a page, and that ends a page with fences or with the arena's top. */
#ifndef NMT_INSPECT_SCATTERED_H
#define NMT_INSPECT_SCATTERED_H

#include "inspect/glibc.h"

/* Appends those that lie in `areas`. `top_ends` contains the address past each main arena's top.
 * The caller checks their sum against the arenas' own figures. */
void scattered_find(struct glibc_rows *rows, const struct remote *remote, const struct maps *maps,
                    const struct blocks *blocks, const struct spans *areas,
                    const struct spans *top_ends);

#endif
