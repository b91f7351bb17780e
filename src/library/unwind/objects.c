#include "unwind/objects.h"

#include "format/runtime.h"
#include "sys/pages.h"
#include "sys/sys.h"
#include "sys/table.h"

#include <string.h>

enum { FILTER_WORDS = 256 };

struct object *objects[LEDGER_MAX_MODULES];
_Atomic bool objects_loaded[LEDGER_MAX_MODULES];

static struct {
    _Atomic uint32_t last_id;
    struct table by_map;
    struct table by_fingerprint;
    /* A bit for the hash of each link_map that was ever numbered, so most frees need no search. */
    _Atomic uint64_t map_filter[FILTER_WORDS];
} registry;

static size_t filter_bit(const void *map)
{
    return (hash_spread((uintptr_t)map) >> 32) % ((size_t)FILTER_WORDS * 64);
}

/* Whether each id is loaded is the truth; the tables only save searching. Two threads that meet an
 * object at once may each number it, and the reader merges the two. */
static bool is_loaded_as(uint64_t id, const void *map)
{
    return id != 0 && load_acquire(&objects_loaded[id]) && objects[id]->image.map == map;
}

static NOINLINE void identify_file(struct object *object)
{
    const char *name = object->image.map->l_name;
    struct stat status;

    if (load_relaxed(&sys_confined) ||
        !sys_stat(AT_FDCWD, name[0] == '\0' ? "/proc/thread-self/exe" : name, &status, 0))
        return;
    object->file_size = (uint64_t)status.st_size;
    object->file_mtime_ns =
        (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
}

/* Zero if nothing tells this file from another of the same name. */
static uint64_t fingerprint(const struct object *object)
{
    const struct elf_image *image = &object->image;
    uint64_t hash = hash_mix(hash_mix(image->start, 1), image->end);

    if (image->build_id_size == 0 && object->file_size == 0)
        return 0;
    hash = hash_mix(hash_mix(hash, object->file_size), object->file_mtime_ns);
    hash = hash_bytes(hash, image->build_id, image->build_id_size);
    return hash_bytes(hash, image->map->l_name, strlen(image->map->l_name)) | 1;
}

static object_id add(const struct object *description)
{
    uint32_t id = load_relaxed(&registry.last_id);
    /* Memory first: each allocation comes here again while there is none, and ids are few. */
    struct object *object =
        id + 1 < LEDGER_MAX_MODULES ? pages_take(&pages_tables, sizeof *object) : NULL;

    do {
        if (object == NULL || id + 1 >= LEDGER_MAX_MODULES)
            return 0;
    } while (!atomic_compare_exchange_weak(&registry.last_id, &id, id + 1));
    memcpy(object, description, sizeof *object);
    objects[id + 1] = object;
    return (object_id)(id + 1);
}

static NOINLINE enum objects_result load(uintptr_t address, object_id *id)
{
    struct object object = {0};

    if (!elf_image_at(address, &object.image))
        return OBJECTS_NONE;
    if (object.image.build_id_size == 0 || object.image.build_id_size > LEDGER_MAX_BUILD_ID) {
        object.image.build_id_size = 0;
        identify_file(&object);
    }
    object.is_runtime = runtime_is_any(elf_image_base_name(object.image.map));
    object.is_tracker = object.image.map->l_prev != NULL &&
                        object.image.map == elf_image_map_at((uintptr_t)objects_find);

    uint64_t key = fingerprint(&object);

    *id = key == 0 ? 0 : (object_id)table_get(&registry.by_fingerprint, key);
    if (*id != 0)
        objects[*id]->image.map = object.image.map;
    else if ((*id = add(&object)) == 0)
        return OBJECTS_NO_ROOM;
    else if (key != 0)
        table_put(&registry.by_fingerprint, key, *id);

    size_t bit = filter_bit(object.image.map);

    atomic_fetch_or(&registry.map_filter[bit / 64], UINT64_C(1) << bit % 64);
    store_release(&objects_loaded[*id], true);
    table_put(&registry.by_map, (uintptr_t)object.image.map, *id);
    return OBJECTS_FOUND;
}

enum objects_result objects_find(uintptr_t address, object_id *id)
{
    const struct link_map *map = elf_image_map_at(address);

    if (map == NULL)
        return OBJECTS_NONE;
    *id = (object_id)table_get(&registry.by_map, (uintptr_t)map);
    return is_loaded_as(*id, map) ? OBJECTS_FOUND : load(address, id);
}

bool objects_note_free(const void *block)
{
    uint32_t last = load_relaxed(&registry.last_id);
    size_t bit = filter_bit(block);
    bool unloaded = false;

    if (!(load_relaxed(&registry.map_filter[bit / 64]) >> bit % 64 & 1))
        return false;
    /* A search, since the table may have lost an entry, and a missed unload gives wrong names. */
    for (uint32_t id = 1; id <= last; id++) {
        if (is_loaded_as(id, block)) {
            store_release(&objects_loaded[id], false);
            store_relaxed(&objects[id]->is_noticed, false);
            unloaded = true;
        }
    }
    return unloaded;
}

void objects_reset(void)
{
    for (uint32_t id = 1; id <= registry.last_id; id++)
        store_relaxed(&objects_loaded[id], false);
    memset(&registry, 0, sizeof registry);
}
