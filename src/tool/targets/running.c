#include "targets/running.h"

#include "base/array.h"
#include "base/listing.h"
#include "proc/procfs.h"

#include <unistd.h>

/* Fields of a `stat` file, as in proc(5). */
enum { STAT_PARENT = 4, STAT_RSS = 24 };

static int compare_pids(const void *left, const void *right)
{
    const struct running_process *a = left, *b = right;

    return array_order((uint64_t)a->pid, (uint64_t)b->pid);
}

struct running running_list(void)
{
    struct running all = {0};
    uint64_t fields[PROCFS_FIELDS];
    int self = getpid();

    for (struct listing entry = listing_open(AT_FDCWD, "/proc"); listing_next(&entry);) {
        if (entry.number > 0 && entry.number != self &&
            procfs_read_stat(fopen(procfs_path(entry.number, "stat").text, "re"), fields))
            ARRAY_PUSH(&all,
                       (struct running_process){entry.number, (int)fields[STAT_PARENT],
                                                fields[PROCFS_START], fields[STAT_RSS], false});
    }
    ARRAY_SORT(all.items, all.count, compare_pids);
    return all;
}

struct running_process *running_find(const struct running *running, int pid)
{
    return ARRAY_FIND(&(struct running_process){.pid = pid}, running->items, running->count,
                      compare_pids);
}

/* A child's id is mostly above its parent's, so few passes are needed. */
void running_mark_descendants(struct running *running)
{
    for (bool has_marked = true; has_marked;) {
        has_marked = false;
        for (size_t i = 0; i < running->count; i++) {
            struct running_process *process = &running->items[i];
            const struct running_process *parent =
                process->is_marked ? NULL : running_find(running, process->parent);

            if (parent != NULL && parent->is_marked)
                has_marked = process->is_marked = true;
        }
    }
}
