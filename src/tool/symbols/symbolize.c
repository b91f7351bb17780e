#include "symbols/symbolize.h"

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

struct symbolizer {
    const struct profile *profile;
    struct naming_module *modules;
    size_t count, capacity;
};

struct symbolizer *symbolize_open(const struct profile *profile)
{
    struct symbolizer *symbolizer = memory_allocate(1, sizeof *symbolizer);

    symbolizer->profile = profile;
    return symbolizer;
}

void symbolize_close(struct symbolizer *symbolizer)
{
    for (size_t i = 0; i < symbolizer->count; i++) {
        if (symbolizer->modules[i].symbols != NULL)
            symbols_close(symbolizer->modules[i].symbols);
    }
    free(symbolizer->modules);
    free(symbolizer);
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

static struct naming_module *module_at(struct symbolizer *symbolizer, size_t index)
{
    symbolizer->modules = memory_grow(symbolizer->modules, &symbolizer->capacity, index + 1,
                                      sizeof *symbolizer->modules);
    while (symbolizer->count <= index)
        symbolizer->modules[symbolizer->count++].symbols = NULL;
    return &symbolizer->modules[index];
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

    struct naming_module *module = module_at(symbolizer, place->module);
    struct symbols_frame found[SYMBOLS_MAX_FRAMES];

    progress_note(symbolizer->profile->modules[place->module].path);
    if (module->symbols == NULL)
        module->symbols = open_module(&symbolizer->profile->modules[place->module]);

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

const char *symbolize_problem(const struct symbolizer *symbolizer, uint32_t module)
{
    const struct symbols *symbols =
        module < symbolizer->count ? symbolizer->modules[module].symbols : NULL;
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
