#include "preload/symtab.h"

#include "sys/elf_image.h"
#include "sys/sys.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* Linkers put the table among the last few sections, after those for debugging. */
enum { LAST_SECTIONS = 64 };

struct mapped {
    char *pages;
    size_t size;
    const char *content;
};

static bool read_sections(int fd, const ElfW(Ehdr) * header, size_t first, size_t count,
                          ElfW(Shdr) * sections)
{
    return first + count <= header->e_shnum &&
           sys_call(SYS_pread64, fd, sections, count * sizeof *sections,
                    header->e_shoff + first * sizeof *sections) == (long)(count * sizeof *sections);
}

/* The kernel lets nobody shorten a running executable, so the size that is checked here holds. */
static struct mapped map_section(int fd, const ElfW(Shdr) * section)
{
    struct stat status;
    size_t lead = section->sh_offset % sys_page();

    if (!sys_stat(fd, "", &status, 0) || section->sh_size == 0 ||
        section->sh_offset > (size_t)status.st_size ||
        section->sh_size > (size_t)status.st_size - section->sh_offset)
        return (struct mapped){0};

    long pages = sys_call(SYS_mmap, NULL, lead + section->sh_size, PROT_READ, MAP_PRIVATE, fd,
                          section->sh_offset - lead);

    if (pages < 0)
        return (struct mapped){0};
    return (struct mapped){(char *)pages, lead + section->sh_size, (char *)pages + lead};
}

static void unmap(struct mapped mapped)
{
    if (mapped.pages != NULL)
        sys_call(SYS_munmap, mapped.pages, mapped.size);
}

static bool holds_any(const char *text, size_t size, const char *const *needles)
{
    while (*needles != NULL && memmem(text, size, *needles, strlen(*needles)) == NULL)
        needles++;
    return *needles != NULL;
}

static void scan(int fd, uintptr_t bias, const ElfW(Shdr) * table, const ElfW(Shdr) * strings,
                 const char *const *needles, symtab_visitor *visit)
{
    struct mapped names = map_section(fd, strings);
    const char *text = names.content;
    bool wanted = text != NULL && text[strings->sh_size - 1] == '\0' &&
                  holds_any(text, strings->sh_size, needles);
    struct mapped symbols = wanted ? map_section(fd, table) : (struct mapped){0};
    ElfW(Sym) symbol;

    for (size_t i = 0; symbols.content != NULL && i < table->sh_size / sizeof symbol; i++) {
        /* Nothing makes the file align its table. */
        memcpy(&symbol, symbols.content + i * sizeof symbol, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
            symbol.st_name < strings->sh_size)
            visit(text + symbol.st_name, bias + symbol.st_value, symbol.st_size);
    }
    unmap(symbols);
    unmap(names);
}

void symtab_scan_file(int fd, uintptr_t bias, uintptr_t entry, const char *const *needles,
                      symtab_visitor *visit)
{
    static ElfW(Shdr) last[LAST_SECTIONS];
    ElfW(Ehdr) header = {0};
    ElfW(Shdr) strings = {0};

    if (sys_call(SYS_pread64, fd, &header, sizeof header, 0) != sizeof header ||
        header.e_entry + bias != entry)
        return;

    size_t count = header.e_shnum < LAST_SECTIONS ? header.e_shnum : LAST_SECTIONS;

    if (!read_sections(fd, &header, header.e_shnum - count, count, last))
        return;
    for (const ElfW(Shdr) *table = last; table < last + count; table++) {
        if (table->sh_type == SHT_SYMTAB &&
            read_sections(fd, &header, table->sh_link, 1, &strings)) {
            scan(fd, bias, table, &strings, needles, visit);
            return;
        }
    }
}

void symtab_scan(const char *executable, const char *const *needles, symtab_visitor *visit)
{
    if (load_relaxed(&sys_confined))
        return;

    /* Functions found here get called, so the file must be the one that runs. */
    int fd =
        sys_open(AT_FDCWD, getauxval(AT_BASE) != 0 ? "/proc/self/exe" : executable, O_RDONLY, 0);

    if (fd < 0)
        return;
    symtab_scan_file(fd, elf_image_first_map()->l_addr, getauxval(AT_ENTRY), needles, visit);
    sys_close(fd);
}
