/* Translates paths between mount namespaces, through /proc/PID/mountinfo. A file's *origin* is
 * "MAJOR:MINOR/PATH": its file system's device and its path within that, which are the same in
 * every namespace. None of these functions allocates. */
#ifndef NMT_FORMAT_MOUNTS_H
#define NMT_FORMAT_MOUNTS_H

#include <stdbool.h>
#include <stddef.h>

struct mount {
    const char *device; /* "MAJOR:MINOR" */
    const char *root;   /* the folder or file of that file system that is mounted */
    const char *point;  /* where. In both, "" stands for "/" */
};

/* Parses the line at `*text` in place, and moves past it. False at the end, or at a line that is
 * cut short. */
bool mounts_next(char **text, struct mount *mount);

/* These write at most `size` bytes, and only if they succeed. They fail if the file lies outside
 * the mount, or the result does not fit. */
bool mounts_origin_of(const struct mount *mount, const char *path, char *origin, size_t size);
bool mounts_path_of(const struct mount *mount, const char *origin, char *path, size_t size);

#endif
