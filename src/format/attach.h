/* What `nmt attach` and the library that it loads say to each other. None of this is stored, so it
 * may change in any release: the tool refuses another version.
 *
 * The library counts only once all edits are made, and they are undone only once it has stopped.
 * Each works without the others, so the tool may be killed between any two steps. */
#ifndef NMT_FORMAT_ATTACH_H
#define NMT_FORMAT_ATTACH_H

#include "format/detour.h"

#include <stdint.h>

/* Begins the path that the library is loaded by, which tells it to wait. */
#define ATTACH_MARK "/.//."

/* The library's struct attach_control. */
#define ATTACH_SYMBOL "nmt_attach_control"

/* Each gets a detour to the library's function of the same name, if the process has it. libc starts
 * every program and ends every process through one of these. */
/* clang-format off */
#define ATTACH_FUNCTIONS                                                                           \
    "malloc", "free", "calloc", "realloc", "posix_memalign", "memalign", "aligned_alloc",          \
    "valloc", "pvalloc", "mmap", "mmap64", "munmap", "mremap", "mprotect", "pkey_mprotect",        \
    "pthread_create", "pthread_join", "pthread_tryjoin_np", "pthread_timedjoin_np",                \
    "pthread_clockjoin_np", "pthread_detach", "execve", "execveat", "fexecve", "_exit", "prctl",   \
    "syscall", "chroot", "mlockall", "munlockall"
/* clang-format on */

enum {
    ATTACH_VERSION = 1,
    ATTACH_NAME_SIZE = 24, /* of each of those */
    ATTACH_MAX_EDITS = 256,
    ATTACH_SETTINGS_SIZE = 16 << 10,
    ATTACH_PROBLEM_SIZE = 4608,
    ATTACH_STARTING = 1,
};

/* The argument of `take_step`, which returns whether it succeeded. */
enum attach_step {
    ATTACH_PREPARE, /* lists the edits */
    ATTACH_START,   /* reads the settings, creates a ledger, and counts */
    ATTACH_RELEASE, /* gives back the memory. No thread may be in the library any more */
};

struct attach_edit {
    uint64_t address;
    uint8_t before[DETOUR_LONGEST_JUMP], after[DETOUR_LONGEST_JUMP];
};

/* The tool stops the counting by clearing `is_wanted` and then these, but never while the phase is
 * ATTACH_STARTING. */
struct attach_gate {
    uint64_t epoch;
    uint32_t phase;
};

/* All addresses are the process's. */
struct attach_control {
    uint64_t version;
    uint64_t is_attachable; /* it was loaded by the mark */
    uint64_t take_step;
    uint64_t settings; /* for the tool to fill: each VARIABLE=VALUE and a 0, then one more 0 */
    uint64_t problem;  /* why a step failed */
    uint64_t gate, is_wanted /* a byte */;

    /* From ATTACH_PREPARE on. */
    uint64_t edits, edit_count;
    uint64_t inside_offset; /* from a thread's pointer to a byte that is set in the allocator */
    uint64_t has_inner_jemalloc; /* in the executable, under any name */
    uint64_t needs_release;

    uint64_t filters; /* the tool's own: how many seccomp filters it accepted */
};

#endif
