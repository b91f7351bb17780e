/* bin/nmt of the archive that `make dist` builds. It is static, and starts the real nmt with the
 * loader and the libraries of ../libexec, so that none of the system's is needed.
 *
 * The loader's file there is named nmt. That names the process, and ../lib leads to libnmt.so. */
#include "format/launcher.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { TROUBLE = 2, LOADER_WORDS = 4 };

static _Noreturn void give_up(const char *action, const char *path)
{
    fprintf(stderr, "nmt: cannot %s %s: %s; keep the archive's folders together\n", action, path,
            strerror(errno));
    exit(TROUBLE);
}

static char *join(const char *first, const char *second)
{
    char *text;

    if (asprintf(&text, "%s%s", first, second) < 0)
        give_up("make room for", first);
    return text;
}

int main(int count, char **arguments)
{
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    char folder[PATH_MAX];

    if (realpath("/proc/self/exe", folder) == NULL && realpath(started_as, folder) == NULL)
        give_up("find", started_as);
    *strrchr(folder, '/') = '\0';

    char *loader = join(folder, "/../libexec/nmt");
    char *words[LOADER_WORDS + count + 1];

    words[0] = loader;
    words[1] = "--library-path";
    words[2] = "$ORIGIN"; /* the path itself would be split at a colon */
    words[3] = join(folder, "/../libexec/nmt.bin");
    words[LOADER_WORDS] = NULL;
    for (int i = 1; i <= count; i++)
        words[LOADER_WORDS + i - 1] = arguments[i];
    /* It starts no program that would inherit this. */
    if (count > 1 && strcmp(arguments[1], "top") == 0)
        setenv("TERMINFO_DIRS", join(folder, "/../share/nmt/terminfo"), 0);
    for (char **entry = environ; *entry != NULL; entry++) {
        if (strncmp(*entry, "LD_", strlen("LD_")) == 0)
            *entry = join(LAUNCHER_MARK, *entry);
    }
    execv(loader, words);
    give_up("run", loader);
}
