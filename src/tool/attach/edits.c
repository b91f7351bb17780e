#include "attach/edits.h"

#include "attach/standing.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/listing.h"
#include "proc/blocked.h"
#include "proc/mapped.h"
#include "proc/poke.h"
#include "proc/procfs.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>

/* On a busy machine, a thread must wait for a processor in order to stop. */
enum { STOP_NS = 100 * NS_PER_MS };

struct job {
    struct host *host;
    bool undoes;
    uint64_t header; /* the address of the host's own ledger; 0 if it has none */

    const char *obstacle; /* why the latest stop came to nothing; else NULL */
    bool is_suspended;
    struct {
        int *items;
        size_t count, capacity;
    } counting; /* threads */
};

static bool holds(const struct host *host, uint64_t address, const uint8_t *bytes)
{
    uint8_t now[DETOUR_LONGEST_JUMP];

    return remote_read(&host->remote, address, now, detour_jump_size()) &&
           memcmp(now, bytes, detour_jump_size()) == 0;
}

bool edits_are_there(const struct host *host)
{
    uint8_t is_there = 0;

    if (host->control.edit_count != 0)
        remote_read(&host->remote, host->control.is_wanted, &is_there, sizeof is_there);
    for (size_t i = 0; i < host->control.edit_count && !is_there; i++)
        is_there = holds(host, host->edits[i].address, host->edits[i].after);
    return is_there;
}

static bool make(const struct host *host, int tid, struct error *error)
{
    const struct attach_edit *end = host->edits + host->control.edit_count;

    for (const struct attach_edit *edit = host->edits; edit < end; edit++) {
        if (!holds(host, edit->address, edit->before))
            return fail(error, "something has changed its allocator's code since nmt first looked; "
                               "remove any breakpoint or uprobe there");
    }
    for (const struct attach_edit *edit = host->edits; edit < end; edit++) {
        if (!poke(tid, edit->address, edit->after, detour_jump_size()))
            return fail(error, "cannot write to its code: %s", strerror(errno));
    }
    return true;
}

/* The state goes last, since it is what a watcher waits for. */
static void mark_detached(const struct job *job, int tid)
{
    struct ledger_header header;
    const size_t first = offsetof(struct ledger_header, state);

    if (job->header == 0 || !remote_read(&job->host->remote, job->header, &header, sizeof header) ||
        header.state == LEDGER_EXITED)
        return;
    header.state = LEDGER_EXITED;
    header.flags |= LEDGER_DETACHED;
    poke(tid, job->header + offsetof(struct ledger_header, ended_ns),
         &(uint64_t){clock_ns(CLOCK_REALTIME)}, sizeof header.ended_ns);
    poke(tid, job->header + offsetof(struct ledger_header, flags), (void *)&header.flags,
         sizeof header.flags);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    poke(tid, job->header + first, (char *)&header + first, sizeof header.state);
}

static bool undo(const struct job *job, int tid, struct error *error)
{
    const struct host *host = job->host;
    const struct attach_edit *end = host->edits + host->control.edit_count;
    const struct attach_gate closed = {0};

    mark_detached(job, tid);

    bool is_done = poke(tid, host->control.is_wanted, &closed, 1) &&
                   poke(tid, host->control.gate, &closed,
                        offsetof(struct attach_gate, phase) + sizeof closed.phase);

    for (const struct attach_edit *edit = host->edits; edit < end && is_done; edit++) {
        is_done = !holds(host, edit->address, edit->after) ||
                  poke(tid, edit->address, edit->before, detour_jump_size());
    }
    return is_done || fail(error, "cannot write to it: %s", strerror(errno));
}

/* A late thread may be the parent of a vfork child, which runs the same code and is not stopped. */
static void look_at_threads(struct job *job, const struct stop *stop)
{
    struct standing_reader reader;

    standing_open(&reader, job->host);
    for (size_t i = 0; i < stop->count && job->obstacle == NULL; i++) {
        const struct stop_thread *thread = &stop->threads[i];

        if (thread->state == STOP_LATE)
            job->obstacle = "a thread is stuck in the kernel, as for a disk or in vfork";
        if (thread->state != STOP_HELD)
            continue;

        struct standing standing = standing_of(&reader, thread);

        if (standing.is_on_errand)
            job->obstacle = "a thread is finishing a call for an earlier nmt";
        else if (standing.is_within_edit && !job->undoes)
            job->obstacle = "a thread stands on the first instructions of a function that changes";
        if (standing.is_counting)
            ARRAY_PUSH(&job->counting, thread->tid);
        job->is_suspended |= thread->is_suspended;
    }
    standing_close(&reader);
}

static bool visit(const struct stop *stop, void *context, struct error *error)
{
    struct job *job = context;
    struct attach_gate gate = {0};
    const struct stop_thread *held = stop->threads;

    job->counting.count = 0;
    look_at_threads(job, stop);
    if (!remote_check(&job->host->remote, error))
        return false;
    remote_read(&job->host->remote, job->host->control.gate, &gate, sizeof gate);
    if (gate.phase == ATTACH_STARTING)
        job->obstacle = "it is creating its ledger";
    if (job->obstacle != NULL)
        return true;
    while (held->state != STOP_HELD)
        held++;
    return job->undoes ? undo(job, held->tid, error) : make(job->host, held->tid, error);
}

static bool has_fragile_thread(int pid)
{
    struct listing thread = listing_open(AT_FDCWD, procfs_path(pid, "task").text);
    bool is_found = false;

    while (!is_found && listing_next(&thread))
        is_found = blocked_is_fragile(thread.number);
    listing_close(&thread);
    return is_found;
}

static uint64_t find_header(int pid)
{
    struct ledger_name identity;
    struct mapped_ledger ledger;

    return procfs_identify(pid, &identity) != PROCFS_GONE &&
                   mapped_find_ledger(pid, &identity, &ledger)
               ? ledger.start
               : 0;
}

static bool run(struct job *job, uint64_t deadline_ns, uint64_t *longest_ns, struct error *error)
{
    int pid = job->host->pid;

    *longest_ns = 0;
    for (int round = 0; clock_ns(CLOCK_MONOTONIC) < deadline_ns; round++) {
        uint64_t pause_ns = 0;

        job->header = job->undoes ? find_header(pid) : 0;
        if (!host_look(job->host, error))
            return false;
        job->obstacle = has_fragile_thread(pid)
                            ? "a thread is blocked in a transfer that a stop would cut short"
                            : NULL;
        if (job->obstacle == NULL && !stop_visit(pid, STOP_NS, visit, job, &pause_ns, error))
            return false;
        *longest_ns = MAX(*longest_ns, pause_ns);
        if (job->obstacle == NULL)
            return true;
        poll(NULL, 0, 1 + round);
    }
    return fail(error, "it came to no safe point in %d seconds, since %s; try again later",
                HOST_PATIENCE_SECONDS, job->obstacle);
}

static uint64_t deadline(void)
{
    return clock_ns(CLOCK_MONOTONIC) + HOST_PATIENCE_SECONDS * (uint64_t)NS_PER_SECOND;
}

bool edits_make(struct host *host, uint64_t *pause_ns, struct error *error)
{
    struct job job = {.host = host};
    bool is_done = run(&job, deadline(), pause_ns, error);

    free(job.counting.items);
    return is_done;
}

static bool look_again(const struct stop *stop, void *context, struct error *error)
{
    struct job *job = context;
    struct standing_reader reader;

    (void)error;
    standing_open(&reader, job->host);
    if (stop->count == 0 || stop->threads[0].state == STOP_ENDED ||
        (stop->threads[0].state == STOP_HELD && !standing_of(&reader, stop->threads).is_counting))
        job->counting.count--;
    standing_close(&reader);
    return true;
}

bool edits_undo(struct host *host, uint64_t *pause_ns, bool *is_quiet, struct error *error)
{
    struct job job = {.host = host, .undoes = true};
    bool is_done = run(&job, deadline(), pause_ns, error);
    struct error ignored;

    for (uint64_t deadline_ns = deadline(); is_done && job.counting.count > 0 &&
                                            !job.is_suspended &&
                                            clock_ns(CLOCK_MONOTONIC) < deadline_ns;) {
        poll(NULL, 0, 1);
        if (!stop_visit_thread(host->pid, job.counting.items[job.counting.count - 1], STOP_NS,
                               look_again, &job, &ignored))
            break;
    }
    *is_quiet = is_done && job.counting.count == 0;
    free(job.counting.items);
    return is_done;
}
