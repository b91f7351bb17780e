#include "symbols/go_file.h"

#include <libiberty/libiberty.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static struct go_bytes read_bytes(const void *context, uint64_t address)
{
    const struct elf_file *file = context;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)) != NULL;) {
        if (gelf_getshdr(section, &header) == NULL || header.sh_type != SHT_PROGBITS ||
            !(header.sh_flags & SHF_ALLOC) || address - header.sh_addr >= header.sh_size)
            continue;

        const Elf_Data *data = elf_getdata(section, NULL);
        uint64_t offset = address - header.sh_addr;

        if (data != NULL && data->d_buf != NULL && offset < data->d_size)
            return (struct go_bytes){(const uint8_t *)data->d_buf + offset, data->d_size - offset};
    }
    return (struct go_bytes){0};
}

/* Some linkers leave a pointer zero until the loader sets it. On any processor, a relocation of
 * data that names no symbol adds the module's base. */
static void relocate(const struct elf_file *file, uint64_t address, uint8_t *bytes, size_t size)
{
    GElf_Shdr header;
    GElf_Rela entry;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)) != NULL;) {
        if (gelf_getshdr(section, &header) == NULL || header.sh_type != SHT_RELA)
            continue;

        Elf_Data *entries = elf_getdata(section, NULL);

        for (int i = 0; i < INT_MAX && gelf_getrela(entries, i, &entry) != NULL; i++) {
            uint64_t offset = entry.r_offset - address;

            if (GELF_R_SYM(entry.r_info) == STN_UNDEF && GELF_R_TYPE(entry.r_info) != 0 &&
                offset < size && size - offset >= sizeof entry.r_addend)
                memcpy(bytes + offset, &entry.r_addend, sizeof entry.r_addend);
        }
    }
}

void go_file_read_table(const struct elf_file *file, struct go_table *table)
{
    Elf_Scn *own = elf_file_section_named(file, ".go.module"); /* since Go 1.26 */
    Elf_Scn *section = own != NULL ? own : elf_file_section_named(file, ".noptrdata");
    const Elf_Data *data = elf_getdata(section, NULL);
    GElf_Shdr header;

    if (data == NULL || data->d_buf == NULL || gelf_getshdr(section, &header) == NULL)
        return;

    uint8_t *copy = xmemdup(data->d_buf, data->d_size, data->d_size);

    relocate(file, header.sh_addr, copy, data->d_size);
    go_table_find(table, (struct go_bytes){copy, data->d_size}, read_bytes, file);
    free(copy);
}
