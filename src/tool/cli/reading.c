#include "cli/reading.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/notes.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/scale.h"
#include "files/replace.h"
#include "format/decimal.h"
#include "targets/target.h"

/* Sets `choice` to the index of the flag's value in `names`, which end with NULL, or to 0 if the
 * flag is not given. */
static bool parse_choice(const struct arguments *arguments, const char *flag,
                         const char *const *names, unsigned *choice)
{
    const char *text = command_flag(arguments, flag);

    for (*choice = 0; names[*choice] != NULL; ++*choice) {
        if (text == NULL || strcasecmp(text, names[*choice]) == 0)
            return true;
    }
    return false;
}

static bool parse_patterns(const struct arguments *arguments, const char *flag,
                           struct patterns *patterns)
{
    patterns->items = (const char **)memory_allocate(arguments->flag_count, sizeof(const char *));
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];

        if (strcmp(given->flag->name, flag) != 0)
            continue;
        if (*given->value == '\0') {
            complain("--%s is empty; it must be a part of a name, such as 'pool_*'", flag);
            return false;
        }
        patterns->items[patterns->count++] = given->value;
    }
    return true;
}

static bool read_rule_files(const struct arguments *arguments, struct focus *focus)
{
    struct error error;

    for (size_t i = 0; i < arguments->flag_count; i++) {
        const char *name = arguments->flags[i].flag->name, *path = arguments->flags[i].value;

        if ((strcmp(name, "categories") == 0 &&
             !category_rules_read(&focus->categories, path, &error)) ||
            (strcmp(name, "suppressions") == 0 &&
             !suppressions_read(&focus->suppressions, path, &error))) {
            complain("--%s: %s", name, error.message);
            return false;
        }
    }
    return true;
}

int reading_parse_focus(const struct arguments *arguments, struct focus *focus)
{
    static const char *const groups[] = {"stack", "function", "library", NULL};
    unsigned group;

    *focus = (struct focus){.show_hidden = command_flag(arguments, "show-hidden") != NULL};
    if (!parse_patterns(arguments, "hide", &focus->hide) ||
        !parse_patterns(arguments, "filter", &focus->filter) || !read_rule_files(arguments, focus))
        return COMMAND_FAILED;
    if (!parse_choice(arguments, "group", groups, &group))
        return command_bad_value(arguments, "group", "stack, function or library");
    focus->group = (enum focus_group)group;
    return EXIT_SUCCESS;
}

void reading_free_focus(struct focus *focus)
{
    free((void *)focus->hide.items);
    free((void *)focus->filter.items);
    category_rules_free(&focus->categories);
    suppressions_free(&focus->suppressions);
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

int reading_check_output(const struct arguments *arguments)
{
    const char *output = command_flag(arguments, "output");

    if (output != NULL && *output == '\0')
        return command_bad_value(arguments, "output", "a file's name");
    for (size_t i = 0; output != NULL && i < arguments->operand_count; i++) {
        if (is_same_file(output, arguments->operands[i]))
            return command_bad_value(arguments, "output", "another file than the one that is read");
    }
    /* A limit on file size is then a write error like any other. */
    signal(SIGXFSZ, SIG_IGN);
    return EXIT_SUCCESS;
}

static bool parse_format(const struct arguments *arguments, unsigned *format)
{
    const char *names[REPORT_FORMAT_COUNT + 1] = {0};
    size_t count = arguments->command->exports ? REPORT_FORMAT_COUNT : REPORT_JSON + 1;

    for (size_t i = 0; i < count; i++)
        names[i] = output_formats[i].name;
    return parse_choice(arguments, "format", names, format);
}

int reading_parse_options(const struct arguments *arguments, struct report_options *options)
{
    static const char *const orders[] = {"live", "blocks", "allocated", NULL};
    const char *scale = command_flag(arguments, "scale");
    const char *top = command_flag(arguments, "top");
    unsigned format, order;
    int status = reading_parse_focus(arguments, &options->focus);

    progress_allow(getpgrp());
    if (status != EXIT_SUCCESS)
        return status;
    if (!parse_format(arguments, &format))
        return command_bad_value(arguments, "format",
                                 arguments->command->exports ? OUTPUT_FORMAT_NAMES
                                                             : "text or json");
    if (!parse_choice(arguments, "sort", orders, &order))
        return command_bad_value(arguments, "sort", "live, blocks or allocated");
    if (scale != NULL && !scale_parse(scale, &options->scale))
        return command_bad_value(arguments, "scale", "B, KB, MB or GB");
    if (top != NULL && !parse_top(top, &options->top))
        return command_bad_value(arguments, "top", "a whole number, 1 or more");
    options->format = (enum report_format)format;
    options->order = (enum view_order)order;
    options->at_peak = command_flag(arguments, "at-peak") != NULL;
    return reading_check_output(arguments);
}

static void complain_of_notes(const struct view *view)
{
    struct notes notes = notes_collect(view);

    for (size_t i = 0; i < notes.count; i++)
        complain("note: %s", notes.items[i].text);
    notes_free(&notes);
}

/* The target, if there is but one and it is a folder. Digits alone are a process id. */
static const char *find_folder(const struct arguments *arguments, const struct view *view)
{
    const char *target = arguments->operands[arguments->operand_count - 1];
    bool is_alone = arguments->operand_count == 1 || view->base != NULL;
    bool is_pid = target[strspn(target, "0123456789")] == '\0';
    struct stat status;

    return is_alone && !is_pid && stat(target, &status) == 0 && S_ISDIR(status.st_mode) ? target
                                                                                        : NULL;
}

bool reading_print(const struct arguments *arguments, const struct view *view,
                   const struct report_options *options, struct error *error)
{
    /* A large report would spend most of its time in writes of stdio's 4 KiB. */
    static char buffer[64 << 10];
    struct report_options with_history = *options;
    struct replacement output;

    with_history.history_folder = find_folder(arguments, view);
    if (!replace_open(&output, command_flag(arguments, "output"), error))
        return false;
    if (report_is_binary(options->format) && isatty(fileno(output.stream))) {
        replace_discard(&output);
        return fail(error, "--format %s is binary, and would garble the terminal; add -o heap.%s",
                    output_formats[options->format].name,
                    output_formats[options->format].extension);
    }
    if (report_omits_notes(options->format))
        complain_of_notes(view);
    setvbuf(output.stream, buffer, _IOFBF, sizeof buffer);
    report_print(output.stream, view, &with_history);
    return replace_commit(&output, error);
}

static bool report_target(const struct arguments *arguments, const struct report_options *options,
                          struct error *error)
{
    struct profile *profile = target_load_sum(arguments->operands, arguments->operand_count,
                                              command_flag(arguments, "ledger-dir"), error);
    bool is_done = profile != NULL && report_check(profile, options, error);

    if (is_done) {
        struct view *view = report_view(profile, options);

        is_done = reading_print(arguments, view, options, error);
        view_free(view);
    }
    profile_free(profile);
    return is_done;
}

int reading_report(const struct arguments *arguments, enum report_kind kind)
{
    struct report_options options = {.kind = kind};
    struct error error;
    int status = reading_parse_options(arguments, &options);

    if (status == EXIT_SUCCESS && !report_target(arguments, &options, &error)) {
        complain("%s", error.message);
        status = COMMAND_FAILED;
    }
    reading_free_focus(&options.focus);
    return status;
}
