#include "preload/gate.h"

#include "preload/next.h"
#include "preload/operators.h"
#include "preload/process.h"
#include "sys/sys.h"
#include "track/limits.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <time.h>

struct gate_process gate_process;
_Thread_local struct gate_thread gate_thread __attribute__((tls_model("initial-exec")));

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
    enum gate_phase phase = GATE_ABORTING;

    if (gate_thread.inside || !is_started_process())
        return;
    while (phase == GATE_ABORTING) {
        phase = load_acquire(&gate_process.phase);
        sys_call(SYS_futex, &gate_process.phase, FUTEX_WAIT_PRIVATE, phase, &pause);
    }
}

static bool is_open(void)
{
    enum gate_phase phase = load_acquire(&gate_process.phase);

    if (unlikely(phase == GATE_ABORTING))
        await_abort();
    return phase == GATE_OPEN;
}

static void start(void)
{
    int saved_errno = errno;

    gate_set_inside(true);
    if (life++ == 0) {
        gate_process.locks_are_sound = true;
        next_find();
        operators_find();
        sys_call(SYS_madvise, &gate_process, sizeof gate_process, MADV_WIPEONFORK);
    }
    if (!load_relaxed(&sys_confined))
        started_pid = sys_pid();
    if (life == 1 ? process_start() : process_start_child()) {
        store_release(&gate_process.epoch, ++last_epoch);
        store_release(&gate_process.phase, GATE_OPEN);
    } else {
        store_release(&gate_process.phase, GATE_CLOSED);
    }
    gate_set_inside(false);
    errno = saved_errno;
}

bool gate_open(void)
{
    enum gate_phase phase = GATE_NEW;

    /* A child forked from a signal handler first finishes the call that was interrupted. */
    if (load_relaxed(&gate_process.phase) == GATE_NEW && !gate_thread.inside &&
        atomic_compare_exchange_strong(&gate_process.phase, &phase, GATE_STARTING))
        start();
    return is_open();
}

bool gate_is_own_process(void)
{
    return is_open() && is_started_process();
}

static bool leave_open_phase(enum gate_phase next_phase)
{
    enum gate_phase phase = GATE_OPEN;

    if (!atomic_compare_exchange_strong(&gate_process.phase, &phase, next_phase)) {
        if (phase == GATE_ABORTING)
            await_abort();
        return false;
    }
    atomic_store(&gate_process.epoch, 0);
    return true;
}

bool gate_close(void)
{
    return leave_open_phase(GATE_CLOSED);
}

bool gate_begin_abort(void)
{
    /* So that a signal handler on this thread does not wait for it. */
    gate_set_inside(true);

    bool is_first = leave_open_phase(GATE_ABORTING);

    gate_set_inside(is_first);
    return is_first;
}

void gate_end_abort(void)
{
    store_release(&gate_process.phase, GATE_CLOSED);
    gate_set_inside(false);
}

struct thread *gate_enter_slow(void)
{
    if (gate_thread.inside || !gate_open()) {
        /* With NMT_LEVEL=off, everything passes. */
        if (sampler.pass_below == SIZE_MAX)
            gate_thread.samples.countdown = UINT64_MAX;
        return NULL;
    }

    uint64_t epoch = load_acquire(&gate_process.epoch);

    gate_set_inside(true);
    if (gate_thread.life != life || gate_thread.state == NULL) {
        gate_thread.state = threads_attach();
        if (gate_thread.life != life)
            gate_thread.samples.countdown = 0;
        gate_thread.life = life;
    }

    struct thread *thread = gate_thread.state;

    if (thread == NULL || epoch == 0) {
        gate_leave();
        return NULL;
    }
    if (thread->epoch != 0 && thread->epoch != epoch)
        predict_forget(&thread->predictor);
    thread->epoch = epoch;
    if (gate_thread.tag_depth == 0 && !limits_are_set && sampler.mean == 0)
        gate_thread.epoch_less_one = epoch - 1;
    return thread;
}

site_id gate_site(struct cpu_caller caller, enum ledger_kind kind, tag_id tag)
{
    struct thread *thread = gate_enter();

    if (thread == NULL)
        return sites_first;

    site_id site = track_site(thread, caller, kind, tag);

    gate_leave();
    return site;
}

void *gate_allocated_outside(void *block, size_t size)
{
    if (block == NULL || !is_open())
        return block;
    /* An allocator whose calloc calls malloc, say. The outer call counts the block. */
    if (gate_thread.inside)
        store_count(LEDGER_NESTED_ALLOCATIONS, 1);
    else if (sampler_takes(&gate_thread.samples, size))
        track_allocation_without_thread(block, size);
    return block;
}

void *gate_freeing_outside(void *block)
{
    if (block != NULL && is_open())
        track_free_without_thread(block);
    return block;
}

void gate_forget_guesses(void)
{
    uint64_t epoch = load_relaxed(&gate_process.epoch);

    while (epoch != 0 && !atomic_compare_exchange_weak(&gate_process.epoch, &epoch, ++last_epoch))
        continue;
}

void gate_note_loader_free(const void *block)
{
    if (is_open() && objects_note_free(block)) {
        store_count(LEDGER_MODULES_UNLOADED, 1);
        gate_forget_guesses();
    }
}

void gate_after_fork(void)
{
    /* Only where the kernel cannot wipe the page is anything left in it. An earlier handler may
     * have allocated, though, and so started this process already. */
    if (!load_relaxed(&sys_confined) && started_pid != sys_pid()) {
        store_relaxed(&gate_process.epoch, 0);
        store_relaxed(&gate_process.phase, GATE_NEW);
    }
    gate_process.locks_are_sound = true;
    gate_open();
}
