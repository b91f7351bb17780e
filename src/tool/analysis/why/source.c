/* Reads the source line of a call. */
#include "analysis/why/findings.h"

#include "base/clock.h"
#include "symbols/locate.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINE_BYTES = 120, MAX_FILE_BYTES = 64 << 20 };

/* When the very build that was loaded was written; 0 if it is not here. */
static uint64_t built_ns_of(const struct profile_module *module)
{
    struct elf_file file = {0};

    locate_module(module, &file);

    uint64_t ns = file.elf != NULL ? file.mtime_ns : 0;

    elf_file_close(&file);
    return ns;
}

static bool is_older_file(const struct stat *status, uint64_t built_ns)
{
    return S_ISREG(status->st_mode) && status->st_size <= MAX_FILE_BYTES &&
           clock_from_timespec(status->st_mtim) <= built_ns;
}

static const char *read_line(FILE *file, uint32_t line, struct arena *arena)
{
    char text[MAX_LINE_BYTES + sizeof "..."];
    size_t size = 0;
    int byte = 0;

    while (line > 1 && (byte = getc_unlocked(file)) != EOF)
        line -= byte == '\n';
    while (size < MAX_LINE_BYTES && (byte = getc_unlocked(file)) != EOF && byte != '\n') {
        if (size > 0 || !isspace(byte))
            text[size++] = (char)(isspace(byte) ? ' ' : byte);
    }

    bool is_cut = size == MAX_LINE_BYTES;

    while (size > 0 && text[size - 1] == ' ')
        size--;
    stpcpy(text + size, is_cut ? "..." : "");
    return size > 0 ? arena_string(arena, text) : NULL;
}

const char *source_line_of(const struct profile *profile, struct stack_call call,
                           struct arena *arena)
{
    const struct profile_frame *named = call.frame != NULL ? &call.frame->calls[call.index] : NULL;
    const char *text = NULL;
    struct stat status;

    if (named == NULL || named->file == NULL || named->file[0] != '/' || named->line == 0 ||
        call.frame->module == PROFILE_NONE)
        return NULL;

    uint64_t built_ns = built_ns_of(&profile->modules[call.frame->module]);

    /* Opening a device may have effects, so the path is looked at first. */
    if (stat(named->file, &status) != 0 || !is_older_file(&status, built_ns))
        return NULL;

    int descriptor = open(named->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "r") : NULL;

    if (file != NULL && fstat(descriptor, &status) == 0 && is_older_file(&status, built_ns))
        text = read_line(file, named->line, arena);
    if (file != NULL)
        fclose(file);
    else if (descriptor >= 0)
        close(descriptor);
    return text;
}
