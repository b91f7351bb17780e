/* The names of the files through which libnmt.so and nmt find each other's work.
 *
 * Ledgers lie directly in the ledger folder, with mode 0600. The default folder is shared by all
 * users and sticky, so there is no subfolder that another user could own first, and a supervisor
 * finds the ledgers of workers that became someone else. A ledger's name identifies its process
 * without being opened. None of these functions allocates. */
#ifndef NMT_FORMAT_FILE_NAMES_H
#define NMT_FORMAT_FILE_NAMES_H

#include <stdbool.h>
#include <stdint.h>

#define FILE_NAMES_DEFAULT_LEDGER_DIR "/dev/shm"

/* Set by `nmt run` to the run's id, in decimal. Not a setting for users. */
#define FILE_NAMES_RUN_VARIABLE "NMT_RUN"

enum {
    FILE_NAMES_MAX = 128,
    /* What each user keeps of ended processes' ledgers, newest first. The newest always stays. */
    FILE_NAMES_KEPT_LEDGERS = 32,
    FILE_NAMES_KEPT_BYTES = 32 << 20,
};

/* In the default folder, ended processes must leave most of the ledgers' quarter to running ones.
 * `shared_size` is the size of its file system, or 0 for any other folder. */
static inline uint64_t file_names_kept_bytes(uint64_t shared_size)
{
    uint64_t share = shared_size / 16;

    return share != 0 && share < FILE_NAMES_KEPT_BYTES ? share : FILE_NAMES_KEPT_BYTES;
}

/* The fields are those of the ledger's header. */
struct ledger_name {
    uint64_t run;
    uint64_t pid_namespace;
    uint64_t start_ticks;
    uint32_t pid;
    uint32_t exec_number;
};

/* Stands for a process, in all its images. It is never 0 or 1. */
static inline uint64_t file_names_process_key(const struct ledger_name *name)
{
    uint64_t place = name->pid_namespace * UINT64_C(0x9e3779b97f4a7c15);

    return (place + (name->start_ticks << 22) + name->pid) | UINT64_C(1) << 63;
}

/* nmt-PID-IMAGE-TICKS-NAMESPACE-RUN.ledger */
void file_names_format_ledger(char text[FILE_NAMES_MAX], const struct ledger_name *name);
bool file_names_parse_ledger(const char *text, struct ledger_name *name);

/* What NMT_AT_EXIT=raw leaves in the output folder: the same, ending in .nmt. */
void file_names_format_raw(char text[FILE_NAMES_MAX], const struct ledger_name *name);

/* nmt-RUN.supervisor, in the ledger folder, with mode 0644. While `nmt run` holds an exclusive
 * flock on it, the run's processes leave their reports to it and nobody prunes their ledgers.
 *
 * A process sets LEDGER_EXITED and then tests the lock. The supervisor removes the file and then
 * makes its last sweep. So at least one of the two writes the report, and both may. */
void file_names_format_supervisor(char text[FILE_NAMES_MAX], uint64_t run);

#endif
