#include "profile/selection.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/stable_name.h"

#include <stdlib.h>

enum { LISTED_PROGRAMS = 12 };

static const char *base_of(const char *path)
{
    return path != NULL ? basename(path) : "";
}

/* The caller frees it. */
static char *first_word_of(const struct profile_process *process)
{
    const char *command = process->command != NULL ? process->command : "";

    return memory_format("%.*s", (int)strcspn(command, " "), command);
}

static const char *lost_program_of(const struct profile_process *process)
{
    return process->state == PROFILE_LOST_AT_EXEC ? process->exec_program : NULL;
}

static bool matches_path(const char *pattern, const char *path)
{
    if (*base_of(path) == '\0')
        return false;

    char *stable = stable_name_of(basename(path));
    bool matches = pattern_matches(pattern, basename(path)) || pattern_matches(pattern, stable);

    free(stable);
    return matches;
}

static bool is_of_program(const char *program, const struct profile_process *process)
{
    const char *name = basename(program);
    bool has_end = *name != '\0' && name[strlen(name) - 1] == '$';
    char *pattern = memory_format("^%s%s", name + (*name == '^'), has_end ? "" : "$");
    char *started = first_word_of(process);
    bool is_one = matches_path(pattern, process->executable) || matches_path(pattern, started) ||
                  matches_path(pattern, lost_program_of(process));

    free(started);
    free(pattern);
    return is_one;
}

bool selection_takes(const struct selection *selection, const struct profile_process *process)
{
    if (selection->is_running && process->state != PROFILE_RUNNING)
        return false;
    for (size_t i = 0; i < selection->programs.count; i++) {
        if (is_of_program(selection->programs.items[i], process))
            return true;
    }
    return selection->programs.count == 0;
}

static bool takes_any(const struct selection *selection, const struct profile *all)
{
    for (size_t i = 0; i < all->process_count; i++) {
        if (selection_takes(selection, &all->processes[i]))
            return true;
    }
    return false;
}

/* The latest come first, since launchers are the earliest. The caller frees the text. */
static char *list_programs(const struct profile *all)
{
    struct intern names = {0};
    struct buffer text;
    FILE *out = buffer_open(&text);

    for (size_t i = all->process_count; i-- > 0;) {
        const char *name = base_of(all->processes[i].executable);
        uint32_t count = names.count;

        if (intern_text(&names, name) == count && count < LISTED_PROGRAMS)
            fprintf(out, "%s%s", count > 0 ? ", " : "", name);
    }
    if (names.count > LISTED_PROGRAMS)
        fprintf(out, " and %u more", names.count - LISTED_PROGRAMS);
    fputs(names.count == 0 ? "none" : "", out);
    intern_free(&names);
    return buffer_close(&text);
}

bool selection_check(const struct selection *selection, const struct profile *all,
                     const char *where, struct error *error)
{
    for (size_t i = 0; i < selection->programs.count; i++) {
        struct selection one = {.programs = {&selection->programs.items[i], 1}};

        if (!takes_any(&one, all)) {
            char *programs = list_programs(all);

            error_set(error,
                      "--only '%s' matches no process of %s, which has %s; give a whole name, or "
                      "use * in it",
                      *one.programs.items, where, programs);
            free(programs);
            return false;
        }
        one.is_running = selection->is_running;
        if (!takes_any(&one, all))
            return fail(error, "--running leaves nothing of '%s' in %s: each has ended",
                        *one.programs.items, where);
    }
    return !selection->is_running || takes_any(selection, all) ||
           fail(error, "--running leaves nothing of %s: every process in it has ended", where);
}

static uint64_t count_missing(const struct profile *profile)
{
    uint64_t count = 0;

    for (size_t i = 0; i < profile->process_count; i++)
        count += profile->processes[i].gauges[LEDGER_MISSING_REPORTS];
    return count;
}

void selection_carry_doubts(struct profile *sum, const struct profile *all)
{
    if (sum->process_count == 0)
        return;
    sum->processes[0].gauges[LEDGER_MISSING_REPORTS] += count_missing(all) - count_missing(sum);
    sum->processes[0].events[LEDGER_UNTRACKED_CHILDREN] +=
        profile_event(all, LEDGER_UNTRACKED_CHILDREN) -
        profile_event(sum, LEDGER_UNTRACKED_CHILDREN);
}

char *selection_class_of(const struct profile_process *process)
{
    char *started = first_word_of(process);
    char *text = memory_format("%d/%s/%s/%s", process->state == PROFILE_RUNNING, basename(started),
                               base_of(lost_program_of(process)),
                               process->executable != NULL ? process->executable : "");

    free(started);
    return text;
}
