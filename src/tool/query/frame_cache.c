#include "query/frame_cache.h"

#include <stdlib.h>

#include "base/memory.h"

/* Hashed as bytes, so it has no padding. */
struct frame_key {
    uint64_t offset;
    uint32_t module;
    uint16_t first_call;
    bool exact, whole_function;
};

struct frame_entry {
    UT_hash_handle hh;
    struct frame_key key;
    struct cached_frame frame;
};

struct frame_cache {
    const struct profile *profile;
    struct symbolizer *symbolizer;
    frame_formatter *format;
    bool bypass;

    struct frame_entry *entries;
    struct arena arena;
    struct frame_cache_counts counts;

    FILE *scratch; /* writes to `scratch_text` */
    char *scratch_text;
    size_t scratch_size;
};

struct frame_cache *frame_cache_open(const struct profile *profile, struct symbolizer *symbolizer,
                                     frame_formatter *format, bool bypass)
{
    struct frame_cache *cache = memory_allocate(1, sizeof *cache);

    cache->profile = profile;
    cache->symbolizer = symbolizer;
    cache->format = format;
    cache->bypass = bypass;
    cache->scratch = open_memstream(&cache->scratch_text, &cache->scratch_size);
    if (cache->scratch == NULL)
        memory_exhausted();
    return cache;
}

void frame_cache_close(struct frame_cache *cache)
{
    HASH_CLEAR(hh, cache->entries);
    arena_free(&cache->arena);
    fclose(cache->scratch);
    free(cache->scratch_text);
    free(cache);
}

static void resolve(struct frame_cache *cache, uint32_t location, struct frame_key key,
                    struct cached_frame *frame)
{
    static const struct profile_frame nameless;

    if (location == FRAME_CACHE_GENERATED) {
        *frame = (struct cached_frame){.calls = &nameless, .call_count = 1};
        return;
    }

    const struct profile_location *place = &cache->profile->locations[location];
    struct profile_frame all[PROFILE_MAX_FRAMES], *calls = all + key.first_call;
    size_t count = symbolize_resolve(cache->symbolizer, location, all) - key.first_call;
    bool is_whole_function = key.whole_function && calls->function != NULL;

    if (is_whole_function) {
        *calls = (struct profile_frame){.function = calls->function, .file = calls->file};
        count = 1;
    }
    *frame = (struct cached_frame){
        .module = place->module != PROFILE_NONE ? &cache->profile->modules[place->module] : NULL,
        .offset = place->offset,
        .address = place->address,
        .calls = arena_copy(&cache->arena, calls, count * sizeof *calls),
        .call_count = count,
        .is_whole_function = is_whole_function,
    };
}

static void format(struct frame_cache *cache, struct cached_frame *frame)
{
    rewind(cache->scratch);
    cache->format(cache->scratch, frame);
    if (fflush(cache->scratch) != 0 || ferror(cache->scratch))
        memory_exhausted();
    frame->text = arena_copy(&cache->arena, cache->scratch_text, cache->scratch_size);
    frame->text_size = cache->scratch_size;
}

static struct frame_key key_of(const struct profile *profile, uint32_t location)
{
    if (location == FRAME_CACHE_GENERATED)
        return (struct frame_key){.module = PROFILE_NONE};

    const struct profile_location *place = &profile->locations[location];

    return (struct frame_key){place->offset, place->module, .exact = place->exact};
}

/* uthash's own function goes byte by byte, and this one runs for every frame of every site. */
static unsigned hash_of(struct frame_key key)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);

    return (unsigned)((key.offset + key.module * golden_ratio) * golden_ratio >> 32);
}

const struct cached_frame *frame_cache_get(struct frame_cache *cache, uint32_t location)
{
    return frame_cache_get_part(cache, location, 0, false);
}

const struct cached_frame *frame_cache_get_part(struct frame_cache *cache, uint32_t location,
                                                uint32_t first_call, bool whole_function)
{
    struct frame_key key = key_of(cache->profile, location);
    unsigned hash = hash_of(key);
    struct frame_entry *entry;

    key.first_call = (uint16_t)first_call;
    key.whole_function = whole_function;
    cache->counts.requests++;
    HASH_FIND_BYHASHVALUE(hh, cache->entries, &key, sizeof key, hash, entry);
    if (entry != NULL) {
        cache->counts.hits++;
        return &entry->frame;
    }

    cache->counts.lookups++;
    entry = arena_allocate(&cache->arena, sizeof *entry);
    entry->key = key;
    resolve(cache, location, key, &entry->frame);
    format(cache, &entry->frame);
    cache->counts.bytes = cache->arena.bytes;
    if (!cache->bypass)
        HASH_ADD_BYHASHVALUE(hh, cache->entries, key, sizeof key, hash, entry);
    return &entry->frame;
}

struct frame_cache_counts frame_cache_counts(const struct frame_cache *cache)
{
    return cache->counts;
}
