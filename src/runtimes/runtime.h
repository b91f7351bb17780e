/* What nmt needs of a language's runtime: the frames of a thread, and their names.
 *
 * The library uses this inside the process, on the calling thread, and the tool from outside, on a
 * stopped one. So a runtime's code uses libc alone, reads only through runtime_look, never
 * allocates or takes a lock, and needs little stack. */
#ifndef NMT_RUNTIMES_RUNTIME_H
#define NMT_RUNTIMES_RUNTIME_H

#include "format/ledger_runtimes.h"

#include <elf.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

enum { RUNTIME_PAGE = 4096, RUNTIME_KNOWN_PAGES = 1 << 13 };

/* The process, and the module that defines the runtime's marker. */
struct runtime_host {
    /* NULL if any of it cannot be read. Good until the runtime's function returns. */
    const char *(*look)(const struct runtime_host *host, uintptr_t address, size_t size);
    /* Only inside. Pages that need no `look`, as runtime_look reads them. */
    const _Atomic uintptr_t *known_pages;
    /* The address of a symbol that the module exports, or 0. Only for `open`. */
    uintptr_t (*symbol)(const struct runtime_host *host, const char *name);
    bool is_inside; /* only then may the runtime's own functions be called */
    /* Only inside. To be told when the runtime has ended and then started anew. */
    void (*note_restart)(const struct runtime_host *host);
    uint16_t machine;      /* EM_X86_64 or EM_AARCH64 */
    uintptr_t return_bits; /* of a saved return address, those that are no signature */
};

struct runtime_thread {
    uintptr_t pointer; /* the thread pointer */
    uint32_t tid;      /* as the process knows it; only from outside */
};

/* Frames with equal fields must have equal names, however long after. */
struct runtime_frame {
    uintptr_t function; /* 0 if this is no frame to show */
    uint64_t version;   /* tells apart the functions that have had that address */
    uint32_t position;
    bool is_entry; /* as in struct ledger_link */
    bool is_inlined;
};

/* Enough of a frame in the runtime's memory to tell whether it has changed. */
struct runtime_fingerprint {
    uint64_t words[2];
};

/* Innermost first. */
struct runtime_stack {
    size_t count;
    struct runtime_frame frames[LEDGER_MAX_CHAIN];
    struct {
        uint64_t version;
        size_t count; /* may be more than there is room for */
        struct runtime_fingerprint frames[LEDGER_MAX_CHAIN];
    } memo; /* the runtime's own, from `walk` to `is_unchanged` */
};

/* As struct ledger_line. Texts are UTF-8, and are cut to fit. */
struct runtime_line {
    uintptr_t address; /* if not 0, the file of the code there has the names */
    uint32_t line;
    char function[LEDGER_MAX_LINE_TEXT], file[LEDGER_MAX_LINE_TEXT];
    uint64_t memo[6]; /* the runtime's own, from one call to the next; zero at first */
};

/* Threads share `state`, which has `state_size` bytes and is zero before the first `open`. */
struct runtime {
    enum ledger_language language;
    const char *marker;     /* a function that the runtime's module exports */
    const char *old_marker; /* if set, that of versions which are too old to be read */
    bool marker_is_loop;    /* as in struct ledger_runtime */
    size_t state_size;

    /* If set, `open` must wait until this is true, as for the module's constructors. */
    bool (*is_ready)(const struct runtime_host *host);
    /* The runtime may not have started yet. A forked child calls it again, on the same state. */
    enum ledger_runtime_state (*open)(void *state, const struct runtime_host *host);
    /* Appends to an empty stack. LEDGER_NO_CHAIN if the thread runs none of its frames. */
    enum ledger_chain_end (*walk)(void *state, const struct runtime_host *host,
                                  struct runtime_thread thread, struct runtime_stack *stack);
    /* If set, only inside. True if the calling thread still has that completely walked stack. */
    bool (*is_unchanged)(void *state, const struct runtime_host *host,
                         const struct runtime_stack *stack);
    /* For a frame that is still on the stack. `line` has no address, no line and empty texts. */
    bool (*describe)(void *state, const struct runtime_host *host,
                     const struct runtime_frame *frame, struct runtime_line *line);
};

/* By language; NULL where there is none. */
extern const struct runtime *const runtime_table[LEDGER_LANGUAGE_COUNT];

/* As the host's `look`. */
static inline const char *runtime_look(const struct runtime_host *host, uintptr_t address,
                                       size_t size)
{
    uintptr_t page = address / RUNTIME_PAGE;

    if (__builtin_expect(host->known_pages != NULL &&
                             size <= RUNTIME_PAGE - address % RUNTIME_PAGE &&
                             atomic_load_explicit(&host->known_pages[page % RUNTIME_KNOWN_PAGES],
                                                  memory_order_relaxed) == page + 1,
                         1))
        return (const char *)address;
    return host->look(host, address, size);
}

/* A field of what runtime_look gave. */
#define RUNTIME_FIELD(type, view, offset)                                                          \
    __extension__({                                                                                \
        type field;                                                                                \
        memcpy(&field, (view) + (offset), sizeof field);                                           \
        field;                                                                                     \
    })

/* 0 if it cannot be read. */
static inline uintptr_t runtime_word(const struct runtime_host *host, uintptr_t address)
{
    const char *view = runtime_look(host, address, sizeof address);

    return view == NULL ? 0 : RUNTIME_FIELD(uintptr_t, view, 0);
}

/* False if the stack is full. */
static inline bool runtime_push(struct runtime_stack *stack, struct runtime_frame frame)
{
    if (stack->count == LEDGER_MAX_CHAIN)
        return false;
    stack->frames[stack->count++] = frame;
    return true;
}

#endif
