#include <stdlib.h>
#include <string.h>

#include "analysis/growth_gate.h"
#include "base/memory.h"
#include "cli/reading.h"
#include "targets/baselines.h"
#include "targets/target.h"

enum { GREW = 1 /* the exit status */ };

#define FAIL_OVER "fail-over", 0, "LIMIT", "Exit with 1 if a site or the total grew more: 1M, 5%"
#define WITH_MAPPINGS                                                                              \
    "with-mappings", 0, NULL, "Let --fail-over judge committed mappings and stacks too"
#define LEDGER_DIR "ledger-dir", 0, "DIR", "Where ledgers and remembered baselines are kept"

static const struct flag detail_flags[] = {
    {FAIL_OVER},           {WITH_MAPPINGS},
    {READING_ANY_FORMAT},  {READING_OUTPUT},
    {READING_SCALE},       {"top", 0, "N", "List only the N sites that grew most"},
    {READING_SORT},        {READING_GROUP},
    {READING_FILTER},      {READING_SUPPRESSIONS},
    {READING_CATEGORIES},  {READING_HIDE},
    {READING_SHOW_HIDDEN}, {"at-peak", 0, NULL, "Compare what was live when each process peaked"},
    {LEDGER_DIR},          {0},
};

static const struct flag summary_flags[] = {
    {FAIL_OVER},
    {WITH_MAPPINGS},
    {READING_ANY_FORMAT},
    {READING_OUTPUT},
    {READING_SCALE},
    {"top", 0, "N", "List only the N categories that grew most"},
    {READING_SORT},
    {READING_FILTER},
    {READING_SUPPRESSIONS},
    {READING_CATEGORIES},
    {"at-peak", 0, NULL, "Compare what was live when each process peaked"},
    {LEDGER_DIR},
    {0},
};

struct job {
    const struct arguments *arguments;
    struct report_options options;
    struct growth_gate *limits;
    size_t limit_count;
    bool with_mappings;
    struct profile *base, *target;
};

static int parse_limits(struct job *job)
{
    const struct arguments *arguments = job->arguments;

    job->limits = memory_allocate(arguments->flag_count, sizeof *job->limits);
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];

        if (strcmp(given->flag->name, "fail-over") == 0 &&
            !growth_gate_parse(given->value, &job->limits[job->limit_count++])) {
            complain("--fail-over is '%s'; it must be a size such as 1M or 512KB, or a "
                     "percentage such as 5%%",
                     given->value);
            return COMMAND_FAILED;
        }
    }
    job->with_mappings = command_flag(arguments, "with-mappings") != NULL;
    job->options.needs_heap = job->limit_count > 0 && !job->with_mappings;
    for (size_t i = 0; i < job->limit_count; i++)
        job->limits[i].with_mappings = job->with_mappings;
    if (job->with_mappings && (job->limit_count == 0 || job->options.at_peak)) {
        complain(job->options.at_peak
                     ? "--with-mappings cannot go with --at-peak: only the heap has a peak"
                     : "--with-mappings needs --fail-over; a diff shows mappings without it");
        return COMMAND_FAILED;
    }
    return EXIT_SUCCESS;
}

static struct profile *recall(const struct profile *target, const char *pid, const char *ledger_dir,
                              struct error *error)
{
    struct profile *base = NULL;
    struct ledgers ledgers;

    if (ledgers_open(&ledgers, ledgers_folder(ledger_dir), error)) {
        base = baselines_load(&ledgers, target, error);
        baselines_prune(&ledgers);
        ledgers_close(&ledgers);
    }
    if (base == NULL)
        error_set(error, "%s; take one with `nmt baseline %s`", error->message, pid);
    return base;
}

static bool is_pid(const char *operand)
{
    return operand[strspn(operand, "0123456789")] == '\0';
}

static bool load(struct job *job, struct error *error)
{
    const char *ledger_dir = command_flag(job->arguments, "ledger-dir");
    char **operands = job->arguments->operands;

    if (job->arguments->operand_count == 2) {
        job->base = target_load(operands[0], ledger_dir, error);
        job->target = job->base != NULL ? target_load(operands[1], ledger_dir, error) : NULL;
    } else if (is_pid(operands[0])) {
        job->target = target_load(operands[0], ledger_dir, error);
        job->base =
            job->target != NULL ? recall(job->target, operands[0], ledger_dir, error) : NULL;
    } else {
        return fail(error, "only a process has a remembered baseline; name one: nmt %s BASE %s",
                    job->arguments->command->name, operands[0]);
    }
    job->options.base = job->base;
    return job->base != NULL && job->target != NULL;
}

static size_t count_running(const struct profile *profile)
{
    size_t count = 0;

    for (size_t i = 0; i < profile->process_count; i++)
        count += profile->processes[i].state == PROFILE_RUNNING;
    return count;
}

/* Slips in the operands that would make growth look like a saving. */
static bool check_sides(const struct job *job, struct error *error)
{
    const char *target = job->arguments->operands[job->arguments->operand_count - 1];

    if (is_pid(target) && count_running(job->base) > 1)
        return fail(error,
                    "--fail-over cannot judge process %s alone against a sum of %zu running "
                    "processes; name the run's folder, or take a baseline of the one process",
                    target, count_running(job->base));
    /* Unlike the clock, this count never goes back. */
    if (baselines_same_image(job->base, job->target) &&
        job->target->total.allocated.blocks < job->base->total.allocated.blocks)
        return fail(error,
                    "--fail-over cannot judge %s: it is an earlier state of the process than the "
                    "baseline, which comes first",
                    target);
    return true;
}

/* Returns the exit status; `error` is set if that is COMMAND_FAILED. */
static int compare(struct job *job, struct error *error)
{
    if (!load(job, error) || !report_check(job->target, &job->options, error))
        return COMMAND_FAILED;

    struct view *view = report_view(job->target, &job->options);
    int status = EXIT_SUCCESS;

    if (!reading_print(job->arguments, view, &job->options, error) ||
        (job->limit_count > 0 &&
         !(check_sides(job, error) && growth_gate_can_judge(view, job->with_mappings, error))))
        status = COMMAND_FAILED;
    for (size_t i = 0; i < job->limit_count && status != COMMAND_FAILED; i++) {
        if (!growth_gate_holds(&job->limits[i], view, stderr))
            status = GREW;
    }
    view_free(view);
    return status;
}

static int run(const struct arguments *arguments)
{
    bool is_summary = arguments->command == &summary_diff_command;
    struct job job = {arguments, .options.kind = is_summary ? REPORT_SUMMARY : REPORT_DETAIL};
    struct error error;
    int status = reading_parse_options(arguments, &job.options);

    if (status == EXIT_SUCCESS)
        status = parse_limits(&job);
    if (status == EXIT_SUCCESS) {
        status = compare(&job, &error);
        if (status == COMMAND_FAILED)
            complain("%s", error.message);
    }
    profile_free(job.base);
    profile_free(job.target);
    free(job.limits);
    reading_free_focus(&job.options.focus);
    return status;
}

#define DESCRIPTION                                                                                \
    READING_TARGET_HELP                                                                            \
    "BASE is the same; without it, the one that `nmt baseline PID` remembered.\n\n"                \
    "Sites are matched by module and function names, so the program may have been\n"               \
    "rebuilt. The status is 1 for growth over a limit, and 2 for unusable data.\n"

const struct command diff_command = {
    .name = "diff",
    .operands = "[BASE] TARGET",
    .summary = "Show the change by call site, largest growth first",
    .description = DESCRIPTION,
    .examples = "  nmt diff 4158                       # since `nmt baseline 4158`\n"
                "  nmt diff monday.nmt 4158 --top 5\n"
                "  nmt diff old-run new-run --fail-over 5%\n",
    .flags = detail_flags,
    .min_operands = 1,
    .max_operands = 2,
    .exports = true,
    .run = run,
};

const struct command summary_diff_command = {
    .name = "summary.diff",
    .operands = "[BASE] TARGET",
    .summary = "Show the change by category",
    .description = DESCRIPTION,
    .examples = "  nmt summary.diff 4158 --scale MB\n",
    .flags = summary_flags,
    .min_operands = 1,
    .max_operands = 2,
    .exports = true,
    .run = run,
};

const struct command detail_diff_command = {
    .name = "detail.diff",
    .operands = "[BASE] TARGET",
    .summary = "The same as diff, under jcmd's name",
    .description = DESCRIPTION,
    .examples = "  nmt detail.diff 4158\n",
    .flags = detail_flags,
    .min_operands = 1,
    .max_operands = 2,
    .exports = true,
    .run = run,
};
