/* Names the functions of DWARF entries, each once. Start from a zeroed struct. */
#ifndef NMT_SYMBOLS_DIE_NAMES_H
#define NMT_SYMBOLS_DIE_NAMES_H

#include "symbols/die_walk.h"

struct die_names {
    struct die_name *names;
    struct die_names_unit *units;
    struct arena arena;
};

/* The demangled name of a function or inlined call. Where the compiler left out the mangled name,
 * as gcc does for all that is local to a file, it is the plain name after its namespaces and
 * classes, with no parameters. NULL if unknown. */
const char *die_names_get(struct die_names *names, const Dwarf_Die *die);
void die_names_free(struct die_names *names);

#endif
