#include "inspect/rss/bss.h"

#include "base/memory.h"
#include "symbols/elf_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_BEFORE_CODE = 8 /* mappings of a module, and the gaps between them */ };

/* Linkers put the program headers right after the ELF header. */
struct first_page {
    Elf64_Ehdr header;
    Elf64_Phdr segments[(SPANS_PAGE - sizeof(Elf64_Ehdr)) / sizeof(Elf64_Phdr)];
};

/* After a fork the page is not mapped, and reading it there would add to what we measure. */
static bool read_first_page(const struct remote *remote, const struct maps_entry *entry,
                            struct first_page *page)
{
    struct elf_file file;

    if (remote_read_if_touched(remote, entry->start, page, sizeof *page))
        return true;

    char *path = memory_format("/proc/self/fd/%d/root%s", remote->folder, entry->name);
    bool is_open = !entry->deleted && elf_file_open(&file, path) == 0;
    bool is_read = is_open && pread(file.descriptor, page, sizeof *page, 0) > 0;

    if (is_open)
        elf_file_close(&file);
    free(path);
    return is_read;
}

static bool has_segments(const struct first_page *page)
{
    return memcmp(page->header.e_ident, ELFMAG, SELFMAG) == 0 &&
           page->header.e_ident[EI_CLASS] == ELFCLASS64 &&
           page->header.e_phoff == sizeof page->header &&
           page->header.e_phnum <= sizeof page->segments / sizeof *page->segments;
}

/* Spares a look into files that are mapped as data, devices among them. */
static bool is_followed_by_code(const struct maps *maps, const struct maps_entry *entry)
{
    const struct maps_entry *end = maps->entries + maps->count;

    for (const struct maps_entry *next = entry; next < end && next < entry + MAX_BEFORE_CODE;
         next++) {
        if (next->executable && next->inode == entry->inode)
            return true;
    }
    return false;
}

void bss_find(struct spans *bss, const struct remote *remote, const struct maps *maps,
              const struct maps_entry *entry)
{
    struct first_page page = {0};
    const Elf64_Phdr *first = NULL;

    if (entry->offset != 0 || entry->shared || entry->name[0] != '/' ||
        !is_followed_by_code(maps, entry) || !read_first_page(remote, entry, &page) ||
        !has_segments(&page))
        return;
    for (const Elf64_Phdr *segment = page.segments; segment < page.segments + page.header.e_phnum;
         segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (first == NULL)
            first = segment;

        uint64_t start = entry->start - spans_page_down(first->p_vaddr) + segment->p_vaddr;
        uint64_t file_end = spans_page_up(start + segment->p_filesz);
        const struct maps_entry *data = maps_find(maps, file_end - 1);

        if (data != NULL && data->inode == entry->inode && data->end == file_end)
            spans_add(bss, file_end, spans_page_up(start + segment->p_memsz));
    }
}
