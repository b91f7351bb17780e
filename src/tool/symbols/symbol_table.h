/* A module's function symbols, by address. Start from a zeroed struct, add, sort, then find. */
#ifndef NMT_SYMBOLS_SYMBOL_TABLE_H
#define NMT_SYMBOLS_SYMBOL_TABLE_H

#include "base/ranges.h"
#include "symbols/elf_file.h"
#include "symbols/symbols.h"

struct symbol_table {
    struct ranges functions; /* the values are the symbols' own names */
    char **demangled;        /* for each of the functions, once asked for */
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. False if that gives no function. The file, like an export's
 * name, must outlive the table. */
bool symbol_table_add_section(struct symbol_table *table, const struct elf_file *file,
                              uint32_t type);
void symbol_table_add_export(struct symbol_table *table, const struct profile_export *export);
void symbol_table_sort(struct symbol_table *table);

/* The function whose size covers the address, under the most public of its names; NULL if none
 * does. `start` is 0 in a cold part, which lies apart from the function's start. */
const char *symbol_table_find(struct symbol_table *table, uint64_t address, uint64_t *start);
void symbol_table_free(struct symbol_table *table);

#endif
