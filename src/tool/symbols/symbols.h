/* Names addresses from ELF symbols and DWARF. A name is either right or absent.
 *
 * Strings that are returned live until symbols_close. They are the file's bytes, and may hold
 * anything but NUL. */
#ifndef NMT_SYMBOLS_SYMBOLS_H
#define NMT_SYMBOLS_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A function that the tracker copied from the loaded module's .dynsym. */
struct symbols_export {
    uint64_t offset;
    uint64_t size;
    const char *name; /* mangled */
};

/* What is known of a module as it was loaded. symbols_open copies what it needs. */
struct symbols_source {
    const char *path;
    const uint8_t *build_id;
    size_t build_id_size;
    uint64_t file_size, file_mtime_ns; /* identify a file without a build id; 0 if unknown */
    /* A process that may still have the module mapped at [start, end), perhaps in another mount
     * namespace or from a deleted file; 0 if there is none. */
    int pid;
    uint64_t start, end;
    const struct symbols_export *exports; /* in any order; used if no matching file is found */
    size_t export_count;
};

struct symbols_frame {
    const char *function; /* demangled; NULL if unknown */
    const char *file;     /* NULL if unknown */
    uint32_t line;        /* 0 if unknown */
    bool inlined;
    /* From the start of the function to the address. Only where `has_function_offset`: an inlined
     * call has no start. */
    bool has_function_offset;
    uint64_t function_offset;
};

enum { SYMBOLS_MAX_FRAMES = 64 };

struct symbols;

/* Never NULL: a module whose file is missing or has changed names only its exports. */
struct symbols *symbols_open(const struct symbols_source *source);
void symbols_close(struct symbols *symbols);

/* Fills in the calls at `offset`, innermost first, and returns how many: at least one, and the last
 * is not inlined. `offset` is a return address unless `exact`. */
size_t symbols_resolve(struct symbols *symbols, uint64_t offset, bool exact,
                       struct symbols_frame frames[SYMBOLS_MAX_FRAMES]);

/* Why some of the addresses resolved so far have no function name, and what would help, as a clause
 * to follow the module's path: "has no symbols; install its debug package". NULL if all have one.
 */
const char *symbols_problem(const struct symbols *symbols);

#endif
