/* A thread dump with its frames named, and its equal stacks numbered alike. */
#ifndef NMT_ANALYSIS_THREADS_H
#define NMT_ANALYSIS_THREADS_H

#include "analysis/notes.h"

struct threads_row {
    const struct thread_dump_task *task;
    size_t stack_number;        /* from 1, in order of first use; 0 if it has no stack */
    struct threads_row *fibers; /* of a thread */
    size_t fiber_count;
};

struct threads {
    const struct thread_dump *dump;
    struct threads_row *rows;   /* as many as the dump has threads, in its order */
    struct threads_row *strays; /* fibers whose thread is not known; the others follow */
    size_t stray_count;
    struct notes notes;
    struct stacks *stacks;
};

/* The dump and the focus must outlive the result. */
void threads_open(struct threads *threads, const struct thread_dump *dump,
                  const struct focus *focus);
void threads_close(struct threads *threads);

void threads_stack(const struct threads *threads, const struct threads_row *row,
                   struct stack *stack);

#endif
