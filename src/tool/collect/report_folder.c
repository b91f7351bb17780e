#include "collect/report_folder.h"

#include "base/clock.h"
#include "base/memory.h"
#include "files/replace.h"
#include "files/snapshot.h"
#include "report/report.h"
#include "targets/folder.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    MAX_PROGRAM = 48,

    TIME_SIZE = sizeof "20240131T235959.123456789Z"
};

#define PERIODIC_MARK "-at-"

/* Never writable by all: a collector inherits the umask of its host, which in a daemon is often 0.
 */
enum { REPORT_MODE = 0664, LEDGER_MODE = 0600 };

void report_folder_close(struct report_folder *output)
{
    if (output->folder >= 0)
        close(output->folder);
    output->folder = -1;
}

/* The tracked program may have removed the folder, as `git clean` would. */
static bool open_folder(struct report_folder *output, struct error *error)
{
    struct stat status;

    if (output->folder >= 0 && fstat(output->folder, &status) == 0 && status.st_nlink > 0)
        return true;
    report_folder_close(output);
    output->folder = folder_make(output->path, "output folder", error);
    return output->folder >= 0;
}

/* Writes the content of a file. */
typedef bool content_writer(const struct replacement *file, const void *source,
                            struct error *error);

static bool write_file(struct report_folder *output, const char *name, mode_t mode,
                       content_writer *write, const void *source, struct error *error)
{
    if (!open_folder(output, error))
        return false;

    char *path = memory_format("%s/%s", output->path, name), *hidden = memory_format(".%s", name);
    struct replacement file = {.name = path, .folder = output->folder, .target = name};
    bool is_written = replace_begin(&file, hidden, mode, error) &&
                      replace_finish(&file, write(&file, source, error), error);

    free(hidden);
    free(path);
    return is_written;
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

/* A profile's snapshot, or a report of it. */
struct document {
    const struct profile *profile;
    bool is_snapshot;
    enum report_format format;
};

static bool put_document(const struct replacement *file, const void *source, struct error *error)
{
    const struct document *document = source;

    return document->is_snapshot
               ? snapshot_write(document->profile, file->stream, file->name, error)
               : print_report(file->stream, document->profile, document->format, error);
}

static bool write_document(struct report_folder *output, struct document document,
                           enum report_folder_kind kind, struct error *error)
{
    char *name = report_folder_name(
        &document.profile->processes[0], kind,
        document.is_snapshot ? "nmt" : output_formats[document.format].extension);
    bool is_written =
        (kind == REPORT_FOLDER_LAST_IF_MISSING && faccessat(output->folder, name, F_OK, 0) == 0) ||
        write_file(output, name, REPORT_MODE, put_document, &document, error);

    free(name);
    return is_written;
}

bool report_folder_write(struct report_folder *output, const struct profile *profile,
                         enum report_folder_kind kind, unsigned formats, struct error *error)
{
    bool is_written =
        open_folder(output, error) &&
        write_document(output, (struct document){profile, .is_snapshot = true}, kind, error);

    for (enum report_format format = 0; is_written && format < REPORT_FORMAT_COUNT; format++) {
        if ((formats & 1U << format) != 0 && format != REPORT_PROMETHEUS)
            is_written =
                write_document(output, (struct document){profile, .format = format}, kind, error);
    }
    return is_written;
}

static bool put_text(const struct replacement *file, const void *text, struct error *error)
{
    (void)error;
    fputs(text, file->stream);
    return true;
}

bool report_folder_write_text(struct report_folder *output, const char *name, const char *text,
                              struct error *error)
{
    return write_file(output, name, REPORT_MODE, put_text, text, error);
}

static bool put_ledger(const struct replacement *copy, const void *source, struct error *error)
{
    const struct ledgers_file *file = source;
    struct ledger_header header;
    off_t offset = 0;

    if (pread(file->descriptor, &header, sizeof header, 0) != sizeof header ||
        header.used > LEDGER_MAX_SIZE)
        return fail(error, "%s is damaged", file->base_name);
    while ((uint64_t)offset < header.used) {
        ssize_t sent = sendfile(fileno(copy->stream), file->descriptor, &offset,
                                header.used - (uint64_t)offset);

        if (sent < 0)
            return fail(error, "cannot write %s: %s", copy->name, strerror(errno));
        if (sent == 0)
            return fail(error, "%s is cut short", file->base_name);
    }
    return true;
}

bool report_folder_copy_ledger(struct report_folder *output, const struct ledgers_file *file,
                               struct error *error)
{
    char name[FILE_NAMES_MAX];

    file_names_format_raw(name, &file->name);
    return write_file(output, name, LEDGER_MODE, put_ledger, file, error);
}
