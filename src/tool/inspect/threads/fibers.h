/* The fibers that a held process has registered: whose they are, and where they stand. */
#ifndef NMT_INSPECT_THREADS_FIBERS_H
#define NMT_INSPECT_THREADS_FIBERS_H

#include "base/ranges.h"
#include "inspect/threads/unwinder.h"

/* Start from a zeroed struct. Read, note every thread, and then describe each fiber. */
struct fibers {
    struct fibers_entry *entries;
    size_t count, capacity;
    struct ranges stacks;
    struct ranges owners; /* of one byte, at each thread's serial number */
    bool has_late_thread;
};

/* `newest` is remote_layout's `newest_fiber`. False if the list is damaged; what came before is
 * kept. */
bool fibers_read(struct fibers *fibers, struct peek *peek, uint64_t newest);
void fibers_free(struct fibers *fibers);

/* `thread` must outlive `fibers`. `serial` is as in remote_layout_fiber's `owner`, or 0. */
void fibers_note_thread(struct fibers *fibers, const struct thread_dump_task *thread,
                        uint64_t serial, const struct stack_pointers *pointers);
void fibers_end_threads(struct fibers *fibers, bool has_late_thread);

/* The id of the thread that runs the fiber, or else of the one that has it; 0 if there is none. */
int fibers_thread_of(const struct fibers *fibers, size_t index);
struct thread_dump_task fibers_describe(const struct fibers *fibers, size_t index,
                                        struct unwinder *unwinder);

#endif
