#include "cli/reading.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/progress.h"
#include "format/quantity.h"
#include "symbols/debuginfod.h"
#include "symbols/locate.h"
#include "targets/process.h"
#include "targets/target.h"

#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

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
    patterns->items = command_flags(arguments, flag, &patterns->count);
    for (size_t i = 0; i < patterns->count; i++) {
        if (*patterns->items[i] == '\0') {
            complain("--%s is empty; it must be a part of a name, such as 'pool_*'", flag);
            return false;
        }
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
    static const char *const groups[] = {"stack", "function", "library", "owner", NULL};
    unsigned group;

    *focus = (struct focus){.show_hidden = command_flag(arguments, "show-hidden") != NULL,
                            .hides_inlined = command_flag(arguments, "no-inlined") != NULL};
    if (!parse_patterns(arguments, "hide", &focus->hide) ||
        !parse_patterns(arguments, "own", &focus->own) ||
        !parse_patterns(arguments, "filter", &focus->filter) || !read_rule_files(arguments, focus))
        return COMMAND_FAILED;
    if (!parse_choice(arguments, "group", groups, &group))
        return command_bad_value(arguments, "group", "stack, owner, function or library");
    focus->group = (enum focus_group)group;
    return EXIT_SUCCESS;
}

void reading_free_focus(struct focus *focus)
{
    free((void *)focus->hide.items);
    free((void *)focus->filter.items);
    free((void *)focus->own.items);
    category_rules_free(&focus->categories);
    suppressions_free(&focus->suppressions);
}

static bool add_debug_folder(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        complain("--debug-dir is '%s'; it must be a folder", path);
        return false;
    }
    locate_add_folder(path);
    return true;
}

bool reading_parse_naming(const struct arguments *arguments)
{
    struct error error;

    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];

        if (strcmp(given->flag->name, "debug-dir") == 0 && !add_debug_folder(given->value))
            return false;
    }
    if (command_flag(arguments, "debuginfod") == NULL || debuginfod_allow(&error))
        return true;
    complain("%s", error.message);
    return false;
}

bool reading_parse_selection(const struct arguments *arguments, struct selection *selection)
{
    struct patterns *programs = &selection->programs;

    selection->is_running = command_flag(arguments, "running") != NULL;
    programs->items = command_flags(arguments, "only", &programs->count);
    for (size_t i = 0; i < programs->count; i++) {
        if (*basename(programs->items[i]) == '\0') {
            complain("--only is '%s'; it must be an executable's name, such as 'test_*'",
                     programs->items[i]);
            return false;
        }
    }
    return reading_parse_naming(arguments);
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;

    return stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static int check_output(const struct arguments *arguments)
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
    const struct command *command = arguments->command;

    for (size_t i = 0; i < REPORT_FORMAT_COUNT; i++)
        names[i] = output_formats[i].name;
    return parse_choice(arguments, "format", names, format) &&
           (*format <= REPORT_JSON || command->exports ||
            (*format == REPORT_HTML && command->has_page));
}

static bool parse_order(const char *text, enum column_id *order)
{
    for (*order = 0; *order < COLUMN_COUNT; ++*order) {
        if (columns[*order].sort != NULL &&
            (text == NULL || strcasecmp(text, columns[*order].sort) == 0))
            return true;
    }
    return false;
}

static int parse_block_filter(const struct arguments *arguments, struct block_filter *filter)
{
    const char *min = command_flag(arguments, "min-size"),
               *max = command_flag(arguments, "max-size");
    const char *age = command_flag(arguments, "older-than");
    uint64_t ns = 0;

    if (min != NULL && !quantity_parse_size(min, &filter->min_size))
        return command_bad_value(arguments, "min-size", "a size, such as 100 or 4K");
    if (max != NULL && (!quantity_parse_size(max, &filter->max_size) || filter->max_size == 0))
        return command_bad_value(arguments, "max-size", "a size above 0, such as 100 or 4K");
    if (max != NULL && filter->max_size < filter->min_size)
        return command_bad_value(arguments, "max-size", "at least --min-size");
    if (age != NULL && (!quantity_parse_duration(age, &ns) || ns < NS_PER_MS))
        return command_bad_value(arguments, "older-than",
                                 "a time with its unit, such as 30s or 5m");
    filter->older_than_ms = ns / NS_PER_MS;
    filter->is_set = min != NULL || max != NULL || age != NULL;
    return EXIT_SUCCESS;
}

static int parse_options(const struct arguments *arguments, struct report_options *options)
{
    const char *scale = command_flag(arguments, "scale");
    const char *top = command_flag(arguments, "top");
    const char *frames = command_flag(arguments, "frames");
    unsigned format;
    int status = reading_parse_focus(arguments, &options->query.focus);

    progress_allow(getpgrp());
    if (status != EXIT_SUCCESS)
        return status;
    if (!parse_format(arguments, &format))
        return command_bad_value(arguments, "format",
                                 arguments->command->exports    ? OUTPUT_FORMAT_NAMES
                                 : arguments->command->has_page ? "text, json or html"
                                                                : "text or json");
    if (!parse_order(command_flag(arguments, "sort"), &options->query.listing.order))
        return command_bad_value(arguments, "sort", COLUMN_SORT_NAMES);
    if (scale != NULL && !scale_parse(scale, &options->scale))
        return command_bad_value(arguments, "scale", "auto, B, KB, MB or GB");
    if (top != NULL && !number_parse(top, 1, SIZE_MAX, &options->top))
        return command_bad_value(arguments, "top", "a whole number, 1 or more");
    if (frames != NULL && !number_parse(frames, 1, SIZE_MAX, &options->frames))
        return command_bad_value(arguments, "frames", "a whole number, 1 or more");
    if (format != REPORT_TEXT)
        options->frames = 0;
    options->format = (enum report_format)format;
    options->full_names = command_flag(arguments, "full-names") != NULL;
    options->as_tree = command_flag(arguments, "tree") != NULL;
    if (options->as_tree && format != REPORT_TEXT)
        return command_bad_value(arguments, "format",
                                 "text with --tree; folded and html have callers too");
    if (options->as_tree && options->query.focus.group != FOCUS_BY_STACK)
        return command_bad_value(arguments, "group", "stack with --tree");
    options->query.at_peak = command_flag(arguments, "at-peak") != NULL;
    status = parse_block_filter(arguments, &options->query.blocks);
    return status != EXIT_SUCCESS ? status : check_output(arguments);
}

int reading_run(const struct arguments *arguments)
{
    struct reading reading = {arguments,
                              {.kind = arguments->command->kind},
                              .ledger_dir = command_flag(arguments, "ledger-dir")};
    int status = parse_options(arguments, &reading.options);

    if (status == EXIT_SUCCESS && !reading_parse_selection(arguments, &reading.plan.selection))
        status = COMMAND_FAILED;
    if (reading.options.query.at_peak && reading.plan.selection.programs.count > 0)
        reading.plan.extra = SUMMING_PEAKS;
    if (status == EXIT_SUCCESS)
        status = arguments->command->work(&reading);
    if (status == COMMAND_FAILED && reading.error.message[0] != '\0')
        complain("%s", reading.error.message);
    reading_free_focus(&reading.options.query.focus);
    free((void *)reading.plan.selection.programs.items);
    return status;
}

struct profile *reading_load(struct reading *reading, const char *target)
{
    return target_select(target, reading->ledger_dir, &reading->plan, &reading->error);
}

int reading_pid(struct reading *reading, const char *advice)
{
    int pid = process_parse_id(reading->arguments->operands[0]);

    if (pid == 0)
        error_set(&reading->error, "%s is not a process id; %s", reading->arguments->operands[0],
                  advice);
    if (pid != 0 && reading->plan.selection.programs.count > 0) {
        struct profile *profile = reading_load(reading, reading->arguments->operands[0]);

        pid = profile != NULL ? pid : 0;
        profile_free(profile);
    }
    return pid;
}

bool reading_open(struct reading *reading)
{
    /* A large report would spend most of its time in writes of stdio's 4 KiB. */
    static char buffer[64 << 10];
    const struct output_format *format = &output_formats[reading->options.format];
    struct replacement *output = &reading->output;

    if (!replace_open(output, command_flag(reading->arguments, "output"), &reading->error))
        return false;
    if (report_formats[reading->options.format].is_binary && isatty(fileno(output->stream))) {
        replace_discard(output);
        return fail(&reading->error,
                    "--format %s is binary, and would garble the terminal; add -o heap.%s",
                    format->name, format->extension);
    }
    setvbuf(output->stream, buffer, _IOFBF, sizeof buffer);
    reading->printer = report_printer(output->stream, &reading->options);
    return true;
}

int reading_close(struct reading *reading)
{
    printer_free(&reading->printer);
    return replace_commit(&reading->output, &reading->error) ? EXIT_SUCCESS : COMMAND_FAILED;
}

/* Returns the page's analysis; NULL on failure. */
static struct analysis *print_page(struct reading *reading, struct profile *profile,
                                   struct page_source source)
{
    const struct arguments *arguments = reading->arguments;
    const char *target = arguments->operands[arguments->operand_count - 1];
    bool is_alone = arguments->operand_count == 1 || reading->options.query.base != NULL;
    struct analysis *analysis = NULL;
    struct page page;

    source.folder = is_alone && target_is_folder(target) ? target : NULL;
    if (page_make(&page, profile, &reading->options, &source, &reading->error) &&
        reading_open(reading)) {
        html_write(&reading->printer, &page.shown);
        if (reading_close(reading) == EXIT_SUCCESS) {
            analysis = page.analysis;
            page.analysis = NULL;
        }
    }
    page_free(&page);
    return analysis;
}

int reading_print_page(struct reading *reading, struct profile *profile, struct page_source source)
{
    struct analysis *analysis = print_page(reading, profile, source);
    int status = analysis != NULL ? EXIT_SUCCESS : COMMAND_FAILED;

    analysis_free(analysis);
    return status;
}

struct analysis *reading_report(struct reading *reading, struct profile *profile)
{
    const struct report_options *options = &reading->options;

    if (options->format == REPORT_HTML)
        return print_page(reading, profile, (struct page_source){0});

    struct analysis *analysis = report_analyse(profile, options, &reading->error);

    if (analysis != NULL && reading_open(reading)) {
        for (size_t i = 0; i < analysis->notes.count && report_formats[options->format].omits_notes;
             i++)
            complain("note: %s", analysis->notes.items[i].text);
        report_print(reading->output.stream, analysis, options);
        if (reading_close(reading) == EXIT_SUCCESS)
            return analysis;
    }
    analysis_free(analysis);
    return NULL;
}

int reading_report_operands(struct reading *reading)
{
    const struct arguments *arguments = reading->arguments;
    struct profile *profile = target_load_sum(arguments->operands, arguments->operand_count,
                                              reading->ledger_dir, &reading->plan, &reading->error);
    struct analysis *analysis = profile != NULL ? reading_report(reading, profile) : NULL;
    int status = analysis != NULL ? EXIT_SUCCESS : COMMAND_FAILED;

    analysis_free(analysis);
    profile_free(profile);
    return status;
}
