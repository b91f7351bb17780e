#include "format/mounts.h"

#include <string.h>

enum { DEVICE_FIELD = 2, ROOT_FIELD, POINT_FIELD, FIELDS };

/* The kernel writes a blank, a newline or a backslash as a backslash and three octal digits. */
static const char *unescape(char *path)
{
    char *to = path;

    for (const char *from = path; *from != '\0'; to++) {
        if (*from == '\\' && strnlen(from, 4) == 4) {
            *to = (char)((from[1] & 3) << 6 | (from[2] & 7) << 3 | (from[3] & 7));
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return strcmp(path, "/") == 0 ? "" : path;
}

bool mounts_next(char **text, struct mount *mount)
{
    char *fields[FIELDS], *next = *text, *end = strchr(next, '\n');

    if (end == NULL)
        return false;
    *end = '\0';
    *text = end + 1;
    for (int i = 0; i < FIELDS; i++) {
        fields[i] = next;
        if ((next = strchr(next, ' ')) == NULL)
            return false;
        *next++ = '\0';
    }
    *mount = (struct mount){fields[DEVICE_FIELD], unescape(fields[ROOT_FIELD]),
                            unescape(fields[POINT_FIELD])};
    return true;
}

/* What follows the folder in the path; NULL if the path is NULL or lies elsewhere. */
static const char *below(const char *folder, const char *path)
{
    size_t length = strlen(folder);

    if (path == NULL || strncmp(path, folder, length) != 0)
        return NULL;
    return path[length] == '/' || path[length] == '\0' ? path + length : NULL;
}

static bool join(const char *device, const char *folder, const char *rest, char *text, size_t size)
{
    if (rest == NULL || strlen(device) + strlen(folder) + strlen(rest) >= size)
        return false;
    stpcpy(stpcpy(stpcpy(text, device), folder), rest);
    return true;
}

bool mounts_origin_of(const struct mount *mount, const char *path, char *origin, size_t size)
{
    return join(mount->device, mount->root, below(mount->point, path), origin, size);
}

bool mounts_path_of(const struct mount *mount, const char *origin, char *path, size_t size)
{
    return join("", mount->point, below(mount->root, below(mount->device, origin)), path, size);
}
