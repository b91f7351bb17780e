/* Reads the source line of a call. */
#include "analysis/why/findings.h"

#include "base/clock.h"
#include "base/memory.h"
#include "symbols/locate.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINE_BYTES = 120, MAX_FILE_BYTES = 64 << 20 };

struct reader {
    const struct profile_module *module;
    struct symbols *symbols;
};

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

/* NULL unless the file is here, and was not written after `built_ns`. */
static const char *line_of(const char *path, uint32_t line, uint64_t built_ns, struct arena *arena)
{
    const char *text = NULL;
    struct stat status;

    /* Opening a device may have effects, so the path is looked at first. */
    if (stat(path, &status) != 0 || !is_older_file(&status, built_ns))
        return NULL;

    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "r") : NULL;

    if (file != NULL && fstat(descriptor, &status) == 0 && is_older_file(&status, built_ns))
        text = read_line(file, line, arena);
    if (file != NULL)
        fclose(file);
    else if (descriptor >= 0)
        close(descriptor);
    return text;
}

/* A file is named as the compiler was given it, which is mostly from the folder of the build. That
 * takes the module's debug information, so the last module stays open. NULL if it is not known. */
static char *path_of(struct reader *reader, const struct profile_module *module,
                     const struct why_finding *finding, const char *file)
{
    if (file[0] == '/')
        return memory_format("%s", file);
    if (finding->owner_kind != OWNER_USER)
        return NULL;
    if (reader->module != module) {
        symbols_close(reader->symbols);
        *reader = (struct reader){module, symbols_open(module)};
    }

    const char *folder = symbols_folder_of(reader->symbols, finding->owner.frame->offset);

    return folder != NULL && folder[0] == '/' ? memory_format("%s/%s", folder, file) : NULL;
}

/* An interpreter reads a file when it pleases, so only one from before the start is sure to be the
 * one that ran. A forked process may have its parent's, so the start is that of the run. */
static uint64_t start_ns_of(const struct profile *profile)
{
    const struct profile_process *first = profile->processes;

    for (size_t i = 1; i < profile->process_count; i++) {
        if (profile->processes[i].started_ns < first->started_ns)
            first = &profile->processes[i];
    }
    return first->flags & LEDGER_FORKED ? MIN(first->run, first->started_ns) : first->started_ns;
}

void source_find(struct findings *findings)
{
    struct why *why = findings->why;
    struct reader reader = {0};

    for (size_t i = 0; i < why->listed_count; i++) {
        struct why_finding *finding = &why->findings[i];
        const struct frame *frame = finding->owner.frame;
        const struct profile_frame *call =
            frame != NULL ? &frame->calls[finding->owner.index] : NULL;

        if (call == NULL || call->file == NULL || call->line == 0)
            continue;
        if (frame->language == LEDGER_PYTHON && call->file[0] == '/')
            finding->source =
                line_of(call->file, call->line, start_ns_of(findings->table->profile), &why->arena);
        if (frame->module == PROFILE_NONE)
            continue;

        const struct profile_module *module = &findings->table->profile->modules[frame->module];
        char *path = path_of(&reader, module, finding, call->file);

        if (path != NULL)
            finding->source = line_of(path, call->line, built_ns_of(module), &why->arena);
        free(path);
    }
    symbols_close(reader.symbols);
}
