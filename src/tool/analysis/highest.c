#include "analysis/highest.h"

#include "base/array.h"
#include "base/stable_name.h"

#include <sys/param.h>

static struct highest_program *program_of(struct highest *highest, const char *executable)
{
    char *name = stable_name_of(executable != NULL ? basename(executable) : "");
    uint32_t number = intern_text(&highest->names, name);

    if (number == highest->count)
        ARRAY_PUSH(highest, (struct highest_program){.name = highest->names.keys[number].bytes});
    free(name);
    return &highest->items[number];
}

static void add_side(struct highest *highest, const struct profile *profile,
                     enum highest_figure figure, bool is_base)
{
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];
        struct profile_share share = profile_share_of(profile, i);
        uint64_t bytes =
            figure == HIGHEST_HEAP ? share.peak_bytes : process->gauges[LEDGER_PEAK_RSS_BYTES];
        bool is_known = figure == HIGHEST_HEAP ? share.is_known : bytes != 0;

        if (process->state == PROFILE_REPLACED)
            continue;
        if (!is_known && highest->unknown == NULL) {
            highest->unknown = process;
            highest->is_unknown_in_base = is_base;
        }

        struct highest_program *program = program_of(highest, process->executable);
        uint64_t *most = is_base ? &program->before : &program->now;

        *(is_base ? &highest->before : &highest->now) += bytes - MIN(bytes, *most);
        *most = MAX(*most, bytes);
    }
}

struct highest highest_compare(const struct profile *base, const struct profile *target,
                               enum highest_figure figure)
{
    struct highest highest = {0};

    add_side(&highest, target, figure, false);
    add_side(&highest, base, figure, true);
    return highest;
}

void highest_free(struct highest *highest)
{
    intern_free(&highest->names);
    free(highest->items);
}
