/* How libnmt.so and nmt learn who is attending to a run.
 *
 * Whoever does holds a read lock of the kind F_OFD_SETLK on one byte of the ledger folder itself,
 * at the run's id plus an offset. Such a lock survives exec, ends with its holder, and leaves no
 * file to clean up. A folder takes no write lock, but F_OFD_GETLK can ask about one. */
#ifndef NMT_FORMAT_WATCHED_H
#define NMT_FORMAT_WATCHED_H

#include <fcntl.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    WATCHED_WATCHER,        /* writes the periodic reports */
    WATCHED_KEEPERS,        /* and the next four, for preload/relay.c */
    WATCHED_COLLECTOR = 6,  /* is writing last reports now */
    WATCHED_SUPERVISOR = 7, /* as the file of file_names.h, which may get deleted */
    WATCHED_BELL,           /* held by a process that waits for the collector */
    WATCHED_LINGERER,       /* held by a collector while it holds a promise */
    /* Plus its user's id. The collector will look for that user's finished ledgers once more after
     * it has let go of this. */
    WATCHED_PROMISE,
};

static inline struct flock watched_lock(uint64_t byte, short type)
{
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)(byte & INT64_MAX), .l_len = 1};
}

/* A running process holds a flock on its ledger, through its mapping. But a file system that is
 * stacked on another, as overlayfs is, maps the file below. The lock is on the one above, and so
 * goes with the last descriptor. `type` is that of statfs. */
static inline bool watched_mappings_keep_locks(long type)
{
    return type == TMPFS_MAGIC || type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC ||
           type == BTRFS_SUPER_MAGIC;
}

#endif
