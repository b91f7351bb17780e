/* A thread dump with its frames formatted and its equal stacks made one, for the two printers. */
#ifndef NMT_ANALYSIS_THREADS_VIEW_H
#define NMT_ANALYSIS_THREADS_VIEW_H

#include "analysis/notes.h"
#include "profile/thread_dump.h"
#include "query/frame_cache.h"

struct threads_view_stack {
    size_t number; /* from 1, in order of first use */
    enum ledger_end end;
    size_t hidden_count; /* of calls */
    size_t frame_count;
    const struct cached_frame *const *frames;
};

struct threads_view_row {
    const struct thread_dump_task *task;
    const struct threads_view_stack *stack; /* NULL if it has none */
    struct threads_view_row *fibers;        /* of a thread */
    size_t fiber_count;
};

struct threads_view {
    const struct thread_dump *dump;
    struct threads_view_row *threads; /* as many as the dump has, in its order */
    struct threads_view_row *strays;  /* fibers whose thread is not known */
    size_t stray_count;
    struct notes notes;
};

/* Reorders the rows. */
void threads_text_write(FILE *out, struct threads_view *view);
void threads_json_write(FILE *out, const struct threads_view *view);

#endif
