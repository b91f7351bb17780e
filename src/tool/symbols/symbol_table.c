#include "symbols/symbol_table.h"

#include "symbols/demangle.h"

#include <libiberty/libiberty.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { VERSION_HIDDEN = 0x8000, MAX_RANKED = 0xff };

/* Of aliases, people know the one that is exported, then has the fewest leading underscores
 * (strdup, not __strdup), then is current (free, not cfree), then is shortest (not fopen64). */
static uint32_t rank_of(const char *name, bool exported, bool obsolete)
{
    size_t length = strcspn(name, "@");
    size_t underscores = strspn(name, "_");

    if (name[length] == '@' && name[length + 1] != '@')
        obsolete = true;
    return (uint32_t)exported << 17 | (uint32_t)(MAX_RANKED - MIN(underscores, MAX_RANKED)) << 9 |
           (uint32_t)!obsolete << 8 | (uint32_t)(MAX_RANKED - MIN(length, MAX_RANKED));
}

bool symbol_table_add_section(struct symbol_table *table, const struct elf_file *file,
                              uint32_t type)
{
    Elf_Scn *section = elf_file_section_of_type(file, type);
    Elf_Data *data = elf_getdata(section, NULL);
    Elf_Data *versions = NULL;
    size_t count_before = table->functions.count;
    GElf_Shdr header;
    GElf_Sym symbol;

    if (data == NULL || gelf_getshdr(section, &header) == NULL)
        return false;
    if (type == SHT_DYNSYM)
        versions = elf_getdata(elf_file_section_of_type(file, SHT_GNU_versym), NULL);
    for (int i = 0; i < INT_MAX && gelf_getsym(data, i, &symbol) != NULL; i++) {
        /* Not STT_GNU_IFUNC: that covers the resolver, which is not the function it is named for.
         */
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;

        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        bool exported = GELF_ST_BIND(symbol.st_info) != STB_LOCAL;
        GElf_Versym version = 0;

        if (name == NULL || name[0] == '\0')
            continue;
        gelf_getversym(versions, i, &version);
        ranges_add(&table->functions, symbol.st_value, symbol.st_value + symbol.st_size,
                   rank_of(name, exported, (version & VERSION_HIDDEN) != 0), name);
    }
    return table->functions.count > count_before;
}

void symbol_table_add_export(struct symbol_table *table, const struct profile_export *export)
{
    if (export->name[0] != '\0')
        ranges_add(&table->functions, export->offset, export->offset + export->size,
                   rank_of(export->name, true, false), export->name);
}

void symbol_table_sort(struct symbol_table *table)
{
    ranges_sort(&table->functions);
    table->demangled = XCNEWVEC(char *, table->functions.count);
}

const char *symbol_table_find(struct symbol_table *table, uint64_t address, uint64_t *start)
{
    const struct range *function = ranges_find(&table->functions, address);

    if (function == NULL)
        return NULL;

    char **name = &table->demangled[function - table->functions.items];

    if (*name == NULL)
        *name = demangle_symbol(function->value);
    *start = demangle_is_cold_part(function->value) ? 0 : function->start;
    return *name;
}

void symbol_table_free(struct symbol_table *table)
{
    for (size_t i = 0; i < table->functions.count; i++)
        free(table->demangled[i]);
    free(table->demangled);
    ranges_free(&table->functions);
}
