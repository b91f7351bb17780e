#include "profile/profile.h"

#include "base/memory.h"
#include "profile/amount.h"
#include "profile/site_index.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* Maps the bytes of a key to an index. */
struct entry {
    UT_hash_handle hh;
    uint32_t index;
    uint32_t key[];
};

struct profile_tables {
    struct entry *strings, *modules, *locations, *tags;
    struct site_index sites, other_sites;
    size_t process_capacity, module_capacity, location_capacity, tag_capacity;
    size_t site_capacity, other_site_capacity, region_capacity, stack_capacity;
    uint32_t *site_by_id; /* an index plus one, or 0 */
    size_t id_count;
};

struct key {
    const void *bytes;
    unsigned size, hash;
};

/* Keys have no padding, since they are compared as bytes. */
struct module_key {
    const char *path; /* the profile's one copy */
    uint64_t file_size, file_mtime_ns, build_id_size;
    uint8_t build_id[LEDGER_MAX_BUILD_ID];
};

struct location_key {
    uint64_t offset;
    uint32_t module, exact;
};

struct tag_key {
    const char *name; /* the profile's one copy */
    uint64_t is_arena;
};

static struct key key_of(const void *bytes, size_t size)
{
    struct key key = {bytes, (unsigned)size, 0};

    /* The analyzer takes the single bytes of a wider field for garbage. */
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult) */
    HASH_VALUE(bytes, key.size, key.hash);
    return key;
}

static struct entry *find(struct entry *table, struct key key)
{
    struct entry *entry;

    HASH_FIND_BYHASHVALUE(hh, table, key.bytes, key.size, key.hash, entry);
    return entry;
}

static uint32_t find_index(struct entry *table, struct key key)
{
    const struct entry *entry = find(table, key);

    return entry == NULL ? PROFILE_NONE : entry->index;
}

/* Returns the lasting copy of the key. */
static const void *insert(struct profile *profile, struct entry **table, struct key key,
                          size_t index)
{
    struct entry *entry = arena_allocate(&profile->arena, sizeof *entry + key.size);

    if (index >= PROFILE_NONE)
        memory_exhausted();
    entry->index = (uint32_t)index;
    memcpy(entry->key, key.bytes, key.size);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, *table, entry->key, key.size, key.hash, entry);
    return entry->key;
}

struct profile *profile_create(void)
{
    struct profile *profile = memory_allocate(1, sizeof *profile);

    profile->tables = arena_allocate(&profile->arena, sizeof *profile->tables);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (profile == NULL)
        return;
    HASH_CLEAR(hh, profile->tables->strings);
    HASH_CLEAR(hh, profile->tables->modules);
    HASH_CLEAR(hh, profile->tables->locations);
    HASH_CLEAR(hh, profile->tables->tags);
    site_index_free(&profile->tables->sites);
    site_index_free(&profile->tables->other_sites);
    free(profile->tables->site_by_id);
    free(profile->processes);
    free(profile->modules);
    free(profile->locations);
    free(profile->tags);
    free(profile->sites);
    free(profile->other_sites);
    free(profile->regions);
    free(profile->stacks);
    arena_free(&profile->arena);
    free(profile);
}

const char *profile_string(struct profile *profile, const char *text)
{
    if (text == NULL)
        return NULL;
    struct key key = key_of(text, strlen(text) + 1);
    const struct entry *entry = find(profile->tables->strings, key);

    return entry != NULL ? (const char *)entry->key
                         : insert(profile, &profile->tables->strings, key, 0);
}

void profile_add_process(struct profile *profile, const struct profile_process *process)
{
    struct profile_process copy = *process;

    copy.executable = profile_string(profile, copy.executable);
    copy.command = profile_string(profile, copy.command);
    copy.output = profile_string(profile, copy.output);
    copy.output_setting = profile_string(profile, copy.output_setting);
    copy.allocator = profile_string(profile, copy.allocator);
    copy.exec_program = profile_string(profile, copy.exec_program);
    copy.limit = profile_string(profile, copy.limit);
    copy.scan.problem = profile_string(profile, copy.scan.problem);
    profile->processes = memory_grow(profile->processes, &profile->tables->process_capacity,
                                     profile->process_count + 1, sizeof copy);
    profile->processes[profile->process_count++] = copy;
}

void profile_add_region(struct profile *profile, const struct profile_region *region)
{
    profile->regions = memory_grow(profile->regions, &profile->tables->region_capacity,
                                   profile->region_count + 1, sizeof *region);
    profile->regions[profile->region_count++] = *region;
}

void profile_add_stack(struct profile *profile, const struct profile_stack *stack)
{
    struct profile_stack copy = *stack;

    copy.locations =
        arena_copy(&profile->arena, copy.locations, copy.location_count * sizeof *copy.locations);
    profile->stacks = memory_grow(profile->stacks, &profile->tables->stack_capacity,
                                  profile->stack_count + 1, sizeof copy);
    profile->stacks[profile->stack_count++] = copy;
}

uint32_t profile_add_tag(struct profile *profile, const struct profile_tag *tag)
{
    struct tag_key bytes = {profile_string(profile, tag->name), tag->is_arena};
    struct key key = key_of(&bytes, sizeof bytes);
    uint32_t number = find_index(profile->tables->tags, key);

    if (number != PROFILE_NONE)
        return number;
    insert(profile, &profile->tables->tags, key, profile->tag_count + 1);
    profile->tags = memory_grow(profile->tags, &profile->tables->tag_capacity,
                                profile->tag_count + 1, sizeof *tag);
    profile->tags[profile->tag_count] = (struct profile_tag){bytes.name, tag->is_arena};
    return (uint32_t)++profile->tag_count;
}

void profile_add_export(struct profile *profile, uint32_t module,
                        const struct profile_export *export)
{
    struct profile_module *owner = &profile->modules[module];
    size_t count = owner->export_count;

    /* The array is full whenever the count is 0 or a power of two. */
    if ((count & (count - 1)) == 0) {
        struct profile_export *larger =
            arena_allocate(&profile->arena, (count == 0 ? 1 : 2 * count) * sizeof *larger);

        if (count != 0)
            memcpy(larger, owner->exports, count * sizeof *larger);
        owner->exports = larger;
    }
    owner->exports[owner->export_count++] = (struct profile_export){
        export->offset, export->size, profile_string(profile, export->name)};
}

static struct module_key module_key_of(const struct profile_module *module, const char *path)
{
    struct module_key key = {.path = path, .build_id_size = module->build_id_size};

    assert(module->build_id_size <= LEDGER_MAX_BUILD_ID);
    memcpy(key.build_id, module->build_id, module->build_id_size);
    if (module->build_id_size == 0) {
        key.file_size = module->file_size;
        key.file_mtime_ns = module->file_mtime_ns;
    }
    return key;
}

uint32_t profile_find_module(const struct profile *profile, const struct profile_module *key)
{
    const struct entry *path =
        find(profile->tables->strings, key_of(key->path, strlen(key->path) + 1));

    if (path == NULL)
        return PROFILE_NONE;
    struct module_key bytes = module_key_of(key, (const char *)path->key);

    return find_index(profile->tables->modules, key_of(&bytes, sizeof bytes));
}

static uint32_t append_module(struct profile *profile, const struct profile_module *module)
{
    struct module_key key = module_key_of(module, profile_string(profile, module->path));
    struct profile_module copy = {.path = key.path,
                                  .build_id_size = module->build_id_size,
                                  .file_size = key.file_size,
                                  .file_mtime_ns = key.file_mtime_ns,
                                  .start = module->start,
                                  .end = module->end};

    memcpy(copy.build_id, key.build_id, sizeof copy.build_id);
    insert(profile, &profile->tables->modules, key_of(&key, sizeof key), profile->module_count);
    profile->modules = memory_grow(profile->modules, &profile->tables->module_capacity,
                                   profile->module_count + 1, sizeof copy);
    profile->modules[profile->module_count] = copy;
    return (uint32_t)profile->module_count++;
}

uint32_t profile_add_module(struct profile *profile, const struct profile_module *module)
{
    uint32_t index = profile_find_module(profile, module);

    if (index == PROFILE_NONE)
        index = append_module(profile, module);
    struct profile_module *kept = &profile->modules[index];

    kept->flags |= module->flags;
    if (kept->pid == 0 && module->pid != 0) {
        kept->pid = module->pid;
        kept->start = module->start;
        kept->end = module->end;
    }
    if (kept->problem == NULL)
        kept->problem = profile_string(profile, module->problem);
    for (size_t i = 0; i < module->export_count; i++)
        profile_add_export(profile, index, &module->exports[i]);
    return index;
}

void profile_name_location(struct profile *profile, uint32_t location,
                           const struct profile_frame *frames, size_t count)
{
    assert(count >= 1 && count <= PROFILE_MAX_FRAMES);
    struct profile_frame *copy = arena_copy(&profile->arena, frames, count * sizeof *frames);

    for (size_t i = 0; i < count; i++) {
        copy[i].function = profile_string(profile, frames[i].function);
        copy[i].file = profile_string(profile, frames[i].file);
    }
    profile->locations[location].frames = copy;
    profile->locations[location].frame_count = (uint32_t)count;
}

uint32_t profile_find_location(const struct profile *profile, const struct profile_location *key)
{
    struct location_key bytes = {key->offset, key->module, key->exact};

    return find_index(profile->tables->locations, key_of(&bytes, sizeof bytes));
}

static uint32_t append_location(struct profile *profile, const struct profile_location *location)
{
    struct location_key key = {location->offset, location->module, location->exact};
    struct profile_location copy = *location;

    copy.frames = NULL;
    copy.frame_count = 0;
    insert(profile, &profile->tables->locations, key_of(&key, sizeof key), profile->location_count);
    profile->locations = memory_grow(profile->locations, &profile->tables->location_capacity,
                                     profile->location_count + 1, sizeof copy);
    profile->locations[profile->location_count] = copy;
    return (uint32_t)profile->location_count++;
}

/* One process's report may have been made while the file was there, and another's after. */
static int naming_rank(const struct profile_location *location)
{
    if (location->frame_count == 0)
        return 0;
    return 1 + (location->frames[0].function != NULL) + (location->frames[0].file != NULL);
}

uint32_t profile_add_location(struct profile *profile, const struct profile_location *location)
{
    uint32_t index = profile_find_location(profile, location);

    if (index == PROFILE_NONE)
        index = append_location(profile, location);
    if (naming_rank(location) > naming_rank(&profile->locations[index]))
        profile_name_location(profile, index, location->frames, location->frame_count);
    return index;
}

static uint32_t intern_site(struct profile *profile, const struct profile_site *site)
{
    assert(site->location_count <= LEDGER_MAX_DEPTH);
    bool in_sites = site->kind == LEDGER_KIND_HEAP || profile->has_one_list;
    struct profile_tables *tables = profile->tables;
    struct profile_site **sites = in_sites ? &profile->sites : &profile->other_sites;
    size_t *count = in_sites ? &profile->site_count : &profile->other_site_count;
    uint32_t index =
        site_index_find(in_sites ? &tables->sites : &tables->other_sites, *sites, *count, site);

    if (index < *count)
        return index;
    struct profile_site copy = *site;

    copy.locations = arena_copy(&profile->arena, site->locations,
                                site->location_count * sizeof *site->locations);
    copy.figures = (struct profile_figures){0};
    *sites = memory_grow(*sites, in_sites ? &tables->site_capacity : &tables->other_site_capacity,
                         *count + 1, sizeof copy);
    (*sites)[*count] = copy;
    return (uint32_t)(*count)++;
}

struct profile_figures profile_sum_totals(const struct profile *profile)
{
    struct profile_figures sum = profile->total;

    for (size_t kind = 0; kind < LEDGER_KIND_COUNT; kind++)
        amount_add_figures(&sum, &profile->other_totals[kind]);
    return sum;
}

uint32_t profile_add_site(struct profile *profile, const struct profile_site *site)
{
    struct profile_figures figures = site->figures;
    struct profile_figures sum = profile_sum_totals(profile);
    enum ledger_kind kind = site->kind;
    bool in_sites = kind == LEDGER_KIND_HEAP || profile->has_one_list;

    if (!amount_add_figures(&sum, &figures))
        return PROFILE_NONE;
    uint32_t index = intern_site(profile, site);

    amount_add_figures(in_sites ? &profile->total : &profile->other_totals[kind], &figures);
    amount_add_figures(&(in_sites ? profile->sites : profile->other_sites)[index].figures,
                       &figures);
    return index;
}

uint32_t profile_find_ledger_site(const struct profile *profile, uint32_t id)
{
    return id < profile->tables->id_count ? profile->tables->site_by_id[id] - 1 : PROFILE_NONE;
}

void profile_set_ledger_site(struct profile *profile, uint32_t id, uint32_t site)
{
    struct profile_tables *tables = profile->tables;
    size_t known = tables->id_count;

    assert(id < LEDGER_MAX_SITES);
    tables->site_by_id = memory_grow(tables->site_by_id, &tables->id_count, id + 1, sizeof site);
    memset(tables->site_by_id + known, 0, (tables->id_count - known) * sizeof site);
    tables->site_by_id[id] = site + 1;
}

void profile_mark_replaced(struct profile *profile)
{
    assert(profile->process_count == 1);
    profile->processes[0].state = PROFILE_REPLACED;
    profile->processes[0].rss_bytes = 0;
}
