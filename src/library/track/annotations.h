/* What the program has told a leak scan: ignored blocks, root regions and suppressions. Takes no
 * lock, and a forked child keeps it all. format/remote_layout.h says how a scan reads it. */
#ifndef NMT_TRACK_ANNOTATIONS_H
#define NMT_TRACK_ANNOTATIONS_H

#include "track/shadow.h"

/* Once this is set, each block must pass annotations_note_put and annotations_note_free. */
extern INTERNAL _Atomic bool annotations_ignore_blocks;

/* While it is above 0, the thread's new blocks are ignored. */
extern INTERNAL _Thread_local uint32_t annotations_disabled
    __attribute__((tls_model("initial-exec")));

void annotations_begin_ignoring(void);

/* Ignores the block that holds the address, if there is one. */
void annotations_ignore(const void *address);

static inline void annotations_note_put(const void *block)
{
    if (unlikely(load_relaxed(&annotations_ignore_blocks)))
        shadow_set_ignored(block, annotations_disabled > 0);
}

static inline void annotations_note_free(const void *block)
{
    if (unlikely(load_relaxed(&annotations_ignore_blocks)))
        shadow_set_ignored(block, false);
}

/* Notes that operator new[] made the block, which may be NULL, and that it may be an empty array.
 */
void annotations_note_bare_count(const void *block, size_t size);

/* A region that was added twice has to be removed twice. */
void annotations_add_root(uintptr_t start, size_t size);
void annotations_remove_root(uintptr_t start, size_t size);

/* The text must stay where it is. It may be NULL. */
void annotations_set_suppressions(const char *text);

/* The calling thread's; NULL if it has none. */
void annotations_set_signal_stack(const void *start);

/* For remote_layout.annotations. */
uintptr_t annotations_address(void);

#endif
