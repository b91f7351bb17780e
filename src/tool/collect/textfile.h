/* The one Prometheus file of a run's periodic reports, for node_exporter's textfile collector.
 *
 * It is nmt.prom, or nmt-2.prom and so on while other watchers write to the same folder. So a
 * service that restarts takes over its old file, and two services do not overwrite each other.
 * Their series differ by that number, since two containers may have equal programs and pids. */
#ifndef NMT_COLLECT_TEXTFILE_H
#define NMT_COLLECT_TEXTFILE_H

#include "collect/report_folder.h"
#include "report/report.h"

/* Zeroed, it is ready, and writes nothing until a process is added. */
struct textfile {
    struct prometheus_page *next, *shown;
    char *name; /* NULL until one is claimed */
    int slot;   /* the number in it */
    int claim;  /* the descriptor that holds it */
};

/* The arguments are those of report_add_metrics. */
void textfile_add(struct textfile *textfile, const struct profile *profile, int pid);

/* Replaces the file by what was added since the last call. If nothing was, the last figures stay,
 * marked as those of ended processes. */
bool textfile_write(struct textfile *textfile, struct report_folder *output, struct error *error);

/* Gives up the name, and leaves `textfile` zeroed. */
void textfile_close(struct textfile *textfile);

#endif
