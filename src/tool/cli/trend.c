#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "analysis/trend.h"
#include "cli/reading.h"
#include "files/replace.h"

static const struct flag flags[] = {
    {READING_FORMAT},
    {READING_OUTPUT},
    {READING_SCALE},
    {"top", 0, "N", "List the first N sites, with their whole stacks"},
    {READING_GROUP},
    {READING_FILTER},
    {READING_SUPPRESSIONS},
    {READING_CATEGORIES},
    {READING_HIDE},
    {READING_SHOW_HIDDEN},
    {0},
};

static bool report(const struct arguments *arguments, const struct report_options *options,
                   struct error *error)
{
    const char *folder = arguments->operands[0];
    struct stat status;
    struct trend trend;
    struct replacement output;

    if (stat(folder, &status) == 0 && !S_ISDIR(status.st_mode))
        return fail(error, "%s is not a folder; a trend needs a folder of snapshots", folder);

    bool is_ready = trend_read(&trend, folder, &options->focus, error) &&
                    replace_open(&output, command_flag(arguments, "output"), error);

    if (is_ready)
        trend_print(output.stream, &trend, options);
    trend_free(&trend);
    return is_ready && replace_commit(&output, error);
}

static int run(const struct arguments *arguments)
{
    struct report_options options = {0};
    struct error error;
    int status = reading_parse_options(arguments, &options);

    /* A limit on file size is then a write error like any other. */
    signal(SIGXFSZ, SIG_IGN);
    if (status == EXIT_SUCCESS && !report(arguments, &options, &error)) {
        complain("%s", error.message);
        status = COMMAND_FAILED;
    }
    reading_free_focus(&options.focus);
    return status;
}

const struct command trend_command = {
    .name = "trend",
    .operands = "DIR",
    .summary = "Rank sites by sustained growth across a folder's snapshots",
    .description =
        "Reads the newest run in DIR, with its processes summed. It needs snapshots from 4 or\n"
        "more moments. A site that grew throughout ranks first, by bytes an hour, above caches\n"
        "that filled once and memory that comes and goes, however large those are.\n",
    .examples = "  nmt run --every 5m -o out -- ./server\n"
                "  nmt trend out                      # hours later\n"
                "  nmt trend out --group function --format json\n",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
