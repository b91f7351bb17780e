#include "collect/report_folder.h"

#include "base/memory.h"
#include "files/snapshot.h"
#include "output/report.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_PROGRAM = 48,
    NS_PER_SECOND = 1000000000,
    TIME_SIZE = sizeof "20240131T235959.123456789Z"
};

#define PERIODIC_MARK "-at-"

/* Never writable by all: a collector inherits the umask of its host, which in a daemon is often 0.
 */
enum { FOLDER_MODE = 0775, REPORT_MODE = 0664, LEDGER_MODE = 0600 };

/* A file that is being written. */
struct draft {
    char *hidden_name;
    char *path; /* that it will have */
    FILE *stream;
};

static bool make_with_parents(const char *path)
{
    char *prefix = memory_format("%s/", path);
    bool is_made = true;

    for (char *end = prefix; is_made && (end = strchr(end + 1, '/')) != NULL; *end = '/') {
        *end = '\0';
        is_made = mkdir(prefix, FOLDER_MODE) == 0 || errno == EEXIST;
    }
    free(prefix);
    return is_made;
}

int report_folder_make(const char *path, const char *role, struct error *error)
{
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0 && errno == ENOENT && make_with_parents(path))
        folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 && faccessat(folder, ".", W_OK | X_OK, AT_EACCESS) == 0)
        return folder;
    error_set(error, "cannot write to the %s %s: %s", role, path, strerror(errno));
    if (folder >= 0)
        close(folder);
    return -1;
}

void report_folder_close(struct report_folder *store)
{
    if (store->folder >= 0)
        close(store->folder);
    store->folder = -1;
}

/* The tracked program may have removed the folder, as `git clean` would. */
static bool open_folder(struct report_folder *store, struct error *error)
{
    struct stat status;

    if (store->folder >= 0 && fstat(store->folder, &status) == 0 && status.st_nlink > 0)
        return true;
    report_folder_close(store);
    store->folder = report_folder_make(store->path, "output folder", error);
    return store->folder >= 0;
}

static bool cannot_write(const struct draft *draft, struct error *error)
{
    return fail(error, "cannot write %s: %s", draft->path, strerror(errno));
}

/* draft_end must follow, whatever the result. */
static bool draft_begin(struct draft *draft, struct report_folder *store, const char *name,
                        mode_t mode, struct error *error)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    *draft = (struct draft){
        .hidden_name = memory_format(".%s.%d.%ld", name, getpid(), now.tv_nsec),
        .path = memory_format("%s/%s", store->path, name),
    };
    if (!open_folder(store, error))
        return false;

    int descriptor =
        openat(store->folder, draft->hidden_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    if (descriptor < 0)
        return cannot_write(draft, error);
    draft->stream = fdopen(descriptor, "w");
    if (draft->stream == NULL)
        memory_exhausted();
    return true;
}

static bool draft_end(struct draft *draft, const struct report_folder *store, bool is_whole,
                      struct error *error)
{
    const char *name = strrchr(draft->path, '/') + 1;

    if (draft->stream != NULL) {
        bool has_failed = ferror(draft->stream) != 0;

        has_failed = fclose(draft->stream) != 0 || has_failed;
        if (is_whole &&
            (has_failed || renameat(store->folder, draft->hidden_name, store->folder, name) != 0))
            is_whole = cannot_write(draft, error);
        if (!is_whole)
            unlinkat(store->folder, draft->hidden_name, 0);
    }
    free(draft->hidden_name);
    free(draft->path);
    return is_whole;
}

/* Keeps what is safe in a shell and does not hide the file. */
static void format_program(char text[MAX_PROGRAM], const char *executable)
{
    const char *name = executable != NULL ? basename(executable) : "";

    snprintf(text, MAX_PROGRAM, "%s", *name != '\0' ? name : "process");
    for (char *next = text; *next != '\0'; next++) {
        if (!isalnum((unsigned char)*next) && (next == text || strchr(".+-", *next) == NULL))
            *next = '_';
    }
}

static void format_time(char text[TIME_SIZE], uint64_t time_ns)
{
    time_t seconds = (time_t)(time_ns / NS_PER_SECOND);
    struct tm fields;
    size_t length = strftime(text, TIME_SIZE, "%Y%m%dT%H%M%S", gmtime_r(&seconds, &fields));

    snprintf(text + length, TIME_SIZE - length, ".%09" PRIu64 "Z", time_ns % NS_PER_SECOND);
}

char *report_folder_name(const struct profile_process *process, enum report_folder_kind kind,
                         const char *extension)
{
    char program[MAX_PROGRAM], start[TIME_SIZE], taken[TIME_SIZE] = "";
    const char *mark = process->state == PROFILE_RUNNING ? "-running" : "";

    format_program(program, process->executable);
    format_time(start, process->started_ns);
    if (kind == REPORT_FOLDER_PERIODIC) {
        mark = PERIODIC_MARK;
        format_time(taken, process->taken_ns);
    }
    return memory_format("%s-%" PRIu32 "-%s%s%s.%s", program, process->pid, start, mark, taken,
                         extension);
}

char *report_folder_last_name(const char *periodic_name)
{
    size_t length = strlen(periodic_name) - strlen(PERIODIC_MARK ".nmt") - (TIME_SIZE - 1);

    return memory_format("%.*s.nmt", (int)length, periodic_name);
}

static bool is_unneeded(const struct report_folder *store, const char *name,
                        enum report_folder_kind kind)
{
    return kind == REPORT_FOLDER_LAST_IF_MISSING && faccessat(store->folder, name, F_OK, 0) == 0;
}

bool report_folder_write_snapshot(struct report_folder *store, const struct profile *profile,
                                  enum report_folder_kind kind, struct error *error)
{
    char *name = report_folder_name(&profile->processes[0], kind, "nmt");
    bool is_whole = is_unneeded(store, name, kind);
    struct draft draft;

    if (!is_whole) {
        is_whole = draft_begin(&draft, store, name, REPORT_MODE, error) &&
                   snapshot_write(profile, draft.stream, draft.path, error);
        is_whole = draft_end(&draft, store, is_whole, error);
    }
    free(name);
    return is_whole;
}

static bool print_report(FILE *out, const struct profile *profile, enum report_format format,
                         struct error *error)
{
    const struct profile_scan *scan = &profile->processes[0].scan;

    if (format == REPORT_TEXT && (scan->done || scan->problem != NULL)) {
        if (!report_write(out, profile, &(struct report_options){.kind = REPORT_LEAKS}, error))
            return false;
        fputc('\n', out);
    }
    return report_write(out, profile, &(struct report_options){.format = format}, error);
}

static bool write_format(struct report_folder *store, const struct profile *profile,
                         enum report_folder_kind kind, enum report_format format,
                         struct error *error)
{
    char *name = report_folder_name(&profile->processes[0], kind, output_formats[format].extension);
    bool is_whole = is_unneeded(store, name, kind);
    struct draft draft;

    if (!is_whole) {
        is_whole = draft_begin(&draft, store, name, REPORT_MODE, error) &&
                   print_report(draft.stream, profile, format, error);
        is_whole = draft_end(&draft, store, is_whole, error);
    }
    free(name);
    return is_whole;
}

bool report_folder_write_report(struct report_folder *store, const struct profile *profile,
                                enum report_folder_kind kind, struct error *error)
{
    return report_folder_write_snapshot(store, profile, kind, error) &&
           write_format(store, profile, kind, REPORT_TEXT, error);
}

bool report_folder_write_periodic(struct report_folder *store, const struct profile *profile,
                                  unsigned formats, struct error *error)
{
    bool is_written = report_folder_write_snapshot(store, profile, REPORT_FOLDER_PERIODIC, error);

    for (enum report_format format = 0; is_written && format < REPORT_FORMAT_COUNT; format++) {
        if ((formats & 1U << format) != 0 && format != REPORT_PROMETHEUS)
            is_written = write_format(store, profile, REPORT_FOLDER_PERIODIC, format, error);
    }
    return is_written;
}

bool report_folder_write_text(struct report_folder *store, const char *name, const char *text,
                              struct error *error)
{
    struct draft draft;
    bool is_begun = draft_begin(&draft, store, name, REPORT_MODE, error);

    if (is_begun)
        fputs(text, draft.stream);
    return draft_end(&draft, store, is_begun, error);
}

static bool copy_used_part(const struct draft *draft, const struct ledgers_file *file,
                           struct error *error)
{
    struct ledger_header header;
    off_t offset = 0;

    if (pread(file->descriptor, &header, sizeof header, 0) != sizeof header ||
        header.used > LEDGER_MAX_SIZE)
        return fail(error, "%s is damaged", file->base_name);
    while ((uint64_t)offset < header.used) {
        ssize_t sent = sendfile(fileno(draft->stream), file->descriptor, &offset,
                                header.used - (uint64_t)offset);

        if (sent < 0)
            return cannot_write(draft, error);
        if (sent == 0)
            return fail(error, "%s is cut short", file->base_name);
    }
    return true;
}

bool report_folder_copy_ledger(struct report_folder *store, const struct ledgers_file *file,
                               struct error *error)
{
    char name[FILE_NAMES_MAX];
    struct draft draft;

    file_names_format_raw(name, &file->name);

    bool is_whole =
        draft_begin(&draft, store, name, LEDGER_MODE, error) && copy_used_part(&draft, file, error);

    return draft_end(&draft, store, is_whole, error);
}
