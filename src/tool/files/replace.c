#include "files/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

static mode_t new_file_mode(void)
{
    mode_t mask = umask(0);

    umask(mask);
    return DEFFILEMODE & ~mask;
}

/* Leaves `stream` NULL and errno set on failure. */
static void open_temporary(struct replacement *output, mode_t mode)
{
    int folder_length = (int)(basename(output->name) - output->name);
    char *temporary = memory_format("%.*s.nmt-XXXXXX", folder_length, output->name);
    int descriptor = mkostemp(temporary, O_CLOEXEC);

    if (descriptor < 0) {
        free(temporary);
        return;
    }
    /* Where a filesystem has no modes, the file is still good. */
    (void)fchmod(descriptor, mode);
    output->temporary = temporary;
    output->stream = fdopen(descriptor, "w");
    if (output->stream == NULL)
        memory_exhausted();
}

static bool cannot_write(const struct replacement *output, struct error *error)
{
    return fail(error, "cannot write %s: %s", output->name, strerror(errno));
}

bool replace_open(struct replacement *output, const char *path, struct error *error)
{
    struct stat status;

    if (path == NULL || strcmp(path, "-") == 0) {
        *output = (struct replacement){.stream = stdout, .name = "to standard output"};
        return true;
    }
    *output = (struct replacement){.name = path};
    if (lstat(path, &status) != 0)
        open_temporary(output, new_file_mode());
    else if (!S_ISREG(status.st_mode))
        output->stream = fopen(path, "we");
    else if (access(path, W_OK) == 0)
        open_temporary(output, status.st_mode & ACCESSPERMS);
    return output->stream != NULL || cannot_write(output, error);
}

static bool close_stream(struct replacement *output)
{
    FILE *stream = output->stream;

    output->stream = NULL;
    return stream == NULL || stream == stdout || fclose(stream) == 0;
}

bool replace_commit(struct replacement *output, struct error *error)
{
    if (fflush(output->stream) != 0 || ferror(output->stream) || !close_stream(output) ||
        (output->temporary != NULL && rename(output->temporary, output->name) != 0)) {
        cannot_write(output, error);
        replace_discard(output);
        return false;
    }
    free(output->temporary);
    return true;
}

void replace_discard(struct replacement *output)
{
    close_stream(output);
    if (output->temporary != NULL)
        unlink(output->temporary);
    free(output->temporary);
}
