/* How libnmt.so and nmt learn who is attending to a run.
 *
 * Whoever does holds a read lock of the kind F_OFD_SETLK on one byte of the ledger folder itself,
 * at the run's id plus an offset. Such a lock survives exec, ends with its holder, and leaves no
 * file to clean up. A folder takes no write lock, but F_OFD_GETLK can ask about one. */
#ifndef NMT_FORMAT_WATCHED_H
#define NMT_FORMAT_WATCHED_H

#include <fcntl.h>
#include <stdint.h>

enum {
    WATCHED_WATCHER,        /* writes the periodic reports */
    WATCHED_KEEPERS,        /* and the next four, for preload/relay.c */
    WATCHED_COLLECTOR = 6,  /* is writing last reports now */
    WATCHED_SUPERVISOR = 7, /* as the file of file_names.h, which may get deleted */
};

static inline struct flock watched_lock(uint64_t byte, short type)
{
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)(byte & INT64_MAX), .l_len = 1};
}

#endif
