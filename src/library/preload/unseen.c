#include "preload/unseen.h"

#include "format/runtime.h"
#include "preload/entry.h"
#include "preload/interfaces.h"
#include "preload/jemalloc.h"
#include "preload/next.h"
#include "preload/redirect.h"
#include "preload/symtab.h"
#include "startup/config.h"
#include "sys/namespaces.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

/* mimalloc takes its memory in segments or arenas of at least this. */
enum { SMALLEST_RESERVATION = 32 << 20 };

static _Atomic uint32_t found;

static bool is_open(void)
{
    return load_acquire(&entry_process.phase) == ENTRY_OPEN;
}

static void note(uint32_t flags)
{
    flags |= atomic_fetch_or(&found, flags);
    if (flags != 0 && is_open())
        atomic_fetch_or(&ledger_writer_header->flags, flags);
}

void unseen_check_namespaces(void)
{
    note(namespaces_have_grown() ? LEDGER_BLIND_NAMESPACE : 0U);
}

static bool holds_any(const char *name, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strstr(name, words[i]) != NULL)
            return true;
    }
    return false;
}

/* Going by its name: this is for the functions that later versions add. */
static bool is_unwrapped(const struct link_map *library, const char *name)
{
    static const char *const telling[] = {"alloc", "dup", "mi_free", "mi_new", "destroy"};
    static const char *const harmless[] = {"_size", "_stats", "nallocx"};

    return elf_image_symbol(library, name) != NULL &&
           redirect_original(library, name) == elf_image_function(library, name) &&
           holds_any(name, telling, LENGTH(telling)) &&
           !holds_any(name, harmless, LENGTH(harmless));
}

static size_t last_relocated(const struct link_map *map, ElfW(Sxword) table, ElfW(Sxword) size)
{
    const ElfW(Rela) *entries = elf_image_table(map, elf_image_dynamic(map, table));
    const ElfW(Dyn) *bytes = elf_image_dynamic(map, size);
    size_t last = 0;

    for (size_t i = 0; entries != NULL && bytes != NULL && i < bytes->d_un.d_val / sizeof *entries;
         i++)
        last = MAX(last, ELF64_R_SYM(entries[i].r_info));
    return last;
}

/* Where nothing is hashed, as in many an executable, only the relocations tell. */
static size_t count_symbols(const struct link_map *map, const struct elf_image_symbols *symbols)
{
    size_t count = elf_image_symbol_count(symbols);

    if (count != 0)
        return count;

    size_t last_data = last_relocated(map, DT_RELA, DT_RELASZ);
    size_t last_call = last_relocated(map, DT_JMPREL, DT_PLTRELSZ);

    return MAX(last_data, last_call) + 1;
}

static bool imports_unwrapped(const struct link_map *map, enum interface_family family,
                              const char *prefix)
{
    const struct link_map *library = interfaces_libraries[family];
    struct elf_image_symbols symbols;

    if (library == NULL || !elf_image_symbols(map, &symbols))
        return false;
    for (size_t i = 1, count = count_symbols(map, &symbols); i < count; i++) {
        const char *name = symbols.names + symbols.symbols[i].st_name;

        if (symbols.symbols[i].st_shndx == SHN_UNDEF && runtime_starts_with(name, prefix) &&
            is_unwrapped(library, name))
            return true;
    }
    return false;
}

static bool imports(const struct elf_image_symbols *symbols, size_t count, const char *name)
{
    for (size_t i = 1; i < count; i++) {
        if (symbols->symbols[i].st_shndx == SHN_UNDEF &&
            elf_image_is_named(symbols->names + symbols->symbols[i].st_name, name))
            return true;
    }
    return false;
}

/* jemalloc and gperftools' tcmalloc import all three, and hardly anything else does. Both only call
 * madvise, so it is among the few symbols that are not hashed, and most objects cost no more. */
static bool imports_like_allocator(const struct link_map *map)
{
    struct elf_image_symbols symbols;

    if (!elf_image_symbols(map, &symbols))
        return false;

    size_t unhashed = symbols.gnu_hash != NULL ? symbols.gnu_hash[1] : 0;

    if (!imports(&symbols, unhashed > 1 ? unhashed : count_symbols(map, &symbols), "madvise"))
        return false;

    size_t count = count_symbols(map, &symbols);

    return (imports(&symbols, count, "sbrk") || imports(&symbols, count, "__sbrk")) &&
           imports(&symbols, count, "pthread_key_create");
}

/* Stripped or hidden, an allocator is still known by its messages. This reads all the object's
 * constants, so call it only on a suspicion. */
static bool holds_text(const struct link_map *map, const char *text)
{
    size_t count;
    const ElfW(Phdr) *segment = elf_image_segments(map, &count);

    for (; count > 0; count--, segment++) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((const void *)(map->l_addr + segment->p_vaddr), segment->p_filesz, text,
                   strlen(text)) != NULL)
            return true;
    }
    return false;
}

/* One that serves malloc is counted there, or else flagged as LEDGER_BLIND_MALLOC. */
static bool hides_allocator(const struct link_map *map)
{
    return imports_like_allocator(map) && entry_open() && !jemalloc_is_in(map) &&
           map != next.allocator && map != next.first_malloc &&
           (holds_text(map, "<jemalloc>: ") || holds_text(map, "tcmalloc: "));
}

void unseen_check_object(const struct link_map *map)
{
    if (map == NULL || redirect_covers(map))
        return;
    if (elf_image_symbol(map, "mi_malloc") != NULL || elf_image_symbol(map, "tc_malloc") != NULL ||
        (elf_image_symbol(map, "mallocx") != NULL && is_open() && !jemalloc_is_present()) ||
        hides_allocator(map))
        note(LEDGER_BLIND_ALLOCATOR);
    if (!redirect_imports(map) || imports_unwrapped(map, INTERFACE_MIMALLOC, "mi_") ||
        imports_unwrapped(map, INTERFACE_TCMALLOC, "tc_"))
        note(LEDGER_BLIND_INTERFACE);
}

void unseen_check_mapping(uintptr_t address, size_t size, int protection, int flags)
{
    static const struct link_map *_Atomic searched[16];
    const int lazy = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

    if (size < SMALLEST_RESERVATION || (flags & lazy) != lazy || !(protection & PROT_WRITE))
        return;

    const struct link_map *map = elf_image_map_at(address);
    size_t slot = (hash_spread((uintptr_t)map) >> 32) % LENGTH(searched);

    if (map != NULL && atomic_exchange(&searched[slot], map) != map &&
        holds_text(map, "mimalloc: "))
        note(LEDGER_BLIND_ALLOCATOR);
}

static void visit_function(const char *name, uintptr_t address, size_t size)
{
    (void)address;
    (void)size;
    if (strcmp(name, "mi_malloc") == 0 || strcmp(name, "mi_malloc_aligned") == 0 ||
        strcmp(name, "_mi_malloc_generic") == 0 || strcmp(name, "tc_malloc") == 0)
        note(LEDGER_BLIND_ALLOCATOR);
}

void unseen_start(void)
{
    /* CPython carries a mimalloc that it uses only on request, and then its mappings tell. */
    if (elf_image_symbol(elf_image_first_map(), "Py_Initialize") == NULL)
        symtab_scan(config.executable, (const char *const[]){"mi_malloc", "tc_malloc", NULL},
                    visit_function);
    note(redirect_is_incomplete() ? LEDGER_BLIND_INTERFACE : 0U);
    unseen_check_namespaces();
}

void unseen_check_all(void)
{
    namespaces_note_one(elf_image_first_map());
    for (const struct link_map *map = elf_image_first_map(); map != NULL; map = map->l_next)
        unseen_check_object(map);
    unseen_start();
}
