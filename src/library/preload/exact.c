#include "preload/exact.h"

void *exact_finish_put(void *block, size_t size, site_id site)
{
    track_put(entry_thread.state, shadow_cell_of(block), block, (struct block){site, 0, size});
    return exact_leave(block);
}

void *exact_finish_missed(void *block, size_t size, uintptr_t stop, struct cpu_caller caller)
{
    site_id site = identify_missed(entry_thread.state, caller, stop, true);

    return exact_finish_put(block, size, identify_checked(site, caller));
}

void *exact_finish_settle(void *block)
{
    counters_settle(&entry_thread.state->counters);
    return exact_leave(block);
}

NOINLINE void exact_free_inside(void *block)
{
    next.free(block);
    entry_leave();
}

void exact_finish_free(void *block, size_t size, site_id site)
{
    counters_count_slow(&entry_thread.state->counters, (struct block){site, 0, size}, false);
    exact_leave_and_free(block);
}

void exact_finish_free_settle(void *block)
{
    counters_settle(&entry_thread.state->counters);
    exact_leave_and_free(block);
}
