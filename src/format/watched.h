/* How libnmt.so learns that a run has its periodic reports already.
 *
 * Whoever writes them holds a read lock of the kind F_OFD_SETLK on one byte of the ledger folder
 * itself, chosen by the run's id. Such a lock survives exec, ends with its holder, and leaves no
 * file to clean up. A folder takes no write lock, but F_OFD_GETLK can ask about one. */
#ifndef NMT_FORMAT_WATCHED_H
#define NMT_FORMAT_WATCHED_H

#include <fcntl.h>
#include <stdint.h>

static inline struct flock watched_lock(uint64_t run, short type)
{
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)(run & INT64_MAX), .l_len = 1};
}

#endif
