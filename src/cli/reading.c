#include "cli/reading.h"

#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli/output.h"
#include "format/decimal.h"
#include "profile/target.h"
#include "report/scale.h"

static bool parse_format(const char *text, enum report_format *format)
{
    static const char *const names[] = {[REPORT_TEXT] = "text", [REPORT_JSON] = "json"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcasecmp(text, names[i]) == 0) {
            *format = (enum report_format)i;
            return true;
        }
    }
    return false;
}

static bool parse_top(const char *text, size_t *top)
{
    const char *end = decimal_parse(text, top);

    return end != NULL && *end == '\0' && *top > 0;
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;

    return stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Returns an exit status. */
static int parse_options(const struct arguments *arguments, struct report_options *options)
{
    const char *format = command_flag(arguments, "format");
    const char *scale = command_flag(arguments, "scale");
    const char *top = command_flag(arguments, "top");
    const char *output = command_flag(arguments, "output");

    if (format != NULL && !parse_format(format, &options->format))
        return command_bad_value(arguments, "format", "text or json");
    if (scale != NULL && !scale_parse(scale, &options->scale))
        return command_bad_value(arguments, "scale", "B, KB, MB or GB");
    if (top != NULL && !parse_top(top, &options->top))
        return command_bad_value(arguments, "top", "a whole number, 1 or more");
    if (output != NULL && *output == '\0')
        return command_bad_value(arguments, "output", "a file's name");
    if (output != NULL && is_same_file(output, arguments->operands[0]))
        return command_bad_value(arguments, "output", "another file than the one that is read");
    options->at_peak = command_flag(arguments, "at-peak") != NULL;
    return EXIT_SUCCESS;
}

static bool print(const struct profile *profile, const struct report_options *options,
                  const char *path, struct error *error)
{
    /* A large report would spend most of its time in writes of stdio's 4 KiB. */
    static char buffer[64 << 10];
    struct output output;

    if (!report_check(profile, options, error) || !output_open(&output, path, error))
        return false;
    setvbuf(output.stream, buffer, _IOFBF, sizeof buffer);
    if (report_write(output.stream, profile, options, error))
        return output_commit(&output, error);
    output_discard(&output);
    return false;
}

int reading_report(const struct arguments *arguments, enum report_kind kind)
{
    struct report_options options = {.kind = kind};
    struct error error;
    int status = parse_options(arguments, &options);

    if (status != EXIT_SUCCESS)
        return status;
    /* A limit on file size is then a write error like any other. */
    signal(SIGXFSZ, SIG_IGN);

    struct profile *profile =
        target_load(arguments->operands[0], command_flag(arguments, "ledger-dir"), &error);

    if (profile == NULL || !print(profile, &options, command_flag(arguments, "output"), &error)) {
        command_complain("%s", error.message);
        status = COMMAND_FAILED;
    }
    profile_free(profile);
    return status;
}
