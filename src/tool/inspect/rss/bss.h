/* A module's .bss, past the last page of its file, is anonymous memory that the loader mapped. */
#ifndef NMT_INSPECT_RSS_BSS_H
#define NMT_INSPECT_RSS_BSS_H

#include "proc/maps.h"

/* Adds those pages to `bss`, if `entry` is the first mapping of a loaded module. */
void bss_find(struct spans *bss, const struct remote *remote, const struct maps *maps,
              const struct maps_entry *entry);

#endif
