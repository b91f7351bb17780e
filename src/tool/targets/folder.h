/* Reads an output folder, and makes one. */
#ifndef NMT_TARGETS_FOLDER_H
#define NMT_TARGETS_FOLDER_H

#include "targets/summing.h"

/* The sum of the newest run: the latest state of each image of each process, from the files named
 * *.nmt. Their names mean nothing more. Hidden files are passed by, and so are snapshots of several
 * processes, which are sums already. A watcher may add and retire files meanwhile.
 *
 * NULL if there is no such file, or if one is damaged: a smaller sum would be a wrong one. */
struct profile *folder_load(const char *path, struct error *error);
struct profile *folder_select(const char *path, const struct summing_plan *plan,
                              struct error *error);

/* Creates the folder and its parents where they are missing, and checks that we may write there.
 * Returns a descriptor, or -1. `role` is for the message: "output folder". */
int folder_make(const char *path, const char *role, struct error *error);

#endif
