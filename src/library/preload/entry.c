#include "preload/entry.h"

#include "preload/next.h"
#include "preload/operators.h"
#include "preload/process.h"
#include "startup/config.h"
#include "sys/recycler.h"
#include "sys/sys.h"
#include "track/annotations.h"
#include "track/limits.h"
#include "track/runtimes.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <time.h>

struct entry_process entry_process;
_Atomic bool entry_is_wanted;
_Thread_local struct entry_thread entry_thread __attribute__((tls_model("initial-exec")));

/* These go on counting in a child, so that nothing it inherited looks current. */
static _Atomic uint64_t last_epoch = 1;
static uint32_t life;

static uint32_t started_pid;

static bool is_started_process(void)
{
    return load_relaxed(&sys_confined) || started_pid == sys_pid();
}

/* The last pause gives abort its time. It ends, since a handler of SIGABRT may need this thread. */
static COLD void await_abort(void)
{
    const struct timespec pause = {.tv_sec = 1};
    enum entry_phase phase = ENTRY_ABORTING;

    if (entry_thread.inside || !is_started_process())
        return;
    while (phase == ENTRY_ABORTING) {
        phase = load_acquire(&entry_process.phase);
        sys_call(SYS_futex, &entry_process.phase, FUTEX_WAIT_PRIVATE, phase, &pause);
    }
}

static bool is_open(void)
{
    enum entry_phase phase = load_acquire(&entry_process.phase);

    if (unlikely(phase == ENTRY_ABORTING))
        await_abort();
    return phase == ENTRY_OPEN;
}

static bool is_on_hold(void)
{
    return config_is_attached() && !load_relaxed(&entry_is_wanted);
}

void entry_count_children(int change)
{
    if (ledger_writer_header != NULL && !is_on_hold())
        atomic_fetch_add(&ledger_writer_header->gauges[LEDGER_STARTED_CHILDREN], (uint64_t)change);
}

void entry_count_untracked_children(int change)
{
    if (ledger_writer_header != NULL && !is_on_hold())
        ledger_writer_count(LEDGER_UNTRACKED_CHILDREN, (uint64_t)change);
}

static void start(bool is_forked)
{
    int saved_errno = errno;

    entry_set_inside(true);
    if (life++ == 0 && !config_is_attached()) {
        next_find();
        operators_find();
    }
    if (!is_forked) {
        entry_process.locks_are_sound = true;
        sys_call(SYS_madvise, &entry_process, sizeof entry_process, MADV_WIPEONFORK);
    } else if (!entry_thread.is_forking) {
        entry_count_children(1);
    }
    if (!load_relaxed(&sys_confined))
        started_pid = sys_pid();
    if (is_forked ? process_start_child() : process_start()) {
        ledger_writer_header->flags |= (config_scans_at_exit() ? LEDGER_SCAN_WANTED : 0U) |
                                       (config.is_under_valgrind ? LEDGER_UNDER_VALGRIND : 0U);
        store_release(&entry_process.epoch, ++last_epoch);
        store_release(&entry_process.phase, ENTRY_OPEN);
    } else {
        store_release(&entry_process.phase, ENTRY_CLOSED);
    }
    entry_set_inside(false);
    errno = saved_errno;
}

/* A child that was forked during a detach would keep its parent's ledger in use, and a lock. */
static void stay_closed(void)
{
    if (ledger_writer_header != NULL && !is_started_process()) {
        ledger_writer_abandon();
        recycler_reset();
    }
    store_release(&entry_process.phase, ENTRY_CLOSED);
}

/* Another thread may be finding out just now that it is to stay closed. */
bool entry_attach(void)
{
    while (atomic_exchange(&entry_process.phase, ENTRY_STARTING) == ENTRY_STARTING)
        sys_call(SYS_sched_yield);
    store_relaxed(&entry_is_wanted, true);
    start(false);
    return is_open();
}

bool entry_open(void)
{
    enum entry_phase phase = ENTRY_NEW;

    /* A child forked from a signal handler first finishes the call that was interrupted. */
    if (load_relaxed(&entry_process.phase) == ENTRY_NEW && !entry_thread.inside &&
        atomic_compare_exchange_strong(&entry_process.phase, &phase, ENTRY_STARTING)) {
        if (is_on_hold())
            stay_closed();
        else
            start(life != 0);
    }
    return is_open();
}

bool entry_is_own_process(void)
{
    return is_open() && is_started_process();
}

static bool leave_open_phase(enum entry_phase next_phase)
{
    enum entry_phase phase = ENTRY_OPEN;

    if (!atomic_compare_exchange_strong(&entry_process.phase, &phase, next_phase)) {
        if (phase == ENTRY_ABORTING)
            await_abort();
        return false;
    }
    atomic_store(&entry_process.epoch, 0);
    return true;
}

bool entry_close(void)
{
    return leave_open_phase(ENTRY_CLOSED);
}

bool entry_begin_abort(void)
{
    /* So that a signal handler on this thread does not wait for it. */
    entry_set_inside(true);

    bool is_first = leave_open_phase(ENTRY_ABORTING);

    entry_set_inside(is_first);
    return is_first;
}

void entry_end_abort(void)
{
    store_release(&entry_process.phase, ENTRY_CLOSED);
    entry_set_inside(false);
}

struct thread *entry_enter_slow(void)
{
    if (entry_thread.inside || !entry_open()) {
        /* With NMT_LEVEL=off, everything passes. */
        if (sampler.pass_below == SIZE_MAX)
            entry_thread.samples.countdown = UINT64_MAX;
        return NULL;
    }

    uint64_t epoch = load_acquire(&entry_process.epoch);

    entry_set_inside(true);
    if (entry_thread.life != life || entry_thread.state == NULL) {
        entry_thread.state = threads_attach();
        if (entry_thread.life != life)
            entry_thread.samples.countdown = entry_thread.pool_samples.countdown = 0;
        entry_thread.life = life;
    }

    struct thread *thread = entry_thread.state;

    if (thread == NULL || epoch == 0) {
        entry_leave();
        return NULL;
    }
    if (thread->epoch != 0 && thread->epoch != epoch)
        threads_forget_stacks(thread);
    thread->epoch = epoch;
    thread->counters.blocks.countdown = sampler.mean != 0 ? &entry_thread.samples.countdown : NULL;
    if (entry_thread.tag_depth == 0 && !limits_are_set && sampler.mean == 0 &&
        !load_relaxed(&annotations_ignore_blocks) && !next.is_sanitizer &&
        !config_scans_at_exit() && !load_relaxed(&runtimes_are_read))
        entry_thread.epoch_less_one = epoch - 1;
    return thread;
}

void entry_push_tag(tag_id tag)
{
    uint32_t depth = entry_thread.tag_depth;

    if ((tag == 0 || depth >= ENTRY_MAX_TAGS) && entry_open())
        ledger_writer_count(LEDGER_DROPPED_TAGS, 1);
    if (depth < ENTRY_MAX_TAGS)
        entry_thread.tags[depth] = tag != 0 ? tag : entry_tag();
    entry_thread.tag_depth++;
    entry_leave_fast_path();
}

void entry_pop_tag(void)
{
    if (entry_thread.tag_depth > 0)
        entry_thread.tag_depth--;
}

struct thread *entry_state(void)
{
    return entry_thread.life == life ? entry_thread.state : NULL;
}

site_id entry_site(struct cpu_caller caller, enum ledger_kind kind, tag_id tag)
{
    struct thread *thread = entry_enter();

    if (thread == NULL)
        return sites_first;

    site_id site = identify_site(thread, caller, kind, tag);

    entry_leave();
    return site;
}

void *entry_allocated_outside(void *block, size_t size)
{
    if (block == NULL || !is_open())
        return block;
    /* An allocator whose calloc calls malloc, say. The outer call counts the block. */
    if (entry_thread.inside) {
        entry_thread.has_nested = true;
        ledger_writer_count(LEDGER_NESTED_ALLOCATIONS, 1);
    } else if (sampler_takes(&entry_thread.samples, size)) {
        track_allocation_without_thread(block, size);
    }
    return block;
}

void *entry_freeing_outside(void *block)
{
    if (block != NULL && is_open())
        track_free_without_thread(block);
    return block;
}

void entry_forget_guesses(void)
{
    uint64_t epoch = load_relaxed(&entry_process.epoch);

    while (epoch != 0 && !atomic_compare_exchange_weak(&entry_process.epoch, &epoch, ++last_epoch))
        continue;
}

void entry_note_loader_free(const void *block)
{
    elf_image_before_free(block);
    if (is_open() && objects_note_free(block)) {
        ledger_writer_count(LEDGER_MODULES_UNLOADED, 1);
        entry_forget_guesses();
    }
}

/* Only errno tells a handler that the fork failed. A child that is forked from inside the tracker
 * may never open a ledger, so it counts itself if it does. */
void entry_before_fork(void)
{
    entry_thread.is_forking = !entry_thread.inside;
    entry_thread.errno_before_fork = errno;
    errno = 0;
}

static void end_fork(void)
{
    entry_thread.is_forking = false;
    if (errno == 0)
        errno = entry_thread.errno_before_fork;
}

void entry_after_fork_in_parent(void)
{
    if (entry_thread.is_forking && errno == 0)
        entry_count_children(1);
    end_fork();
}

void entry_after_fork(void)
{
    /* Only where the kernel cannot wipe the page is anything left in it. An earlier handler may
     * have allocated, though, and so started this process already. */
    if (!is_on_hold() && !is_started_process()) {
        store_relaxed(&entry_process.epoch, 0);
        store_relaxed(&entry_process.phase, ENTRY_NEW);
    }
    entry_process.locks_are_sound = true;
    entry_open();
    end_fork();
}
