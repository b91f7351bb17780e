/* Reads a snapshot. Nothing in the file is trusted. */
#ifndef NMT_FILES_SNAPSHOT_READER_H
#define NMT_FILES_SNAPSHOT_READER_H

#include "files/input.h"
#include "profile/profile.h"

/* Fills an empty profile, which after a failure can only be freed. */
bool snapshot_reader_load(const struct input *input, enum load_extent extent,
                          struct profile *profile);

#endif
