/* glibc's thread descriptors, which tell where the stacks of threads are. */
#ifndef NMT_INSPECT_DESCRIPTORS_H
#define NMT_INSPECT_DESCRIPTORS_H

#include "proc/window.h"

struct descriptor {
    uint64_t address;
    uint64_t dtv;            /* the list of its TLS blocks, where those lie below it; else 0 */
    uint64_t next, previous; /* point to the `next` of a descriptor, or to a head in the loader */
    int32_t tid;             /* not above 0 once the thread has ended */
    struct span stack;       /* its mapping; zeros if that is not known, as for the first thread */
};

/* False unless the thread pointer leads to one. */
bool descriptors_find(const struct window *window, uint64_t thread_pointer,
                      struct descriptor *descriptor);

/* Visits those that glibc lists: of live threads, and of ended ones whose stacks it keeps. Only a
 * listed descriptor shows that the memory around it is still a stack. */
void descriptors_visit(struct window *window, const struct maps *maps,
                       void (*visit)(void *context, const struct descriptor *descriptor),
                       void *context);

#endif
