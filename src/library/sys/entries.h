/* Lists a folder by raw system calls, in the caller's buffer. */
#ifndef NMT_SYS_ENTRIES_H
#define NMT_SYS_ENTRIES_H

#include "sys/sys.h"

#include <dirent.h>

struct entries {
    int folder;
    char *buffer; /* aligned as a struct dirent64 */
    size_t capacity;
    long at, size; /* in the end, `size` is 0 or -errno */
};

/* The next name, which lasts until the next call; NULL at the end. */
static inline const char *entries_next(struct entries *entries)
{
    if (entries->at >= entries->size) {
        entries->at = 0;
        entries->size =
            sys_call(SYS_getdents64, entries->folder, entries->buffer, entries->capacity);
        if (entries->size <= 0)
            return NULL;
    }

    const struct dirent64 *entry = (const struct dirent64 *)(entries->buffer + entries->at);

    entries->at += entry->d_reclen;
    return entry->d_name;
}

#endif
