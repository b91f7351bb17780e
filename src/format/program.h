/* Whether libnmt.so can be preloaded into a program, judged from the program's file.
 *
 * Nothing here allocates or is a cancellation point, so it is safe in a vfork child and in a signal
 * handler. It may change errno. A file that cannot be read is taken to have no obstacle. */
#ifndef NMT_FORMAT_PROGRAM_H
#define NMT_FORMAT_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>

/* The oldest glibc under which a program is tracked, and a function that came with it. */
#define PROGRAM_OLDEST_GLIBC "2.28"
#define PROGRAM_OLDEST_SYMBOL "fcntl64"

enum { PROGRAM_ENTRY_SIZE = 64 }; /* within which _start calls libc */

enum program_obstacle {
    PROGRAM_NO_OBSTACLE,
    PROGRAM_STATIC,
    PROGRAM_SETUID,
    PROGRAM_SETGID,
    PROGRAM_CAPABILITIES,
    PROGRAM_OTHER_MACHINE,
    PROGRAM_OTHER_LIBC, /* musl, or a glibc that is too old */
};

enum { PROGRAM_SCRIPT_LINE = 256 /* the kernel's limit */ };

/* Follows scripts to the program that runs them, and writes its path to `interpreter`, which is
 * left empty if `path` is no script. `path` is relative to `folder`, which may be AT_FDCWD. */
enum program_obstacle program_examine(int folder, const char *path,
                                      char interpreter[PROGRAM_SCRIPT_LINE]);

/* Completes "the program ...". */
const char *program_obstacle_text(enum program_obstacle obstacle);

/* Whether to start it without the library in LD_PRELOAD, since its loader would complain or give
 * up. A static program has no loader, and passes the variable on to its own children. */
static inline bool program_refuses_preload(enum program_obstacle obstacle)
{
    return obstacle > PROGRAM_STATIC;
}

/* Finds `command` as execvp does. `folders` is the value of PATH, or NULL. False if it is not
 * there; a candidate that does not fit in `size` bytes is passed over. A relative `path`
 * starts from `base`. */
bool program_search(int base, const char *command, const char *folders, char *path, size_t size);

#endif
