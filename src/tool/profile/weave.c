#include "profile/weave.h"

#include "base/array.h"

/* In the offsets of a profile's module. */
struct weave_loop {
    uint32_t module;
    uint64_t start, end;
};

void weave_add_loops(struct weave_loops *loops, uint32_t module, uint64_t bias,
                     const struct ledger_loop parts[2])
{
    for (size_t i = 0; i < 2 && loops->count < LEDGER_MAX_DEPTH; i++) {
        if (parts[i].start < parts[i].end)
            ARRAY_PUSH(loops,
                       (struct weave_loop){module, parts[i].start - bias, parts[i].end - bias});
    }
}

bool weave_is_in_loop(const struct weave_loops *loops, const struct profile *profile,
                      uint32_t location)
{
    for (size_t i = 0; i < loops->count && location != PROFILE_NONE; i++) {
        const struct profile_location *place = &profile->locations[location];
        const struct weave_loop *loop = &loops->items[i];
        uint64_t offset = place->offset - !place->exact;

        if (place->module == loop->module && offset >= loop->start && offset < loop->end)
            return true;
    }
    return false;
}

static bool is_generated(const struct profile *profile, uint32_t location)
{
    return location == PROFILE_NONE || profile->locations[location].module == PROFILE_NONE;
}

static bool is_java(const struct profile *profile, uint32_t location)
{
    return location != PROFILE_NONE && profile->locations[location].language == LEDGER_JAVA;
}

/* Appends the frames from `next` on, up to an entry unless `takes_all`. */
static uint32_t *append(uint32_t *woven, const struct weave_chain *chain, size_t *next,
                        bool takes_all)
{
    while (*next < chain->count) {
        struct weave_frame frame = chain->frames[(*next)++];

        if (frame.location != PROFILE_NONE)
            *woven++ = frame.location;
        if (frame.is_entry && !takes_all)
            break;
    }
    return woven;
}

uint32_t weave_stack(const struct weave_loops *loops, const struct profile *profile,
                     const struct weave_chain *chain, uint32_t *locations, uint32_t count)
{
    const uint32_t *native = memmove(locations + chain->count, locations, count * sizeof *native);
    uint32_t *woven = locations;
    bool was_generated = false;
    size_t next = 0;

    for (uint32_t i = 0; i < count; i++) {
        bool enters_code = !was_generated && is_generated(profile, native[i]);

        was_generated = is_generated(profile, native[i]);
        if (weave_is_in_loop(loops, profile, native[i]) ||
            (enters_code && next < chain->count && is_java(profile, chain->frames[next].location)))
            woven = append(woven, chain, &next, false);
        *woven++ = native[i];
    }
    return (uint32_t)(append(woven, chain, &next, true) - locations);
}
