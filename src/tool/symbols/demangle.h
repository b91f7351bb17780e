/* Turns the name of a symbol into that of its function in the source. */
#ifndef NMT_SYMBOLS_DEMANGLE_H
#define NMT_SYMBOLS_DEMANGLE_H

#include <stdbool.h>

/* Drops a version and the suffixes of a compiler's clones, then demangles C++ (with parameters,
 * without the return type) and Rust (without hashes). The caller frees the result. */
char *demangle_symbol(const char *symbol);

bool demangle_is_mangled(const char *symbol);

/* Whether the symbol marks rarely run code that was moved away from the rest of its function. */
bool demangle_is_cold_part(const char *symbol);

#endif
