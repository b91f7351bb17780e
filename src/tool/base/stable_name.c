#include "base/stable_name.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

enum { MIN_HASH_DIGITS = 8, CGO_HASH_DIGITS = 12 };

#define DIGITS "0123456789"

static void cut(char *at, size_t length)
{
    memmove(at, at + length, strlen(at + length) + 1);
}

/* Of 1.2 or 1.2.3; 0 for anything else. */
static size_t version_length(const char *at)
{
    size_t first = strspn(at, DIGITS), length = first;

    while (length > 0 && at[length] == '.' && isdigit((unsigned char)at[length + 1]))
        length += 1 + strspn(at + length + 1, DIGITS);
    return length > first ? length : 0;
}

char *stable_name_of(const char *base)
{
    char *name = memory_format("%s", base);

    for (char *dash = name; *dash != '\0' && (dash = strchr(dash + 1, '-')) != NULL;) {
        size_t hash = strspn(dash + 1, DIGITS "abcdef"), version = version_length(dash + 1);
        const char *rest = dash + 1 + version;

        if (hash >= MIN_HASH_DIGITS && strchr(".-", dash[1 + hash]) != NULL)
            cut(dash--, 1 + hash);
        else if (version > 0 && (*rest == '\0' || strcmp(rest, ".so") == 0))
            cut(dash--, 1 + version);
    }

    char *suffix = strstr(name, ".so.");

    if (suffix != NULL && version_length(suffix + 4) > 0)
        suffix[4 + strspn(suffix + 4, DIGITS)] = '\0';
    return name;
}

void stable_name_cut_to_stem(char *name)
{
    char *suffix = strstr(name, ".so."), *tag = strstr(name, ".cpython-");

    if (suffix != NULL)
        suffix[3] = '\0';
    if (tag != NULL)
        *tag = '\0';
    for (char *at = name; *at != '\0'; at += *at != '\0')
        cut(at, version_length(at));
}

const char *stable_name_of_function(const char *function)
{
    const char *hash =
        strncmp(function, "_cgo", strlen("_cgo")) == 0 ? strchr(function + 1, '_') : NULL;

    return hash != NULL && strspn(hash + 1, DIGITS "abcdef") == CGO_HASH_DIGITS &&
                   hash[1 + CGO_HASH_DIGITS] == '_'
               ? hash + 1 + CGO_HASH_DIGITS
               : function;
}
