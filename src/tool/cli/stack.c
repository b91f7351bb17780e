#include "cli/reading.h"

#include "base/memory.h"
#include "base/number.h"

#include <stdlib.h>

static const struct flag flags[] = {
    {READING_FORMAT},
    {READING_OUTPUT},
    READING_STACK_FLAGS,
    READING_HIDING_FLAGS,
    {"no-inlined", 0, NULL, "Leave out inlined calls: one line for each address"},
    {READING_LEDGER_DIR},
    READING_SELECTION_FLAGS,
    {0},
};

static bool parse_ids(char *const *words, uint64_t *ids, struct error *error)
{
    for (; *words != NULL; words++) {
        if (!number_parse(*words, 1, UINT32_MAX, ids++))
            return fail(error, "'%s' is not the id of a stack, which is a whole number, 1 or more",
                        *words);
    }
    return true;
}

static int work(struct reading *reading)
{
    char *const *operands = reading->arguments->operands;
    size_t count = reading->arguments->operand_count - 1;
    uint64_t *ids = memory_allocate(count, sizeof *ids);
    struct error *error = &reading->error;
    struct profile *profile =
        parse_ids(operands + 1, ids, error) ? reading_load(reading, operands[0]) : NULL;
    struct interned interned;
    int status = COMMAND_FAILED;

    if (profile != NULL) {
        if (interned_open(&interned, profile, &reading->options.query.focus, operands[0], ids,
                          count, error))
            status = READING_PRINT(reading, interned, &interned);
        interned_close(&interned);
    }
    profile_free(profile);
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
    .work = work,
};
