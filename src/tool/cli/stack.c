#include <stdlib.h>

#include "base/memory.h"
#include "cli/reading.h"
#include "files/replace.h"
#include "format/decimal.h"
#include "output/interned.h"
#include "targets/target.h"

static const struct flag flags[] = {
    {READING_FORMAT},
    {READING_OUTPUT},
    {READING_HIDE},
    {READING_SHOW_HIDDEN},
    {"no-inlined", 0, NULL, "Leave out inlined calls: one line for each address"},
    {READING_LEDGER_DIR},
    {0},
};

static bool parse_ids(char *const *words, uint32_t *ids, struct error *error)
{
    for (; *words != NULL; words++) {
        uint64_t id;
        const char *end = decimal_parse(*words, &id);

        if (end == NULL || *end != '\0' || id == 0 || id > UINT32_MAX)
            return fail(error, "'%s' is not the id of a stack, which is a whole number, 1 or more",
                        *words);
        *ids++ = (uint32_t)id;
    }
    return true;
}

static bool print(const struct arguments *arguments, const struct interned_request *request,
                  const struct report_options *options, struct error *error)
{
    const char *target = arguments->operands[0];
    struct profile *profile = target_load(target, command_flag(arguments, "ledger-dir"), error);
    struct replacement output;
    bool is_done = profile != NULL && interned_check(profile, request, target, error) &&
                   replace_open(&output, command_flag(arguments, "output"), error);

    if (is_done) {
        interned_write(output.stream, profile, request, options);
        is_done = replace_commit(&output, error);
    }
    profile_free(profile);
    return is_done;
}

static int run(const struct arguments *arguments)
{
    uint32_t *ids = memory_allocate(arguments->operand_count, sizeof *ids);
    struct interned_request request = {ids, arguments->operand_count - 1,
                                       command_flag(arguments, "no-inlined") == NULL};
    struct report_options options = {0};
    struct error error;
    int status = reading_parse_options(arguments, &options);

    if (status == EXIT_SUCCESS && !(parse_ids(arguments->operands + 1, ids, &error) &&
                                    print(arguments, &request, &options, &error))) {
        complain("%s", error.message);
        status = COMMAND_FAILED;
    }
    reading_free_focus(&options.focus);
    free(ids);
    return status;
}

const struct command stack_command = {
    .name = "stack",
    .operands = "TARGET ID...",
    .summary = "Print stacks that the program interned, by their ids",
    .description = "An ID is what nmt_stack_here or nmt_stack_of of nmt.h gave the program.\n"
                   "TARGET is a process id, a snapshot or ledger file, or an output folder.\n",
    .examples = "  nmt stack 4158 17\n"
                "  nmt stack monday.nmt 17 23 --format json\n",
    .flags = flags,
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .run = run,
};
