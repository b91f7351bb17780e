#include "output/text/text_heading.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "analysis/notes.h"
#include "base/printable.h"
#include "base/scale.h"
#include "output/text/colour.h"

enum { LISTED_PROCESSES = 8, COMMAND_BYTES = 200, NS_PER_SECOND = 1000000000 };

/* In the order in which processes are listed: what is surprising comes first. */
static const struct state_name {
    enum profile_state state;
    const char *text;
} state_names[PROFILE_STATE_COUNT] = {
    {PROFILE_ABORTED, "aborted at a limit"},
    {PROFILE_ENDED, "ended without exiting"},
    {PROFILE_RUNNING, "still running"},
    {PROFILE_LOST_AT_EXEC, "lost at exec"},
    {PROFILE_EXITED, "exited"},
    {PROFILE_REPLACED, "replaced by exec"},
};

static void write_limit(FILE *out, const char *limit)
{
    fputs(" of ", out);
    printable_write(out, limit);
}

static void write_state(FILE *out, const struct profile_process *process, const char *name)
{
    const char *signal = process->signal != 0 ? sigabbrev_np((int)process->signal) : NULL;

    fputs(name, out);
    if (process->state == PROFILE_EXITED)
        fprintf(out, " with status %" PRId32, process->exit_status);
    else if (process->state == PROFILE_ABORTED && process->limit != NULL)
        write_limit(out, process->limit);
    else if (process->state == PROFILE_ENDED && signal != NULL)
        fprintf(out, ", killed by SIG%s", signal);
    else if (process->state == PROFILE_ENDED && process->signal != 0)
        fprintf(out, ", killed by signal %" PRIu32, process->signal);
}

static void write_jemalloc(FILE *out, const struct profile_process *process, enum scale scale)
{
    const uint64_t *gauges = process->gauges;
    uint64_t taken_ns = gauges[LEDGER_JEMALLOC_TAKEN_NS];

    if (taken_ns == 0)
        return;
    fprintf(out, "    jemalloc's own figures: allocated=%s, active=%s, resident=%s",
            scale_format(gauges[LEDGER_JEMALLOC_ALLOCATED], scale).text,
            scale_format(gauges[LEDGER_JEMALLOC_ACTIVE], scale).text,
            scale_format(gauges[LEDGER_JEMALLOC_RESIDENT], scale).text);
    if (taken_ns >= process->started_ns)
        fprintf(out, " (%.1fs after the start)", (double)(taken_ns - process->started_ns) / 1e9);
    fputc('\n', out);
}

static void write_process(FILE *out, const struct profile_process *process, const char *state,
                          enum scale scale)
{
    const char *command = process->command != NULL ? process->command : process->executable;

    if (command == NULL)
        command = "(unknown command)";
    fprintf(out, "Process %" PRIu32 " (", process->pid);
    write_state(out, process, state);
    printable_line(out, "): %.*s%s", COMMAND_BYTES, command,
                   strlen(command) > COMMAND_BYTES ? "..." : "");
    write_jemalloc(out, process, scale);
}

static void write_census(FILE *out, const struct profile *profile)
{
    size_t counts[PROFILE_STATE_COUNT] = {0};
    const char *separator = ":";

    for (size_t i = 0; i < profile->process_count; i++)
        counts[profile->processes[i].state]++;
    fprintf(out, "Sum of %zu %s", profile->process_count,
            counts[PROFILE_REPLACED] > 0 ? "process images" : "processes");
    for (const struct state_name *name = state_names; name < state_names + PROFILE_STATE_COUNT;
         name++) {
        if (counts[name->state] > 0) {
            fprintf(out, "%s %zu %s", separator, counts[name->state], name->text);
            separator = ",";
        }
    }
    fputc('\n', out);
}

static void write_processes(FILE *out, const struct profile *profile, enum scale scale)
{
    size_t listed = 0;

    if (profile->process_count > 1)
        write_census(out, profile);
    for (size_t rank = 0; rank < PROFILE_STATE_COUNT; rank++) {
        for (size_t i = 0; i < profile->process_count && listed < LISTED_PROCESSES; i++) {
            if (profile->processes[i].state == state_names[rank].state) {
                write_process(out, &profile->processes[i], state_names[rank].text, scale);
                listed++;
            }
        }
    }
    if (listed < profile->process_count)
        fprintf(out, "(and %zu more; --format json lists all)\n", profile->process_count - listed);
}

static void write_base(FILE *out, const struct profile *base)
{
    const struct profile_process *first = &base->processes[0];
    uint64_t taken_ns = 0;
    char when[sizeof "-2147483648-12-31 23:59:59 +0000"];
    struct tm local;

    for (size_t i = 0; i < base->process_count; i++)
        taken_ns = MAX(taken_ns, base->processes[i].taken_ns);
    fprintf(out, "Baseline: process %" PRIu32, first->pid);
    if (base->process_count > 1)
        fprintf(out, " and %zu more", base->process_count - 1);
    if (taken_ns != 0 &&
        localtime_r(&(time_t){(time_t)(taken_ns / NS_PER_SECOND)}, &local) != NULL &&
        strftime(when, sizeof when, "%F %T %z", &local) > 0)
        fprintf(out, ", as of %s", when);
    fputc('\n', out);
}

void text_heading_write_processes(FILE *out, const struct view *view, enum scale scale)
{
    write_processes(out, view->profile, scale);
    if (view->base != NULL)
        write_base(out, view->base);
}

void text_heading_write(FILE *out, const struct view *view, enum scale scale)
{
    struct notes notes = notes_collect(view);

    text_heading_write_processes(out, view, scale);
    for (size_t i = 0; i < notes.count; i++) {
        colour_write(out, COLOUR_NOTE, "Note:");
        printable_line(out, " %s.", notes.items[i].text);
    }
    notes_free(&notes);
    fputc('\n', out);
}
