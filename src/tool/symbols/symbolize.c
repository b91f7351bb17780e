#include "symbols/symbolize.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/progress.h"
#include "symbols/symbols.h"

struct symbolizer {
    const struct profile *profile;
    struct symbols **modules; /* each is NULL until it is needed */
    size_t count;
};

struct symbolizer *symbolize_open(const struct profile *profile)
{
    struct symbolizer *symbolizer = memory_allocate(1, sizeof *symbolizer);

    symbolizer->profile = profile;
    return symbolizer;
}

void symbolize_close(struct symbolizer *symbolizer)
{
    for (size_t i = 0; i < symbolizer->count; i++)
        symbols_close(symbolizer->modules[i]);
    free((void *)symbolizer->modules);
    free(symbolizer);
}

size_t symbolize_resolve(struct symbolizer *symbolizer, uint32_t location,
                         struct profile_frame frames[PROFILE_MAX_FRAMES])
{
    const struct profile_location *place = &symbolizer->profile->locations[location];

    if (place->frame_count > 0) {
        memcpy(frames, place->frames, place->frame_count * sizeof *frames);
        return place->frame_count;
    }
    if (place->module == PROFILE_NONE) {
        frames[0] = (struct profile_frame){0};
        return 1;
    }

    const struct profile_module *module = &symbolizer->profile->modules[place->module];

    progress_note(module->path);
    symbolizer->modules = (struct symbols **)memory_grow_zeroed(
        (void *)symbolizer->modules, &symbolizer->count, place->module + 1, sizeof(void *));
    if (symbolizer->modules[place->module] == NULL)
        symbolizer->modules[place->module] = symbols_open(module);
    if (place->language == LEDGER_GO && !place->exact)
        return symbols_resolve_go(symbolizer->modules[place->module], place->offset, frames);
    return symbols_resolve(symbolizer->modules[place->module], place->offset, place->exact, frames);
}

const char *symbolize_problem(const struct symbolizer *symbolizer, uint32_t module)
{
    const struct symbols *symbols = module < symbolizer->count ? symbolizer->modules[module] : NULL;
    const char *problem = symbols != NULL ? symbols_problem(symbols) : NULL;

    return problem != NULL ? problem : symbolizer->profile->modules[module].problem;
}

void symbolize_complete(struct profile *profile)
{
    struct symbolizer *symbolizer = symbolize_open(profile);
    struct profile_frame frames[PROFILE_MAX_FRAMES];

    progress_begin();
    for (uint32_t i = 0; i < profile->location_count; i++) {
        if (profile->locations[i].frame_count == 0)
            profile_name_location(profile, i, frames, symbolize_resolve(symbolizer, i, frames));
    }
    for (uint32_t i = 0; i < profile->module_count; i++)
        profile->modules[i].problem = profile_string(profile, symbolize_problem(symbolizer, i));
    symbolize_close(symbolizer);
    progress_end();
}
