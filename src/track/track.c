#include "track/track.h"

#include "unwind/rules.h"

enum { CONFINED_ROOM = 2 << 20 };

static uint32_t walk_depth;

bool track_start(uint32_t depth)
{
    store_header->depth = walk_depth = depth;
    counters_reset();
    threads_reset();
    return sites_start();
}

void track_forget_parent(void)
{
    objects_reset();
    rules_reset();
    predict_reset();
    pages_destroy(&pages_tables);
}

void track_confine(void)
{
    store_reserve_ahead(CONFINED_ROOM);
    atomic_fetch_or(&store_header->flags, LEDGER_CONFINED);
}

site_id track_site_slow(struct thread *thread, struct cpu_caller caller)
{
    store_count(LEDGER_WALKS, 1);
    walk_stack(&thread->walk, caller, &thread->predictor.stack, walk_depth);

    const struct ledger_site *site = sites_intern(&thread->walk, thread->path);

    if (site == NULL)
        return sites_first;
    predict_learn(&thread->predictor, caller, site->words, thread->walk.kind, site->id);
    return site->id;
}

bool track_put_slow(struct thread *thread, const void *address, struct block block)
{
    struct block stale[SHADOW_MAX_STALE];
    int stale_count = shadow_put_slow(address, block, stale);

    if (stale_count < 0) {
        store_count(LEDGER_UNTRACKED_BLOCKS, 1);
        store_count(LEDGER_UNTRACKED_BYTES, block.size);
        return false;
    }
    store_gauge(LEDGER_SHADOW_BYTES, load_relaxed(&shadow.pool.mapped));
    for (int i = 0; i < stale_count; i++) {
        store_count(LEDGER_UNSEEN_FREES, stale[i].site >= sites_first);
        if (thread != NULL)
            counters_count(&thread->counters, stale[i], false);
        else
            counters_spill(stale[i], false);
    }
    return true;
}

void track_allocation_without_thread(const void *address, size_t size)
{
    struct block block = {sites_first, size};

    if (track_put_slow(NULL, address, block))
        counters_spill(block, true);
}

void track_free_without_thread(const void *address)
{
    counters_spill(shadow_take(address), false);
}
