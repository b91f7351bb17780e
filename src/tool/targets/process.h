/* Opens the process that a user names by its id, and finds its ledger. */
#ifndef NMT_TARGETS_PROCESS_H
#define NMT_TARGETS_PROCESS_H

#include "base/error.h"
#include "format/file_names.h"
#include "profile/profile.h"

struct process {
    int pid;
    bool exists;
    struct ledger_name identity; /* from procfs_identify */
    int ledger;                  /* a descriptor of the one that it maps, or -1 */
    int cause;                   /* why there is none, as for mapped_open_ledger */
};

/* The id that the text spells; 0 if it spells none. */
int process_parse_id(const char *text);

/* The process need not exist, or be tracked. */
struct process process_open(int pid);
void process_close(struct process *process);

/* Whether the ledger that it maps passes the rules of ledgers.h. */
bool process_check_ledger(const struct process *process, struct error *error);

/* The ledger that it maps, or else its latest in the folder ledgers_folder(ledger_dir). Locations
 * are left unnamed. Like the next two, NULL on failure. */
struct profile *process_load(const struct process *process, const char *ledger_dir,
                             struct error *error);
struct profile *process_load_id(int pid, const char *ledger_dir, struct error *error);

/* Only of a process that is running, and whose memory we may read. */
struct profile *process_load_running(int pid, struct error *error);

/* Sets the name of a running process's ledger, and returns a path, to be freed, that leads us to
 * its ledger folder whatever its mount namespace. The ledger may have been deleted from it. NULL on
 * failure. */
char *process_find_folder(int pid, struct ledger_name *name, struct error *error);

#endif
