/* The processes that run on this machine, tracked or not, as far as /proc shows them. */
#ifndef NMT_TARGETS_RUNNING_H
#define NMT_TARGETS_RUNNING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct running {
    struct running_process {
        int pid, parent;
        uint64_t start_ticks, rss_pages;
        bool is_marked; /* the caller's; false at first */
    } * items;          /* by pid; the caller frees them */
    size_t count, capacity;
};

/* All but ourselves. */
struct running running_list(void);

/* NULL if there is none. */
struct running_process *running_find(const struct running *running, int pid);

/* Marks the descendants of those that are marked. */
void running_mark_descendants(struct running *running);

#endif
