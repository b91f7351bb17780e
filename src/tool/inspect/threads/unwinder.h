/* Walks the stacks of a held process into a profile's locations.
 *
 * libdw finds and compiles the rules. Its own walker is not used: where rules are missing it
 * follows the frame pointer unchecked, and it does not say why a walk ended. */
#ifndef NMT_INSPECT_THREADS_UNWINDER_H
#define NMT_INSPECT_THREADS_UNWINDER_H

#include "inspect/elf_images.h"
#include "inspect/registers.h"
#include "profile/thread_dump.h"

enum { UNWINDER_MAX_INTERRUPTIONS = 8 };

/* Set the first three, and zero the rest. */
struct unwinder {
    struct peek *peek;
    const struct elf_images *images;
    struct profile *profile;
    struct unwinder_place *places; /* what is known of each address */
    struct arena arena;
};

/* A thread's stack pointer, and then those that signals interrupted: the stacks that it is on. */
struct stack_pointers {
    uint64_t values[UNWINDER_MAX_INTERRUPTIONS];
    size_t count;
};

/* Both set the task's locations and end. */
struct stack_pointers unwinder_walk_thread(struct unwinder *unwinder, struct registers registers,
                                           struct thread_dump_task *task);
void unwinder_walk_fiber(struct unwinder *unwinder, struct registers registers,
                         struct thread_dump_task *task);

void unwinder_close(struct unwinder *unwinder);

#endif
