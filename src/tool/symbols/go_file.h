/* Finds Go's table in a module's file. */
#ifndef NMT_SYMBOLS_GO_FILE_H
#define NMT_SYMBOLS_GO_FILE_H

#include "symbols/elf_file.h"
#include "symbols/go_table.h"

/* Leaves a zeroed table so if there is none. The file must outlive it, but may then be detached. */
void go_file_read_table(const struct elf_file *file, struct go_table *table);

#endif
