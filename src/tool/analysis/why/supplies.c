/* Mappings that only supply an allocator. Whichever line happened to need one did not fill it. */
#include "analysis/why/findings.h"

#include <math.h>

static bool hides_allocator(const struct profile_process *process)
{
    return (process->flags & LEDGER_BLIND_ALLOCATOR) != 0;
}

/* Python maps the start of its pool before its objects can be counted, and before any line runs. */
static bool begins_pool(const struct profile *profile, const struct profile_site *site)
{
    uint32_t module =
        site->location_count > 0 ? profile->locations[site->locations[0]].module : PROFILE_NONE;

    return site->chain_end == LEDGER_NO_CHAIN && site->tag == 0 && module != PROFILE_NONE &&
           languages_is_python(&profile->modules[module]) && languages_has_pool(profile);
}

/* All of Go's memory comes through these functions, and their caller tells what it is for. */
static enum why_supply kind_in_go(struct stacks *stacks, const struct profile_site *site)
{
    static const char *mappers[] = {"^runtime.sysAlloc", "^runtime.sysMap", "^runtime.sysReserve"};
    enum why_supply supply = WHY_NO_SUPPLY;

    for (size_t i = 0; i < site->location_count; i++) {
        const struct frame *frame = stacks_frame_at(stacks, site->locations[i]);

        for (size_t j = 0; j < frame->call_count; j++) {
            const char *function = frame->calls[j].function;

            if (pattern_any_matches(PATTERNS(mappers), function))
                supply = WHY_GO_TABLES;
            else if (supply != WHY_NO_SUPPLY)
                return pattern_matches("^runtime.(*mheap).grow$", function) ? WHY_GO_HEAP : supply;
        }
    }
    return supply;
}

enum why_supply supplies_kind_of(const struct findings *findings, const struct profile_site *site)
{
    static const char *allocators[] = {"^mi_", "^_mi_", "^je_", "^_rjem_", "^tcmalloc::"};
    struct stacks *stacks = findings->table->sites.stacks;

    if (site->kind != LEDGER_KIND_MAPPING)
        return WHY_NO_SUPPLY;
    if (profile_is_in_pool(stacks->profile, site) || begins_pool(stacks->profile, site))
        return WHY_POOL;

    enum why_supply in_go = kind_in_go(stacks, site);

    if (in_go != WHY_NO_SUPPLY)
        return in_go;
    /* In C, the owner is one who called that allocator. A line of Python may be far from it. */
    if (site->chain_end == LEDGER_NO_CHAIN ||
        notes_concerned(stacks->profile, hides_allocator).count == 0)
        return WHY_NO_SUPPLY;
    for (size_t i = 0; i < site->location_count; i++) {
        const struct frame *frame = stacks_frame_at(stacks, site->locations[i]);
        const char *function = frame->calls[frame->call_count - 1].function;

        if (frame->language != LEDGER_NATIVE || frame->module == PROFILE_NONE ||
            languages_has_python(&stacks->profile->modules[frame->module]))
            break;
        if (pattern_any_matches(PATTERNS(allocators), function) ||
            (function == NULL && i == 0 && strstr(frame->path, "/lib-dynload/") == NULL))
            return WHY_ALLOCATOR;
    }
    return WHY_NO_SUPPLY;
}

void supplies_settle(struct findings *findings)
{
    struct why_finding *first = findings->why->findings, *end = first + findings->why->count;
    uint64_t grown_bytes = 0, held_bytes = 0;

    for (const struct why_finding *finding = first; finding < end; finding++) {
        for (size_t i = 0; i < finding->member_count && finding->has_objects; i++) {
            const struct why_member *member = &finding->members[i];

            if (member->row->part != USAGE_ARENA_BLOCKS)
                continue;
            grown_bytes += finding->cause == WHY_GROWS ? member->bytes : 0;
            held_bytes += member->bytes;
        }
    }
    for (struct why_finding *finding = first; finding < end; finding++) {
        uint64_t told = finding->cause == WHY_HOLDS ? held_bytes : grown_bytes;

        if (finding->supply == WHY_ALLOCATOR && finding->cause == WHY_FILLS)
            finding->cause = WHY_UNSEEN;
        if (finding->supply != WHY_POOL)
            continue;

        /* What is left lies between the objects, or is spread too thinly for the samples. */
        uint64_t rest = told < finding->bytes / 2 ? finding->bytes - told : 0;
        double share = (double)rest / fmax((double)finding->bytes, 1);

        finding->bytes = rest;
        finding->bytes_per_hour *= share;
        finding->risen_bytes = (uint64_t)((double)finding->risen_bytes * share);
        finding->resident_bytes = (uint64_t)((double)finding->resident_bytes * share);
    }
}
