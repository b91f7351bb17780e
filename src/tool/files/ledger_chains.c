#include "files/ledger_chains.h"

#include "base/array.h"

struct ledger_chain_link {
    uint32_t caller; /* 0 if the id has no record */
    struct weave_frame frame;
};

static bool is_language(uint32_t language)
{
    return language > LEDGER_NATIVE && language < LEDGER_LANGUAGE_COUNT;
}

bool ledger_chains_add_runtime(struct ledger_chains *chains, const struct ledger_runtime *record)
{
    const struct ledger_placement *placement =
        ledger_stacks_placement(chains->stacks, record->module);

    if (placement == NULL || !is_language(record->language) ||
        record->state >= LEDGER_RUNTIME_STATE_COUNT)
        return input_damaged(chains->stacks->input, "a runtime is of no known module or kind");
    chains->stacks->profile->modules[placement->module].flags |=
        profile_runtime_flag(record->language, record->state);
    weave_add_loops(&chains->loops, placement->module, placement->bias, record->loops);
    return true;
}

bool ledger_chains_add_line(struct ledger_chains *chains, const struct ledger_line *record,
                            size_t size)
{
    struct profile *profile = chains->stacks->profile;
    const struct ledger_placement *placement =
        ledger_stacks_placement(chains->stacks, record->module);
    const char *end = (const char *)record + size;
    const char *file = memchr(record->text, '\0', (size_t)(end - record->text));

    if (file++ == NULL || memchr(file, '\0', (size_t)(end - file)) == NULL || record->id == 0 ||
        record->id >= LEDGER_MAX_LINES || !is_language(record->language) ||
        (record->module != 0 && placement == NULL))
        return input_damaged(chains->stacks->input, "a runtime's frame is malformed");
    chains->locations = memory_grow_zeroed(chains->locations, &chains->location_count,
                                           record->id + 1, sizeof *chains->locations);

    struct profile_frame frame = {record->text, file, record->line,
                                  .inlined = record->is_inlined != 0};
    uint32_t location =
        placement == NULL
            ? profile_add_line(profile, record->language, frame)
            : profile_add_location(profile,
                                   &(struct profile_location){
                                       placement->module, false, record->address - placement->bias,
                                       .address = record->address, .language = record->language});

    chains->locations[record->id] = location + 1;
    return true;
}

bool ledger_chains_add_link(struct ledger_chains *chains, const struct ledger_link *record)
{
    if (record->id < LEDGER_FIRST_LINK || record->id >= LEDGER_MAX_LINKS || record->caller == 0 ||
        (record->line != 0 &&
         (record->line >= chains->location_count || chains->locations[record->line] == 0)))
        return input_damaged(chains->stacks->input, "a runtime's frame is malformed");
    chains->links = memory_grow_zeroed(chains->links, &chains->link_count, record->id + 1,
                                       sizeof *chains->links);
    chains->links[record->id] = (struct ledger_chain_link){
        record->caller,
        {record->line == 0 ? PROFILE_NONE : chains->locations[record->line] - 1,
         record->is_entry != 0}};
    return true;
}

bool ledger_chains_weave(const struct ledger_chains *chains, struct ledger_stack *stack,
                         enum ledger_chain_end *end)
{
    struct weave_chain chain;
    uint64_t link = stack->chain;

    *end = LEDGER_NO_CHAIN;
    if (link == 0)
        return true;
    for (chain.count = 0; link < chains->link_count && chains->links[link].caller != 0 &&
                          chain.count < LEDGER_MAX_CHAIN;
         link = chains->links[link].caller)
        chain.frames[chain.count++] = chains->links[link].frame;
    stack->location_count = weave_stack(&chains->loops, chains->stacks->profile, &chain,
                                        stack->locations, stack->location_count);
    for (uint32_t i = 0, generated = 0; i < stack->location_count; i++) {
        if (stack->locations[i] == PROFILE_NONE)
            stack->generated[generated++].depth = i;
    }
    *end = (enum ledger_chain_end)link;
    return link < LEDGER_CHAIN_END_COUNT ||
           input_damaged(chains->stacks->input, "a stack has a frame that was not recorded");
}

void ledger_chains_free(struct ledger_chains *chains)
{
    free(chains->loops.items);
    free(chains->links);
    free(chains->locations);
}
