#include "files/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

/* The one file whose draft exists. */
static const struct replacement *volatile unfinished;

static void remove_draft_and_die(int number)
{
    if (unfinished != NULL)
        unlinkat(unfinished->folder, unfinished->draft, 0);
    raise(number);
}

/* A signal that the command handles or ignores is left to it. */
static void guard_draft(const struct replacement *file)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ};
    const struct sigaction ours = {.sa_handler = remove_draft_and_die,
                                   .sa_flags = (int)SA_RESETHAND};

    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        struct sigaction present;

        if (sigaction(endings[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(endings[i], &ours, NULL);
    }
    unfinished = file;
}

static void forget_draft(struct replacement *file)
{
    unfinished = NULL;
    free(file->draft);
}

static bool cannot_write(const struct replacement *file, struct error *error)
{
    return fail(error, "cannot write %s: %s", file->name, strerror(errno));
}

bool replace_begin(struct replacement *file, const char *stem, mode_t mode, struct error *error)
{
    int descriptor;

    do {
        forget_draft(file);
        file->draft = memory_format("%s.%" PRIx64, stem, clock_ns(CLOCK_REALTIME));
        guard_draft(file);
        descriptor =
            openat(file->folder, file->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (descriptor < 0 && errno == EEXIST);
    if (descriptor < 0) {
        forget_draft(file);
        return cannot_write(file, error);
    }
    file->stream = fdopen(descriptor, "w");
    if (file->stream == NULL)
        memory_exhausted();
    return true;
}

bool replace_open(struct replacement *file, const char *path, struct error *error)
{
    struct stat status;

    if (path == NULL || strcmp(path, "-") == 0) {
        *file = (struct replacement){.stream = stdout, .name = "to standard output"};
        return true;
    }
    *file = (struct replacement){.name = path, .folder = AT_FDCWD, .target = path};

    bool exists = lstat(path, &status) == 0;

    if (exists && !S_ISREG(status.st_mode))
        return (file->stream = fopen(path, "we")) != NULL || cannot_write(file, error);
    if (exists && access(path, W_OK) != 0)
        return cannot_write(file, error);

    char *stem = memory_format("%.*s.nmt", (int)(basename(path) - path), path);
    mode_t mode = exists ? status.st_mode & ACCESSPERMS : DEFFILEMODE;
    bool is_begun = replace_begin(file, stem, mode, error);

    /* Whatever the umask. Where a filesystem has no modes, the file is still good. */
    if (is_begun && exists)
        (void)fchmod(fileno(file->stream), mode);
    free(stem);
    return is_begun;
}

static bool close_stream(struct replacement *file)
{
    FILE *stream = file->stream;

    file->stream = NULL;
    return stream == NULL || stream == stdout || fclose(stream) == 0;
}

bool replace_commit(struct replacement *file, struct error *error)
{
    if (fflush(file->stream) != 0 || ferror(file->stream) || !close_stream(file) ||
        (file->draft != NULL &&
         renameat(file->folder, file->draft, file->folder, file->target) != 0)) {
        cannot_write(file, error);
        replace_discard(file);
        return false;
    }
    forget_draft(file);
    return true;
}

void replace_discard(struct replacement *file)
{
    close_stream(file);
    if (file->draft != NULL)
        unlinkat(file->folder, file->draft, 0);
    forget_draft(file);
}

bool replace_finish(struct replacement *file, bool is_whole, struct error *error)
{
    if (!is_whole)
        replace_discard(file);
    return is_whole && replace_commit(file, error);
}
