#include "track/modules.h"

#include "sys/hash.h"
#include "sys/pages.h"
#include "track/ledger_writer.h"
#include "track/origins.h"
#include "unwind/fde.h"

#include <string.h>

/* Set in an entry of the index once its name is in the ledger. */
#define RECORDED (UINT32_C(1) << 31)

/* Hangs from an object once its record is published. The index is a hash table from the address of
 * an exported function to its number in .dynsym; a search for each frame would take seconds in a
 * library such as LLVM. */
struct module {
    const char *path;
    size_t mask;
    _Atomic uint32_t *index;
};

static bool is_function(const ElfW(Sym) * symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
           symbol->st_size != 0;
}

/* The entry for the function at `offset`, or the empty one where it belongs. */
static _Atomic uint32_t *index_entry(const struct module *module,
                                     const struct elf_image_symbols *symbols, uint64_t offset)
{
    for (size_t i = hash_spread(offset) >> 32;; i++) {
        _Atomic uint32_t *entry = &module->index[i & module->mask];
        uint32_t number = load_relaxed(entry) & ~RECORDED;

        if (number == 0 || symbols->symbols[number].st_value == offset)
            return entry;
    }
}

static size_t underscores(const struct elf_image_symbols *symbols, size_t number)
{
    return strspn(symbols->names + symbols->symbols[number].st_name, "_");
}

static void build_index(struct module *module, const struct link_map *map)
{
    struct elf_image_symbols symbols;
    size_t count = elf_image_symbols(map, &symbols) ? elf_image_symbol_count(&symbols) : 0;
    size_t size = 16;

    while (size < count + count / 2)
        size *= 2;
    module->mask = size - 1;
    module->index = pages_take(&pages_tables, size * sizeof *module->index);
    if (module->index == NULL) {
        ledger_writer_count(LEDGER_DROPPED_NAMES, 1);
        return;
    }
    pages_populate((void *)module->index, size * sizeof *module->index);
    for (uint32_t number = 1; number < count; number++) {
        if (!is_function(&symbols.symbols[number]))
            continue;

        _Atomic uint32_t *entry = index_entry(module, &symbols, symbols.symbols[number].st_value);
        uint32_t alias = load_relaxed(entry);

        if (alias == 0 || underscores(&symbols, number) < underscores(&symbols, alias))
            store_relaxed(entry, number);
    }
}

static NOINLINE bool record_module(object_id id, char path[LEDGER_MAX_TEXT])
{
    struct object *object = objects[id];
    const struct elf_image *image = &object->image;

    elf_image_path(image, path, LEDGER_MAX_TEXT);

    /* In this order: a full ledger brings every allocation here, and must cost no memory. */
    struct ledger_module *record =
        ledger_writer_append(offsetof(struct ledger_module, path) + strlen(path) + 1);
    struct module *module = record == NULL ? NULL : pages_take(&pages_tables, sizeof *module);
    void *none = NULL;

    if (module == NULL)
        return false;
    record->id = id;
    record->flags = (image->map == elf_image_first_map() ? LEDGER_MODULE_EXECUTABLE : 0U) |
                    (elf_image_is_vdso(image) ? LEDGER_MODULE_VDSO : 0U);
    record->start = image->start;
    record->end = image->end;
    record->bias = image->map->l_addr;
    record->file_size = object->file_size;
    record->file_mtime_ns = object->file_mtime_ns;
    record->build_id_size = (uint32_t)image->build_id_size;
    if (image->build_id_size != 0)
        memcpy(record->build_id, image->build_id, image->build_id_size);
    stpcpy(record->path, path);
    module->path = record->path;
    /* A thread that loses this race has written the same record, and readers take either. */
    ledger_writer_publish(&record->record, LEDGER_MODULE);
    origins_record(record);
    build_index(module, image->map);
    atomic_compare_exchange_strong(&object->module, &none, module);
    return true;
}

static NOINLINE void record_name(object_id id, uintptr_t address)
{
    const struct elf_image *image = &objects[id]->image;
    const struct module *module = load_acquire(&objects[id]->module);
    struct elf_image_symbols symbols;
    struct fde fde;

    if (module == NULL || module->index == NULL || !elf_image_symbols(image->map, &symbols) ||
        !fde_find(image, address, &fde))
        return;

    _Atomic uint32_t *entry = index_entry(module, &symbols, fde.start - image->map->l_addr);
    uint32_t number = load_relaxed(entry);

    if (number == 0 || (number & RECORDED) || (atomic_fetch_or(entry, RECORDED) & RECORDED))
        return;

    const ElfW(Sym) *symbol = &symbols.symbols[number];
    const char *name = symbols.names + symbol->st_name;
    size_t length = strnlen(name, LEDGER_MAX_TEXT);
    struct ledger_symbol *record =
        length == LEDGER_MAX_TEXT ? NULL : ledger_writer_append(sizeof *record + length + 1);

    if (record == NULL) {
        ledger_writer_count(LEDGER_DROPPED_NAMES, 1);
        return;
    }
    record->module = id;
    record->offset = symbol->st_value;
    record->size = (uint32_t)symbol->st_size;
    memcpy(record->name, name, length);
    ledger_writer_publish(&record->record, LEDGER_SYMBOL);
}

const char *modules_name(object_id id)
{
    const struct module *module = load_acquire(&objects[id]->module);
    const char *slash = strrchr(module->path, '/');

    return slash == NULL ? module->path : slash + 1;
}

bool modules_record(object_id id, uintptr_t address, char path[LEDGER_MAX_TEXT])
{
    if (load_acquire(&objects[id]->module) == NULL && !record_module(id, path))
        return false;
    record_name(id, address);
    return true;
}
