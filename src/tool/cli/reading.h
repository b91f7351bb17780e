/* What the commands that read a TARGET and print a report have in common. */
#ifndef NMT_CLI_READING_H
#define NMT_CLI_READING_H

#include "cli/command.h"
#include "files/replace.h"
#include "output/json/json.h"
#include "output/text/text.h"
#include "report/page.h"
#include "targets/summing.h"

/* The fields of a `struct flag`. A command lists those that mean something to it. */
#define READING_FORMAT "format", 0, "FORMAT", "text (the default) or json"
#define READING_PAGE_FORMAT "format", 0, "FORMAT", "text (the default), json or html"
#define READING_ANY_FORMAT "format", 0, "FORMAT", OUTPUT_FORMAT_NAMES " (default text)"
#define READING_OUTPUT "output", 'o', "FILE", "Write to FILE, not to standard output"
#define READING_SCALE "scale", 0, "UNIT", "The unit of text: B, KB (the default), MB, GB or auto"
#define READING_AT_PEAK "at-peak", 0, NULL, "Show what was live when the process peaked"
#define READING_LEDGER_DIR "ledger-dir", 0, "DIR", "Where to look for an ended process's ledger"
#define READING_CATEGORIES "categories", 0, "FILE", "Name categories by rules, each NAME: PATTERN"
#define READING_SUPPRESSIONS "suppressions", 0, "FILE", "Leave out stacks that match a leak:PATTERN"
#define READING_ONLY "only", 0, "PROGRAM", "Only processes of this executable, such as 'test_*'"
#define READING_GROUP "group", 0, "BY", "stack (the default), owner, function or library"
#define READING_OWN "own", 0, "PATTERN", "This function, file or module is your own code"
#define READING_FRAMES "frames", 0, "N", "Show at most N frames of each stack in text"
#define READING_FULL_NAMES "full-names", 0, NULL, "Do not shorten C++ and Rust names in text"
#define READING_TREE "tree", 0, NULL, "Show callers with inclusive sums, in place of sites"
#define READING_SORT "sort", 0, "BY", COLUMN_SORT_NAMES

/* Whole flags, which go together. */
/* clang-format off */
#define READING_HIDING_FLAGS                                                                       \
    {"hide", 0, "PATTERN", "Hide leading frames of this function or library too"},                 \
    {"show-hidden", 0, NULL, "Hide nothing, not even allocator wrappers"}
#define READING_FILTER_FLAGS                                                                       \
    {"filter", 0, "PATTERN", "Only stacks with this function, file, FILE:LINE or module"},         \
    {READING_SUPPRESSIONS}, {READING_CATEGORIES}
#define READING_NAMING_FLAGS                                                                       \
    {"debug-dir", 0, "DIR", "Look for debug files in DIR too"},                                    \
    {"debuginfod", 0, NULL, "Fetch missing debug files from DEBUGINFOD_URLS"}
#define READING_PROCESS_FLAGS {READING_ONLY}, {"running", 0, NULL, "Leave out processes that have ended"}
#define READING_SELECTION_FLAGS READING_PROCESS_FLAGS, READING_NAMING_FLAGS
#define READING_STACK_FLAGS {READING_FRAMES}, {READING_FULL_NAMES}
#define READING_FOCUS_FLAGS {READING_GROUP}, {READING_OWN}, READING_FILTER_FLAGS, READING_HIDING_FLAGS
/* clang-format on */

#define READING_TARGET_HELP                                                                        \
    "TARGET is a process id, a snapshot or ledger file, or an output folder. A folder\n"           \
    "means its newest run, with all of that run's processes summed.\n"

#define READING_TARGETS_HELP READING_TARGET_HELP "Several targets are summed too.\n"

/* Reads --own, --hide, --show-hidden, --filter, --categories, --suppressions and --group. Returns
 * an exit status, having complained. Whatever that is, reading_free_focus must follow. */
int reading_parse_focus(const struct arguments *arguments, struct focus *focus);
void reading_free_focus(struct focus *focus);

/* Puts --debug-dir and --debuginfod into effect. False after a complaint. */
bool reading_parse_naming(const struct arguments *arguments);

/* The same, and reads --only and --running. The caller frees the programs' array. */
bool reading_parse_selection(const struct arguments *arguments, struct selection *selection);

/* One run of such a command. */
struct reading {
    const struct arguments *arguments;
    struct report_options options;
    const char *ledger_dir;
    struct summing_plan plan;
    struct error error;

    /* Between reading_open and reading_close. */
    struct replacement output;
    struct printer printer;
};

/* Parses the flags and calls the command's `work`. Both return the exit status; if that of `work`
 * is COMMAND_FAILED, the reading's error is printed, unless it is empty. */
int reading_run(const struct arguments *arguments);

/* What the flags select of a target; NULL on failure. */
struct profile *reading_load(struct reading *reading, const char *target);

/* The first operand as a process id. It is 0 if the selection does not take that process, or if
 * it is no id, and then the error ends with `advice`. */
int reading_pid(struct reading *reading, const char *advice);

/* Opens what -o names. If that succeeds, reading_close must follow; it returns an exit status. */
bool reading_open(struct reading *reading);
int reading_close(struct reading *reading);

/* Opens, calls text_write_WHAT or json_write_WHAT, and closes. It is an exit status. */
#define READING_PRINT(reading, what, ...)                                                          \
    (!reading_open(reading)                                                                        \
         ? COMMAND_FAILED                                                                          \
         : (((reading)->options.format == REPORT_JSON ? json_write_##what : text_write_##what)(    \
                &(reading)->printer, __VA_ARGS__),                                                 \
            reading_close(reading)))

/* Prints the report that the options ask for, and returns its analysis; NULL on failure. For HTML
 * the profile changes, as page.h says. */
struct analysis *reading_report(struct reading *reading, struct profile *profile);

/* In place of READING_PRINT, for HTML. */
int reading_print_page(struct reading *reading, struct profile *profile, struct page_source source);

/* The work of a command that prints the report of its operands' sum. */
int reading_report_operands(struct reading *reading);

#endif
