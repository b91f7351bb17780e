/* Decodes the content of a snapshot's section. */
#ifndef NMT_FILES_SNAPSHOT_ITEMS_H
#define NMT_FILES_SNAPSHOT_ITEMS_H

#include "files/snapshot_format.h"
#include "profile/profile.h"

/* Adds its items to the profile. Returns NULL, or what is wrong with them, for input_damaged. */
const char *snapshot_items_take(enum snapshot_tag tag, const uint8_t *content, size_t size,
                                struct profile *profile);

#endif
