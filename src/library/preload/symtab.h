/* Reads the executable's full symbol table, which is in its file and not in memory. */
#ifndef NMT_PRELOAD_SYMTAB_H
#define NMT_PRELOAD_SYMTAB_H

#include <stddef.h>
#include <stdint.h>

typedef void symtab_visitor(const char *name, uintptr_t address, size_t size);

/* Calls `visit` for each function, but only if some name holds one of the `needles`, which end
 * with NULL: that is quicker to rule out. Does nothing under a seccomp filter. */
void symtab_scan(const char *executable, const char *const *needles, symtab_visitor *visit);

/* The same for an open file that was loaded at `bias`. Does nothing unless its entry point then
 * lies at `entry`. */
void symtab_scan_file(int fd, uintptr_t bias, uintptr_t entry, const char *const *needles,
                      symtab_visitor *visit);

#endif
