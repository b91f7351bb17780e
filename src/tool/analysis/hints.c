#include "analysis/hints.h"

#include "base/memory.h"
#include "base/pattern.h"
#include "base/scale.h"
#include "profile/estimate.h"

#include <stdlib.h>
#include <string.h>

/* Less than this, or than a quarter of the heap, is not worth a restart. PHP always has a chunk. */
enum { PHP_CHUNK = 2 << 20, LEAST_BYTES = 2 * PHP_CHUNK, LEAST_SHARE = 4 };

/* `is_own` says, by module, which are the runtime's. */
typedef uint64_t hint_measure(const struct profile *profile, const bool *is_own);

static bool is_refused(const struct profile_process *process)
{
    return (process->flags & LEDGER_PERF_MAP_REFUSED) != 0;
}

/* 0 if there is a perf map already. */
static uint64_t behind_nameless_code(const struct profile *profile, const bool *is_own)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < profile->site_count; i++) {
        const struct profile_site *site = &profile->sites[i];
        bool is_nameless = false, is_in_runtime = false;

        for (uint32_t j = 0; j < site->location_count; j++) {
            const struct profile_location *place = &profile->locations[site->locations[j]];

            if (place->module != PROFILE_NONE)
                is_in_runtime |= is_own[place->module];
            else if (!(place->offset & PROFILE_NAMED_BIT))
                is_nameless = true;
            else if (is_in_runtime)
                return 0;
        }
        if (is_nameless && is_in_runtime)
            bytes += profile_figures_of(profile, i).live.bytes;
    }
    return notes_concerned(profile, is_refused).count == 0 ? bytes : 0;
}

/* Its other mappings, such as a fiber's stack, are not of this size and alignment. */
static uint64_t in_php_chunks(const struct profile *profile, const bool *is_own)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < profile->region_count; i++) {
        const struct profile_region *region = &profile->regions[i];

        if (region->site == PROFILE_NONE || region->flags != LEDGER_REGION_COMMITTED ||
            region->start % PHP_CHUNK != 0 || region->end - region->start != PHP_CHUNK ||
            profile->other_sites[region->site].location_count == 0)
            continue;

        uint32_t module =
            profile->locations[profile->other_sites[region->site].locations[0]].module;

        bytes += module != PROFILE_NONE && is_own[module] ? PHP_CHUNK : 0;
    }
    return bytes / profile->process_count >= LEAST_BYTES ? bytes : 0;
}

static bool misses_reuse(const struct profile_process *process)
{
    return (process->flags & LEDGER_UNSEEN_REUSE) != 0;
}

static uint64_t in_reused_pool(const struct profile *profile)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < profile->other_site_count; i++) {
        const struct profile_site *site = &profile->other_sites[i];

        if (estimate_pool_rate_of(profile, site) != 0)
            bytes += profile_figures_of(profile, profile->site_count + i).live.bytes;
    }
    return notes_concerned(profile, misses_reuse).count != 0 ? bytes : 0;
}

static const char *node_files[] = {"^node$", "^nodejs$", "^libnode.so"};
static const char *php_files[] = {"^php$", "^php-", "^php7", "^php8", "^libphp"};

static const struct hint {
    struct patterns files;
    hint_measure *measure;
    const char *text; /* after the amount */
} hints[] = {
    {{node_files, sizeof node_files / sizeof *node_files},
     behind_nameless_code,
     "was allocated under JavaScript functions that have no names; to name them, start Node.js "
     "with NODE_OPTIONS='--perf-basic-prof --interpreted-frames-native-stack'"},
    {{php_files, sizeof php_files / sizeof *php_files},
     in_php_chunks,
     "is mapped by PHP's own allocator, which hides the blocks in it; to count each, start PHP "
     "with USE_ZEND_ALLOC=0, which also turns off memory_limit"},
};

static void add_if_much(struct notes *notes, const struct profile *profile, uint64_t bytes,
                        const char *text)
{
    if (bytes >= LEAST_BYTES && bytes >= profile->total.live.bytes / LEAST_SHARE)
        notes_add(notes, NOTE_RUNTIME_SETTING, "%s %s", scale_in_words(bytes).text, text);
}

void hints_add_notes(struct notes *notes, const struct profile *profile)
{
    bool *is_own = memory_allocate(profile->module_count, sizeof *is_own);

    for (const struct hint *hint = hints; hint < hints + sizeof hints / sizeof *hints; hint++) {
        bool is_loaded = false;

        for (size_t i = 0; i < profile->module_count; i++) {
            is_own[i] = pattern_any_matches(hint->files, basename(profile->modules[i].path));
            is_loaded |= is_own[i];
        }
        if (is_loaded)
            add_if_much(notes, profile, hint->measure(profile, is_own), hint->text);
    }
    free(is_own);
    add_if_much(notes, profile, in_reused_pool(profile),
                "is in Python's objects, and before Python 3.13 a list, tuple, dict or float can "
                "count at the line of a dead one whose memory it took; to follow those, use "
                "--python exact");
}
