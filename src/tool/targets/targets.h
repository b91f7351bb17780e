/* Several TARGETs as one: snapshots from many machines, or a few processes of this one. */
#ifndef NMT_TARGETS_TARGETS_H
#define NMT_TARGETS_TARGETS_H

#include "targets/target.h"

/* The sum of one or more targets, each as target_load reads it. Processes are told apart by their
 * run, which is a time in ns, and modules by their build, so equal ids and paths do no harm.
 *
 * NULL if one cannot be read, or if two hold the same process. */
struct profile *targets_load(char *const *targets, size_t count, const char *ledger_dir,
                             struct error *error);

#endif
