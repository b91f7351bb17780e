/* Reads /proc, and ties process ids to the processes that ledgers name. An id is reused and differs
 * between pid namespaces, so a process is known by its namespace, its id there and its start time.
 */
#ifndef NMT_PROC_PROCFS_H
#define NMT_PROC_PROCFS_H

#include "format/file_names.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

enum { PROCFS_SELF = -1 /* in place of an id */ };

/* The fields of a `stat` file, numbered as in proc(5). */
enum {
    PROCFS_STATE = 3,
    PROCFS_PARENT = 4,
    PROCFS_FLAGS = 9,
    PROCFS_THREADS = 20,
    PROCFS_START = 22,
    PROCFS_START_STACK = 28,
    PROCFS_PROCESSOR = 39,
    PROCFS_START_BRK = 47,
    PROCFS_FIELDS
};

/* Returned by value, to be used at once. A path that had to be cut is too long for the kernel. */
struct procfs_text {
    char text[PATH_MAX + 1];
};

enum procfs_presence {
    PROCFS_GONE, /* a zombie too */
    PROCFS_PRESENT,
    PROCFS_UNKNOWN, /* hidden from us, or its first thread is ending while others are not */
};

/* The path of something in a process's folder. A thread's id will do too. */
__attribute__((format(printf, 2, 3))) struct procfs_text procfs_path(int pid, const char *format,
                                                                     ...);

/* What follows `key` and its blanks on the first line that begins with it; "" if none does. */
struct procfs_text procfs_value(const char *path, const char *key);
struct procfs_text procfs_status(int pid, const char *key);

/* Reads and closes a `stat` file, which may be NULL. Fields that the kernel lacks are 0. */
bool procfs_read_stat(FILE *file, uint64_t fields[PROCFS_FIELDS]);

/* Its command line as ps shows it; "" if it has none. */
struct procfs_text procfs_title(int pid);

/* A thread's name, as the kernel keeps it; false if the thread is gone. */
bool procfs_thread_name(int pid, int tid, struct procfs_text *name);

/* Whether `path` leads to that very file. */
bool procfs_leads_to(const char *path, const struct stat *file);

/* Opens for reading what an O_PATH descriptor stands for. */
int procfs_reopen(int handle);

/* The inode of our own pid namespace; 0 if unknown. */
uint64_t procfs_own_namespace(void);

/* Fills in `pid`, `pid_namespace` and `start_ticks` of the process that we call `pid`, with 0 for
 * what cannot be read. */
enum procfs_presence procfs_identify(int pid, struct ledger_name *identity);

/* Whether the process that we see to have begun at `seen_ticks` may be one that recorded its start
 * as `own_ticks`. A time namespace shifts what its processes see. Either may be 0, for unknown. */
bool procfs_is_same_start(int pid, uint64_t seen_ticks, uint64_t own_ticks);

/* Whether the process of a ledger still exists. Sets `pid` to our id for it, or to 0. That of
 * another namespace costs a search of /proc, and is never known to be gone. */
enum procfs_presence procfs_find(const struct ledger_name *name, int *pid);

/* The RSS of the process that we call `pid`, as ps shows it; 0 if it cannot be read, or if that
 * process did not start at `start_ticks`. */
uint64_t procfs_resident_bytes(int pid, uint64_t start_ticks);

/* Closes all our descriptors but the standard ones and this. close_range needs Linux 5.9. */
void procfs_close_others(int kept);

#endif
