/* Walks the entries of a folder, but for those whose names begin with a dot:
 *
 *     for (struct listing entry = listing_open(folder, path); listing_next(&entry);) */
#ifndef NMT_BASE_LISTING_H
#define NMT_BASE_LISTING_H

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>

struct listing {
    DIR *stream; /* NULL, with errno set, if the folder cannot be opened; it then has no entries */
    const char *name;
    ino_t inode;
    int number; /* the name's value, as for a process or a descriptor in /proc; else -1 */
};

/* The arguments are those of openat. */
struct listing listing_open(int folder, const char *path);

/* Closes the listing when it ends. */
bool listing_next(struct listing *listing);

/* Ends it early. */
void listing_close(struct listing *listing);

#endif
