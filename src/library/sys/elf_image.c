#include "sys/elf_image.h"

#include "sys/link_maps.h"
#include "sys/sys.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>

#pragma weak _r_debug /* as in sys/glibc_only.h, which the tests' builds go without */

enum { HIDDEN_VERSION = 0x8000 };

static uintptr_t auxiliary(unsigned long type)
{
    int saved = errno;
    uintptr_t value = getauxval(type);

    errno = saved;
    return value;
}

/* As struct dl_find_object, which older headers lack. */
struct found {
    uint64_t flags;
    uintptr_t start, end;
    const struct link_map *map;
    const uint8_t *unwind_index;
    uint64_t reserved[7];
};

__attribute__((weak)) int find_object(uintptr_t address,
                                      struct found *found) __asm__("_dl_find_object");

/* Some releases give the loader one range, with its gap. */
static bool find_exactly(uintptr_t address, struct found *found)
{
    const ElfW(Ehdr) *loader = (const ElfW(Ehdr) *)_r_debug.r_ldbase;

    if (find_object(address, found) != 0)
        return false;
    if (likely(found->start != (uintptr_t)loader))
        return true;

    struct link_maps_object object = {
        .map = found->map,
        .segments = (const ElfW(Phdr) *)((const char *)loader + loader->e_phoff),
        .segment_count = loader->e_phnum};

    return !link_maps_is_in_gap(&object, address);
}

bool elf_image_is_glibc(void)
{
    return &_r_debug != NULL;
}

const struct link_map *elf_image_own_map(void)
{
    if (find_object != NULL)
        return elf_image_map_at((uintptr_t)elf_image_own_map);
    if (elf_image_is_glibc())
        return link_maps_own();

    /* musl's handle for an object is its link_map. */
    const struct link_map *map = dlopen(NULL, RTLD_LAZY);

    while (map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map;
}

const struct link_map *elf_image_map_at(uintptr_t address)
{
    struct found found;
    struct link_maps_object object;

    if (find_object != NULL)
        return find_exactly(address, &found) ? found.map : NULL;
    return elf_image_is_glibc() && link_maps_find(address, &object) ? object.map : NULL;
}

void elf_image_before_free(const void *block)
{
    if (find_object == NULL)
        link_maps_await_searches(block);
}

/* Remembered, since the way there may lead through objects that another thread is unloading. */
const struct link_map *elf_image_first_map(void)
{
    static const struct link_map *_Atomic first;
    const struct link_map *map = load_relaxed(&first);

    if (map != NULL)
        return map;
    for (map = elf_image_own_map(); map != NULL && map->l_prev != NULL;)
        map = map->l_prev;
    store_relaxed(&first, map);
    return map;
}

const struct link_map *elf_image_vdso_map(void)
{
    return elf_image_map_at(auxiliary(AT_SYSINFO_EHDR));
}

bool elf_image_is_vdso(const struct elf_image *image)
{
    return image->start == auxiliary(AT_SYSINFO_EHDR);
}

const char *elf_image_base_name(const struct link_map *map)
{
    const char *slash = strrchr(map->l_name, '/');

    return slash == NULL ? map->l_name : slash + 1;
}

static void read_notes(struct elf_image *image, const ElfW(Phdr) * segment)
{
    const uint8_t *notes = (const uint8_t *)(image->map->l_addr + segment->p_vaddr);
    size_t alignment = segment->p_align == 8 ? 8 : 4;

    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_filesz;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
        size_t content = ROUND_UP(at + sizeof *note + note->n_namesz, alignment);

        if (content + note->n_descsz > segment->p_filesz)
            return;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
            memcmp(note + 1, "GNU", 4) == 0) {
            image->build_id = notes + content;
            image->build_id_size = note->n_descsz;
        }
        at = ROUND_UP(content + note->n_descsz, alignment);
    }
}

static void read_segments(struct elf_image *image, const ElfW(Phdr) * segments, size_t count)
{
    uintptr_t bias = image->map->l_addr;

    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (image->first_segment_end == 0) {
            image->start = sys_page_down(bias + segment->p_vaddr);
            image->first_segment_end = sys_page_up(bias + segment->p_vaddr + segment->p_filesz);
        }
        image->end = bias + segment->p_vaddr + segment->p_memsz;
    }
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        uintptr_t start = bias + segment->p_vaddr;

        if (segment->p_type == PT_GNU_EH_FRAME)
            image->unwind_index = (const uint8_t *)start;
        if (segment->p_type == PT_NOTE && start >= image->start &&
            start + segment->p_filesz <= image->end)
            read_notes(image, segment);
    }
}

static bool read_listed(uintptr_t address, struct elf_image *image)
{
    struct link_maps_object object;

    if (!elf_image_is_glibc() || !link_maps_find(address, &object))
        return false;
    *image = (struct elf_image){.map = object.map, .start = object.start, .end = object.end};
    read_segments(image, object.segments, object.segment_count);
    return true;
}

bool elf_image_at(uintptr_t address, struct elf_image *image)
{
    struct found found;

    if (find_object == NULL)
        return read_listed(address, image);
    if (!find_exactly(address, &found))
        return false;
    *image = (struct elf_image){.map = found.map,
                                .start = found.start,
                                .end = found.end,
                                .unwind_index = found.unwind_index};

    /* The kernel may leave gaps in the two objects that it maps, and then the range that was found
     * is one segment only. */
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)found.start;

    if (image->map->l_addr != 0 && image->map->l_addr == auxiliary(AT_BASE))
        header = (const ElfW(Ehdr) *)image->map->l_addr;
    if (image->map == elf_image_first_map())
        read_segments(image, (const ElfW(Phdr) *)auxiliary(AT_PHDR), auxiliary(AT_PHNUM));
    else if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
             header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= CPU_LEAST_PAGE)
        read_segments(image, (const ElfW(Phdr) *)((const char *)header + header->e_phoff),
                      header->e_phnum);
    return true;
}

static char *format_hex(char *text, uintptr_t value)
{
    for (int shift = (63 - __builtin_clzl(value | 1)) / 4 * 4; shift >= 0; shift -= 4)
        *text++ = "0123456789abcdef"[value >> shift & 15];
    *text = '\0';
    return text;
}

static bool read_mapped_path(const char *link, char *path, size_t size)
{
    static const char deleted[] = " (deleted)";

    if (!sys_read_link(link, path, size))
        return false;

    size_t length = strlen(path);

    if (length >= sizeof deleted && strcmp(path + length - strlen(deleted), deleted) == 0)
        path[length - strlen(deleted)] = '\0';
    return true;
}

/* The working directory may have changed since the load, so the kernel is asked first. */
static bool find_path(const struct elf_image *image, const char *name, char *path, size_t size)
{
    char link[64];
    char *end = format_hex(stpcpy(link, "/proc/self/map_files/"), image->start);

    format_hex(stpcpy(end, "-"), image->first_segment_end);
    if (image->map->l_name[0] == '\0' && auxiliary(AT_BASE) != 0 &&
        read_mapped_path("/proc/thread-self/exe", path, size))
        return true;
    return read_mapped_path(link, path, size) || sys_absolute_path(name, path, size);
}

void elf_image_path(const struct elf_image *image, char *path, size_t size)
{
    const char *name = image->map->l_name;
    bool known = name[0] == '/' || elf_image_is_vdso(image);

    if (name[0] == '\0' && auxiliary(AT_EXECFN) != 0)
        name = (const char *)auxiliary(AT_EXECFN);
    if (known || load_relaxed(&sys_confined) || !find_path(image, name, path, size))
        *(char *)mempcpy(path, name, strnlen(name, size - 1)) = '\0';
}

/* And not 0. Unlike sys_readable, this is allowed under seccomp, and valgrind does not warn of it.
 */
static bool is_readable(const void *word)
{
    return sys_call(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){0}) == -EAGAIN;
}

const ElfW(Phdr) * elf_image_library_segments(const struct link_map *map, size_t *count)
{
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)map->l_addr;
    bool is_header = is_readable(header) && header->e_ident[EI_MAG0] == ELFMAG0 &&
                     header->e_ident[EI_MAG1] == ELFMAG1 && header->e_phoff <= CPU_LEAST_PAGE &&
                     header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= CPU_LEAST_PAGE;

    *count = is_header ? header->e_phnum : 0;
    return is_header ? (const ElfW(Phdr) *)(map->l_addr + header->e_phoff) : NULL;
}

const ElfW(Phdr) * elf_image_segments(const struct link_map *map, size_t *count)
{
    if (map != elf_image_first_map())
        return elf_image_library_segments(map, count);
    *count = auxiliary(AT_PHNUM);
    return (const ElfW(Phdr) *)auxiliary(AT_PHDR);
}

const ElfW(Dyn) * elf_image_dynamic(const struct link_map *map, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry != NULL && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry;
    }
    return NULL;
}

/* The loader relocates the entries in place, except where the section is read-only. */
const void *elf_image_table(const struct link_map *map, const ElfW(Dyn) * entry)
{
    if (entry == NULL)
        return NULL;
    return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0));
}

bool elf_image_is_named(const char *name, const char *wanted)
{
    for (; *name == *wanted; name++, wanted++) {
        if (*name == '\0')
            return true;
    }
    return false;
}

bool elf_image_symbols(const struct link_map *map, struct elf_image_symbols *symbols)
{
    *symbols = (struct elf_image_symbols){0};
    for (const ElfW(Dyn) *entry = map->l_ld; entry != NULL && entry->d_tag != DT_NULL; entry++) {
        const void *table = elf_image_table(map, entry);

        if (entry->d_tag == DT_SYMTAB)
            symbols->symbols = table;
        else if (entry->d_tag == DT_STRTAB)
            symbols->names = table;
        else if (entry->d_tag == DT_VERSYM)
            symbols->versions = table;
        else if (entry->d_tag == DT_GNU_HASH)
            symbols->gnu_hash = table;
        else if (entry->d_tag == DT_HASH)
            symbols->old_hash = table;
    }
    return symbols->symbols != NULL && symbols->names != NULL &&
           (symbols->gnu_hash != NULL || symbols->old_hash != NULL);
}

/* DT_GNU_HASH: the numbers of buckets, of unhashed symbols and of filter words, and a shift; the
 * filter; the buckets; then a word for each hashed symbol, which is odd at the end of a chain. */
static const uint32_t *gnu_buckets(const uint32_t *table)
{
    return table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
}

static bool gnu_chain_ends(const uint32_t *table, size_t index)
{
    return gnu_buckets(table)[table[0] + index - table[1]] & 1;
}

size_t elf_image_symbol_count(const struct elf_image_symbols *symbols)
{
    const uint32_t *table = symbols->gnu_hash;
    size_t last = 0;

    if (table == NULL)
        return symbols->old_hash[1];
    for (size_t i = 0; i < table[0]; i++) {
        if (gnu_buckets(table)[i] > last)
            last = gnu_buckets(table)[i];
    }
    if (last == 0)
        return 0;
    while (!gnu_chain_ends(table, last))
        last++;
    return last + 1;
}

static bool defines(const struct elf_image_symbols *symbols, size_t index, const char *name)
{
    const ElfW(Sym) *symbol = &symbols->symbols[index];

    return symbol->st_shndx != SHN_UNDEF &&
           elf_image_is_named(symbols->names + symbol->st_name, name) &&
           (symbols->versions == NULL || !(symbols->versions[index] & HIDDEN_VERSION));
}

static const ElfW(Sym) * find_symbol(const struct elf_image_symbols *symbols, const char *name)
{
    const uint32_t *table = symbols->gnu_hash;
    uint32_t hash = 5381;

    if (table == NULL) {
        for (size_t i = 0; i < symbols->old_hash[1]; i++) {
            if (defines(symbols, i, name))
                return &symbols->symbols[i];
        }
        return NULL;
    }
    for (const char *letter = name; *letter != '\0'; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    for (size_t i = table[0] == 0 ? 0 : gnu_buckets(table)[hash % table[0]]; i != 0; i++) {
        if (defines(symbols, i, name))
            return &symbols->symbols[i];
        if (gnu_chain_ends(table, i))
            break;
    }
    return NULL;
}

const ElfW(Sym) * elf_image_symbol(const struct link_map *map, const char *name)
{
    struct elf_image_symbols symbols;

    return map != NULL && elf_image_symbols(map, &symbols) ? find_symbol(&symbols, name) : NULL;
}

void *elf_image_function(const struct link_map *map, const char *name)
{
    const ElfW(Sym) *symbol = elf_image_symbol(map, name);

    if (symbol == NULL)
        return NULL;

    uintptr_t address = map->l_addr + symbol->st_value;

    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return ((void *(*)(uintptr_t))address)(0); /* may take the processor's features */
    return (void *)address;
}

const struct link_map *elf_image_definer(const struct link_map *map, const char *name)
{
    while (map != NULL && elf_image_symbol(map, name) == NULL)
        map = map->l_next;
    return map;
}
