#include "symbols/naming.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/progress.h"
#include "symbols/symbols.h"

static_assert((int)SYMBOLS_MAX_FRAMES <= (int)PROFILE_MAX_FRAMES, "a location holds every call");

struct naming_module {
    struct symbols *symbols; /* NULL until it is needed */
};

struct naming {
    const struct profile *profile;
    struct naming_module *modules;
    size_t count, capacity;
};

struct naming *naming_open(const struct profile *profile)
{
    struct naming *naming = memory_allocate(1, sizeof *naming);

    naming->profile = profile;
    return naming;
}

void naming_close(struct naming *naming)
{
    for (size_t i = 0; i < naming->count; i++) {
        if (naming->modules[i].symbols != NULL)
            symbols_close(naming->modules[i].symbols);
    }
    free(naming->modules);
    free(naming);
}

static struct symbols *open_module(const struct profile_module *module)
{
    struct symbols_export *exports = memory_allocate(module->export_count, sizeof *exports);

    for (size_t i = 0; i < module->export_count; i++) {
        const struct profile_export *export = &module->exports[i];

        exports[i] = (struct symbols_export){export->offset, export->size, export->name};
    }

    struct symbols *symbols = symbols_open(&(struct symbols_source){
        .path = module->path,
        .build_id = module->build_id,
        .build_id_size = module->build_id_size,
        .file_size = module->file_size,
        .file_mtime_ns = module->file_mtime_ns,
        .pid = module->pid,
        .start = module->start,
        .end = module->end,
        .exports = exports,
        .export_count = module->export_count,
    });

    free(exports);
    return symbols;
}

static struct naming_module *module_at(struct naming *naming, size_t index)
{
    naming->modules =
        memory_grow(naming->modules, &naming->capacity, index + 1, sizeof *naming->modules);
    while (naming->count <= index)
        naming->modules[naming->count++].symbols = NULL;
    return &naming->modules[index];
}

size_t naming_resolve(struct naming *naming, uint32_t location,
                      struct profile_frame frames[PROFILE_MAX_FRAMES])
{
    const struct profile_location *place = &naming->profile->locations[location];

    if (place->frame_count > 0) {
        memcpy(frames, place->frames, place->frame_count * sizeof *frames);
        return place->frame_count;
    }
    if (place->module == PROFILE_NONE) {
        frames[0] = (struct profile_frame){0};
        return 1;
    }

    struct naming_module *module = module_at(naming, place->module);
    struct symbols_frame found[SYMBOLS_MAX_FRAMES];

    progress_note(naming->profile->modules[place->module].path);
    if (module->symbols == NULL)
        module->symbols = open_module(&naming->profile->modules[place->module]);

    size_t count = symbols_resolve(module->symbols, place->offset, place->exact, found);

    for (size_t i = 0; i < count; i++) {
        frames[i] = (struct profile_frame){
            .function = found[i].function,
            .file = found[i].file,
            .line = found[i].line,
            .inlined = found[i].inlined,
            .has_function_offset = found[i].has_function_offset,
            .function_offset = found[i].function_offset,
        };
    }
    return count;
}

const char *naming_problem(const struct naming *naming, uint32_t module)
{
    const struct symbols *symbols = module < naming->count ? naming->modules[module].symbols : NULL;
    const char *problem = symbols != NULL ? symbols_problem(symbols) : NULL;

    return problem != NULL ? problem : naming->profile->modules[module].problem;
}

void naming_complete(struct profile *profile)
{
    struct naming *naming = naming_open(profile);
    struct profile_frame frames[PROFILE_MAX_FRAMES];

    progress_begin();
    for (uint32_t i = 0; i < profile->location_count; i++) {
        if (profile->locations[i].frame_count == 0)
            profile_name_location(profile, i, frames, naming_resolve(naming, i, frames));
    }
    for (uint32_t i = 0; i < profile->module_count; i++)
        profile->modules[i].problem = profile_string(profile, naming_problem(naming, i));
    naming_close(naming);
    progress_end();
}
