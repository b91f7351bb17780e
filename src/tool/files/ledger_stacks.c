#include "files/ledger_stacks.h"

#include "base/array.h"
#include "format/ledger_1.h"
#include "format/route.h"

enum { RECENT_BITS = 16, MAX_SITE_MODULES = 2 * LEDGER_MAX_DEPTH };

struct ledger_step {
    uint32_t callee, number, caller;
    uint32_t onward;   /* the first step whose callee is this one's caller, or the one after */
    uint32_t location; /* PROFILE_NONE until a site needs it */
    uint16_t module;
    bool is_exact;
    uint64_t address;
};

const struct ledger_placement *ledger_stacks_placement(const struct ledger_stacks *stacks,
                                                       uint32_t id)
{
    return id < stacks->placement_count && stacks->placements[id].present ? &stacks->placements[id]
                                                                          : NULL;
}

void ledger_stacks_place(struct ledger_stacks *stacks, uint32_t id,
                         struct ledger_placement placement)
{
    stacks->placements =
        memory_grow_zeroed(stacks->placements, &stacks->placement_count, id + 1, sizeof placement);
    stacks->placements[id] = placement;
}

static int compare_steps(const void *left, const void *right)
{
    const struct ledger_step *a = left, *b = right;

    return ARRAY_ORDER_BY({a->callee, b->callee}, {a->number, b->number});
}

bool ledger_stacks_read_calls(struct ledger_stacks *stacks, const struct ledger_view *view)
{
    for (size_t i = 0; i < view->records.count; i++) {
        if (view->records.items[i].type != LEDGER_CALL)
            continue;

        const volatile struct ledger_call *call =
            ledger_view_at(view, view->records.items[i].offset);
        struct ledger_step step = {call->callee, call->number, call->caller,        0,
                                   PROFILE_NONE, call->module, call->is_exact != 0, call->address};

        if (step.module != 0 && ledger_stacks_placement(stacks, step.module) == NULL)
            return input_damaged(stacks->input, "a frame belongs to no module");
        ARRAY_APPEND(stacks->steps, stacks->step_count, stacks->step_capacity, step);
    }
    ARRAY_SORT(stacks->steps, stacks->step_count, compare_steps);
    for (size_t i = 0, onward; i < stacks->step_count; i++) {
        if (i > 0 && compare_steps(&stacks->steps[i - 1], &stacks->steps[i]) == 0)
            return input_damaged(stacks->input, "two calls have the same number");
        ARRAY_BISECT(onward, stacks->step_count,
                     stacks->steps[onward].callee < stacks->steps[i].caller);
        stacks->steps[i].onward = (uint32_t)onward;
    }
    return true;
}

/* `known` is where the location was last found, or may have been. A frame with no placement is
 * generated code. */
static bool add_frame(struct ledger_stacks *stacks, struct ledger_stack *stack,
                      const struct ledger_placement *placement, uint64_t address, bool is_exact,
                      uint32_t *known)
{
    struct profile *profile = stacks->profile;

    if (stack->location_count == LEDGER_MAX_DEPTH)
        return input_damaged(stacks->input, "a stack has too many frames");
    if (placement == NULL) {
        stack->generated[stack->generated_count++] =
            (struct ledger_code_frame){address, stack->location_count, .exact = is_exact};
        stack->locations[stack->location_count++] = PROFILE_NONE;
        return true;
    }

    struct profile_location location = {placement->module, is_exact, address - placement->bias,
                                        .address = address};

    if (*known >= profile->location_count || profile->locations[*known].offset != location.offset ||
        profile->locations[*known].module != location.module ||
        profile->locations[*known].exact != is_exact)
        *known = profile_add_location(profile, &location);
    stack->locations[stack->location_count++] = *known;
    return true;
}

/* Unless a thread stopped in the middle of recording a call, the numbers have no gaps. */
static struct ledger_step *find_step(const struct ledger_stacks *stacks,
                                     const struct ledger_step *last, uint64_t number)
{
    struct ledger_step key = {last != NULL ? last->caller : 0, .number = (uint32_t)number};
    size_t place = (last != NULL ? last->onward : 0) + number - 1;

    if (number >= LEDGER_MAX_CALLERS)
        return NULL;
    if (place < stacks->step_count && stacks->steps[place].callee == key.callee &&
        stacks->steps[place].number == number)
        return &stacks->steps[place];
    return ARRAY_FIND(&key, stacks->steps, stacks->step_count, compare_steps);
}

static bool decode_route(struct ledger_stacks *stacks, const struct ledger_site *site,
                         uint32_t size, struct ledger_stack *stack)
{
    struct route_reader reader = {site->route, site->route + route_word_count(size), 0};
    struct ledger_step *step = NULL;

    stack->tag = site->tag;
    stack->end = site->end % LEDGER_END_HAS_CHAIN;
    if ((site->end & LEDGER_END_HAS_CHAIN) && reader.next < reader.end)
        stack->chain = *reader.next++;
    for (uint64_t number; (number = route_read(&reader)) != 0;) {
        if ((step = find_step(stacks, step, number)) == NULL)
            return input_damaged(stacks->input, "a stack has a call that was not recorded");
        if (!add_frame(stacks, stack, step->module == 0 ? NULL : &stacks->placements[step->module],
                       step->address, step->is_exact, &step->location))
            return false;
    }
    return true;
}

static const struct ledger_placement *find_among(const struct ledger_stacks *stacks,
                                                 const uint16_t *modules, size_t count,
                                                 uint64_t address)
{
    for (size_t i = 0; i < count; i++) {
        const struct ledger_placement *placement = &stacks->placements[modules[i]];

        if (address >= placement->start && address < placement->end)
            return placement;
    }
    return NULL;
}

static bool decode_words(struct ledger_stacks *stacks, const struct ledger_1_site *site,
                         uint32_t size, struct ledger_stack *stack)
{
    bool is_sound = site->module_count <= MAX_SITE_MODULES &&
                    offsetof(struct ledger_1_site, words) + site->word_count * sizeof(uint64_t) +
                            site->module_count * sizeof(uint16_t) <=
                        size;
    const uint16_t *modules = is_sound ? (const uint16_t *)(site->words + site->word_count) : NULL;
    bool is_exact = false;

    for (size_t i = 0; is_sound && i < site->module_count; i++)
        is_sound = ledger_stacks_placement(stacks, modules[i]) != NULL;
    if (!is_sound)
        return input_damaged(stacks->input, "a site has an impossible length or module");
    if (stacks->recent_locations == NULL)
        stacks->recent_locations = memory_allocate(1 << RECENT_BITS, sizeof(uint32_t));
    stack->tag = site->tag;
    stack->end = site->end;
    for (size_t i = 0; i < site->word_count; i++) {
        uint64_t address = site->words[i] >> LEDGER_1_WORD_SHIFT;
        uint64_t hash = address * UINT64_C(0x9e3779b97f4a7c15);

        if (address < LEDGER_FIRST_ADDRESS) {
            is_exact = is_exact || address == LEDGER_1_NEXT_IS_EXACT;
            continue;
        }
        if (!add_frame(stacks, stack, find_among(stacks, modules, site->module_count, address),
                       address, is_exact, &stacks->recent_locations[hash >> (64 - RECENT_BITS)]))
            return false;
        is_exact = false;
    }
    return true;
}

bool ledger_stacks_decode(struct ledger_stacks *stacks, const void *record, uint32_t size,
                          struct ledger_stack *stack)
{
    stack->chain = stack->location_count = stack->generated_count = 0;
    return stacks->version == 1 ? decode_words(stacks, record, size, stack)
                                : decode_route(stacks, record, size, stack);
}

void ledger_stacks_free(struct ledger_stacks *stacks)
{
    free(stacks->placements);
    free(stacks->steps);
    free(stacks->recent_locations);
}
