#include "files/ledger_chains.h"

#include "base/array.h"

/* In the offsets of a profile's module. */
struct ledger_chain_loop {
    uint32_t module;
    uint64_t start, end;
};

struct ledger_chain_link {
    uint32_t caller;   /* 0 if the id has no record */
    uint32_t location; /* PROFILE_NONE for a bare mark */
    bool is_entry;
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
    for (size_t i = 0; i < 2 && chains->loop_count < LEDGER_MAX_DEPTH; i++) {
        struct ledger_loop loop = record->loops[i];

        if (loop.start < loop.end)
            ARRAY_APPEND(chains->loops, chains->loop_count, chains->loop_capacity,
                         (struct ledger_chain_loop){placement->module, loop.start - placement->bias,
                                                    loop.end - placement->bias});
    }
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

    struct profile_frame frame = {.function = record->text[0] != '\0' ? record->text : "[unknown]",
                                  .file = file[0] != '\0' ? file : NULL,
                                  .line = record->line,
                                  .inlined = record->is_inlined != 0};
    uint32_t location =
        placement == NULL
            ? profile_add_line(profile, record->language, &frame)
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
        record->caller, record->line == 0 ? PROFILE_NONE : chains->locations[record->line] - 1,
        record->is_entry != 0};
    return true;
}

static bool is_in_loop(const struct ledger_chains *chains, uint32_t location)
{
    if (location == PROFILE_NONE)
        return false;

    const struct profile_location *place = &chains->stacks->profile->locations[location];

    for (size_t i = 0; i < chains->loop_count; i++) {
        const struct ledger_chain_loop *loop = &chains->loops[i];

        if (place->module == loop->module && place->offset > loop->start &&
            place->offset <= loop->end)
            return true;
    }
    return false;
}

static bool is_java(const struct ledger_chains *chains, uint64_t link)
{
    return link < chains->link_count && chains->links[link].caller != 0 &&
           chains->links[link].location != PROFILE_NONE &&
           chains->stacks->profile->locations[chains->links[link].location].language == LEDGER_JAVA;
}

/* Appends the frames from `link` on, up to an entry unless `takes_all`. Returns the next link. */
static uint64_t append_frames(const struct ledger_chains *chains, uint64_t link, bool takes_all,
                              struct ledger_stack *stack, size_t *left)
{
    while (link < chains->link_count && chains->links[link].caller != 0 && *left > 0) {
        const struct ledger_chain_link *frame = &chains->links[link];

        --*left;
        if (frame->location != PROFILE_NONE)
            stack->locations[stack->location_count++] = frame->location;
        link = frame->caller;
        if (frame->is_entry && !takes_all)
            break;
    }
    return link;
}

bool ledger_chains_weave(const struct ledger_chains *chains, struct ledger_stack *stack,
                         enum ledger_chain_end *end)
{
    uint32_t native[LEDGER_MAX_DEPTH];
    uint32_t count = stack->location_count;
    uint64_t link = stack->chain;
    size_t left = LEDGER_MAX_CHAIN;

    *end = LEDGER_NO_CHAIN;
    if (link == 0)
        return true;
    memcpy(native, stack->locations, count * sizeof *native);
    stack->location_count = 0;
    for (uint32_t i = 0, generated = 0; i < count; i++) {
        bool enters_code = native[i] == PROFILE_NONE && (i == 0 || native[i - 1] != PROFILE_NONE);

        if (is_in_loop(chains, native[i]) || (enters_code && is_java(chains, link)))
            link = append_frames(chains, link, false, stack, &left);
        if (native[i] == PROFILE_NONE)
            stack->generated[generated++].depth = stack->location_count;
        stack->locations[stack->location_count++] = native[i];
    }
    link = append_frames(chains, link, true, stack, &left);
    *end = (enum ledger_chain_end)link;
    return link < LEDGER_CHAIN_END_COUNT ||
           input_damaged(chains->stacks->input, "a stack has a frame that was not recorded");
}

void ledger_chains_free(struct ledger_chains *chains)
{
    free(chains->loops);
    free(chains->links);
    free(chains->locations);
}
