/* Retires the periodic reports in an output folder, oldest first (docs/running.md).
 *
 * A file is taken for one only if it is a snapshot whose content spells its very name, which no
 * copy and no baseline does. The latest state of each image stays, so the folder's sum holds. */
#ifndef NMT_COLLECT_RETENTION_H
#define NMT_COLLECT_RETENTION_H

#include "collect/report_folder.h"
#include "format/settings.h"
#include "targets/folder_index.h"

struct retention {
    /* Set by the caller, with the rest zeroed. */
    struct settings_keep keep;
    uint64_t run; /* the processes of other runs are left to their own watchers while they live */

    struct folder_index index; /* a periodic file's note is its size, with its reports */
};

/* With `has_ended`, the run's last reports take the place of one interval. */
void retention_apply(struct retention *retention, const struct report_folder *output,
                     bool has_ended);

void retention_close(struct retention *retention);

#endif
