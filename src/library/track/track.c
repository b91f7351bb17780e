#include "track/track.h"

#include "format/remote_layout.h"
#include "sys/readable.h"
#include "sys/recycler.h"
#include "track/annotations.h"
#include "track/code.h"
#include "track/fibers.h"
#include "track/limits.h"
#include "track/regions.h"
#include "track/runtimes.h"
#include "unwind/rules.h"

#include <string.h>

enum { CONFINED_ROOM = 2 << 20 };

_Static_assert(offsetof(struct pages_chunk, previous) ==
                       offsetof(struct remote_layout_chunk, previous) &&
                   offsetof(struct pages_chunk, size) == offsetof(struct remote_layout_chunk, size),
               "nmt reads the chunks");

static void show_insides(void)
{
    static struct remote_layout layout;
    struct elf_image library = {0};

    elf_image_at((uintptr_t)show_insides, &library);
    layout = (struct remote_layout){.version = REMOTE_LAYOUT_VERSION,
                                    .shadow_planes = shadow_planes(),
                                    .shadow_top = (uintptr_t)shadow.tree.top,
                                    .newest_chunks = {(uintptr_t)&pages_tables.newest,
                                                      (uintptr_t)&shadow.pool.newest,
                                                      (uintptr_t)&recycler_pool.newest},
                                    .newest_thread = threads_list_address(),
                                    .newest_fiber = fibers_start(),
                                    .library_start = library.start,
                                    .library_end = library.end,
                                    .serial_offset = fibers_serial_offset(),
                                    .annotations = annotations_address()};
    ledger_writer_header->remote_layout = (uintptr_t)&layout;
}

bool track_start(struct walk_extent extent, const struct limit_rules *rules, unsigned languages)
{
    ledger_writer_header->depth = extent.depth;
    identify_start(extent);
    calls_start();
    counters_reset();
    threads_reset();
    tags_start();
    limits_start(rules);
    show_insides();
    if (!sites_start())
        return false;
    blocks_start();
    regions_start();
    code_start();
    runtimes_start(languages);
    return true;
}

static void forget_tables(void)
{
    objects_reset();
    rules_reset();
    hints_reset();
    pages_destroy(&pages_tables);
}

void track_forget_parent(void)
{
    recycler_reset();
    forget_tables();
}

void track_forget_all(void)
{
    forget_tables();
    shadow_forget();
    regions_forget();
    readable_forget(0, UINTPTR_MAX);
    memset((void *)sampler.filter, 0, sizeof sampler.filter);
}

void track_confine(void)
{
    ledger_writer_reserve_ahead(CONFINED_ROOM);
    atomic_fetch_or(&ledger_writer_header->flags, LEDGER_CONFINED);
}

static void count_free(struct thread *thread, const void *address, struct block block)
{
    block = sampler_weigh(block);
    if (thread != NULL)
        counters_count(&thread->counters, block, false, address);
    else
        counters_count_without_set(block, false);
}

bool track_put_slow(struct thread *thread, const void *address, struct block block)
{
    struct block stale[SHADOW_MAX_STALE];
    int stale_count = shadow_put_slow(address, block, stale);

    if (stale_count < 0) {
        ledger_writer_count(LEDGER_UNTRACKED_BLOCKS, 1);
        ledger_writer_count(LEDGER_UNTRACKED_BYTES, block.size);
        return false;
    }
    ledger_writer_gauge(LEDGER_SHADOW_BYTES, load_relaxed(&shadow.pool.mapped));
    for (int i = 0; i < stale_count; i++) {
        ledger_writer_count(LEDGER_UNSEEN_FREES, stale[i].site >= sites_first);
        limits_release(stale[i]);
        count_free(thread, address, stale[i]);
    }
    return true;
}

void track_count_free(struct thread *thread, const void *address, struct block block)
{
    if (block.site != 0)
        sampler_note(address, -1);
    count_free(thread, address, block);
}

bool track_put_weighed(struct thread *thread, const void *address, struct block block)
{
    sampler_note(address, 1);

    bool is_tracked = track_put(thread, shadow_cell_of(address), address, sampler_weigh(block));

    annotations_note_put(address);
    return is_tracked;
}

void track_free_slow(struct thread *thread, const void *address)
{
    struct block block = shadow_take(address);

    annotations_note_free(address);
    limits_release(block);
    track_count_free(thread, address, block);
}

void track_allocation_without_thread(const void *address, size_t size)
{
    struct block block = {.site = sites_first, .size = size};

    if (!track_put_slow(NULL, address, block))
        return;
    annotations_note_put(address);
    sampler_note(address, 1);
    counters_count_without_set(sampler_weigh(block), true);
    if (limits_are_set)
        limits_charge(block);
}

void track_free_without_thread(const void *address)
{
    track_free_slow(NULL, address);
}
