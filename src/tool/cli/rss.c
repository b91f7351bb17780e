#include "inspect/rss/rss.h"

#include <stdlib.h>

#include "analysis/rss_report.h"
#include "cli/reading.h"
#include "files/replace.h"
#include "targets/process.h"

static const struct flag flags[] = {
    {READING_FORMAT},
    {READING_OUTPUT},
    {READING_SCALE},
    {"top", 0, "N", "List only the N largest of each list; text lists 10 otherwise"},
    {READING_CATEGORIES},
    {READING_HIDE},
    {READING_SHOW_HIDDEN},
    {0},
};

static bool print(const struct arguments *arguments, const struct profile *profile, int pid,
                  const struct report_options *options, struct error *error)
{
    struct residency residency;
    struct replacement output;
    bool is_done = rss_measure(&residency, pid, profile, error) &&
                   replace_open(&output, command_flag(arguments, "output"), error);

    if (is_done) {
        rss_report_write(output.stream, profile, &residency, options);
        is_done = replace_commit(&output, error);
    }
    rss_free(&residency);
    return is_done;
}

static bool report(const struct arguments *arguments, const struct report_options *options,
                   struct error *error)
{
    const char *target = arguments->operands[0];
    int pid = process_parse_id(target);

    if (pid == 0)
        return fail(error,
                    "%s is not a process id; only a running process has resident memory, and `nmt "
                    "ps` lists those that are tracked",
                    target);

    struct profile *profile = process_load_running(pid, error);
    bool is_done = profile != NULL && report_check_focus(profile, &options->focus, error) &&
                   print(arguments, profile, pid, options, error);

    profile_free(profile);
    return is_done;
}

static int run(const struct arguments *arguments)
{
    struct report_options options = {0};
    struct error error;
    int status = reading_parse_options(arguments, &options);

    if (status == EXIT_SUCCESS && !report(arguments, &options, &error)) {
        complain("%s", error.message);
        status = COMMAND_FAILED;
    }
    reading_free_focus(&options.focus);
    return status;
}

const struct command rss_command = {
    .name = "rss",
    .operands = "PID",
    .summary = "Show where resident memory is, adding up to the kernel's figure",
    .description =
        "Splits the RSS of a running process into live heap, free heap, mappings, stacks,\n"
        "files, the tracker and an unexplained rest, and lists the sites whose blocks keep\n"
        "free heap resident. The process is not stopped, but nmt needs the permission that\n"
        "a debugger would.\n",
    .examples = "  nmt rss 4158 --scale MB\n"
                "  nmt rss 4158 --format json | jq .parts\n",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
