#include "proc/blocked.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/listing.h"
#include "format/runtime.h"
#include "proc/maps.h"
#include "proc/poke.h"
#include "proc/procfs.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* The kernel's own results. The second has a call made again unless a signal handler runs. */
enum { RESTART = -512, RESTART_UNLESS_HANDLED = -514, RESTART_WITH_STATE = -516 };

struct blocked_wait {
    int tid;
    uint64_t began_ns; /* on CLOCK_MONOTONIC */
    uint64_t switches; /* by which it is known to be the same wait */
};

/* Those that fail with EINTR; the last ones only on a socket that has a timeout. */
static const struct failing {
    long number;
    int timeout; /* which argument it is, or 0 */
    bool is_in_ms;
} failing[] = {
    {SYS_epoll_pwait, 3, true},     {SYS_epoll_pwait2, 3, false}, {SYS_rt_sigtimedwait, 2, false},
    {SYS_semtimedop, 3, false},     {SYS_io_getevents, 4, false}, {.number = SYS_semop},
    {.number = SYS_io_uring_enter}, {.number = SYS_accept},       {.number = SYS_accept4},
    {.number = SYS_connect},        {.number = SYS_read},         {.number = SYS_readv},
    {.number = SYS_recvfrom},       {.number = SYS_recvmsg},      {.number = SYS_recvmmsg},
    {.number = SYS_write},          {.number = SYS_writev},       {.number = SYS_sendto},
    {.number = SYS_sendmsg},
};

static const struct failing *find_failing(long number)
{
    for (size_t i = 0; i < sizeof failing / sizeof *failing; i++) {
        if (failing[i].number == arch_modern_call(number))
            return &failing[i];
    }
    return NULL;
}

static struct arch_system_call read_call_and_place(int tid, struct blocked_place *place)
{
    struct procfs_text line = procfs_value(procfs_path(tid, "syscall").text, "");
    char *at;
    struct arch_system_call call = {.number = strtol(line.text, &at, 10)};

    if (at == line.text)
        call.number = -1;
    for (size_t i = 0; call.number >= 0 && i < 6; i++)
        call.arguments[i] = strtoull(at, &at, 16);
    if (call.number >= 0) {
        place->stack_pointer = strtoull(at, &at, 16);
        place->pc = strtoull(at, &at, 16);
    }
    return call;
}

static struct arch_system_call read_call(int tid)
{
    return read_call_and_place(tid, &(struct blocked_place){0});
}

struct blocked_place blocked_place_of(int tid)
{
    struct blocked_place place = {0};

    read_call_and_place(tid, &place);
    return place;
}

bool blocked_rewind(struct blocked_place place, int tid, struct arch_thread *thread)
{
    if (thread->pc != place.pc || thread->stack_pointer != place.stack_pointer)
        return false;

    struct arch_system_call call = arch.hidden_calls->recall(tid, thread);

    if (find_failing(call.number) == NULL || call.result != -EINTR)
        return false;
    arch.hidden_calls->rewind(thread, &call);
    return arch_write_thread(tid, thread);
}

bool blocked_is_fragile(int tid)
{
    struct arch_system_call call = read_call(tid);

    switch (call.number) {
    case SYS_write:
    case SYS_sendto:
        return call.arguments[2] > PIPE_BUF;
    case SYS_recvfrom:
        return call.arguments[3] & MSG_WAITALL;
    case SYS_recvmsg:
        return call.arguments[2] & MSG_WAITALL;
    default:
        return call.number == SYS_writev || call.number == SYS_sendmsg ||
               call.number == SYS_sendmmsg || call.number == SYS_sendfile;
    }
}

static bool has_timeout(const struct failing *kind, const struct arch_system_call *call)
{
    return kind != NULL && kind->timeout != 0 &&
           (kind->is_in_ms ? (int)call->arguments[kind->timeout] > 0
                           : call->arguments[kind->timeout] != 0);
}

static uint64_t switches_of(int tid)
{
    return strtoull(procfs_status(tid, "voluntary_ctxt_switches:").text, NULL, 10);
}

/* When the thread last ran, in ms on its processor's own clock; 0 if unknown. */
static double last_ran(int pid, int tid)
{
    struct procfs_text value =
        procfs_value(procfs_path(pid, "task/%d/sched", tid).text, "se.exec_start");

    return value.text[0] == ':' ? strtod(value.text + 1, NULL) : 0;
}

/* That clock can be read only by running there. It leaves out stolen time, so a wait never seems
 * longer than it was. */
static void add_wait(struct blocked_waits *waits, int tid)
{
    uint64_t switches = switches_of(tid), fields[PROCFS_FIELDS];
    double then_ms = last_ran(waits->pid, tid);
    cpu_set_t processors = {0};

    if (then_ms == 0 ||
        !procfs_read_stat(fopen(procfs_path(tid, "task/%d/stat", tid).text, "re"), fields))
        return;
    CPU_SET(fields[PROCFS_PROCESSOR], &processors);
    if (sched_setaffinity(0, sizeof processors, &processors) != 0)
        return;
    sched_yield();

    double waited_ms = last_ran(PROCFS_SELF, gettid()) - then_ms;

    if (waited_ms > 0)
        ARRAY_PUSH(waits, (struct blocked_wait){
                              tid, clock_ns(CLOCK_MONOTONIC) - (uint64_t)(waited_ms * NS_PER_MS),
                              switches});
}

static struct span find_libc(int tid)
{
    struct maps maps = {0};
    struct span code = {0};
    FILE *file = fopen(procfs_path(tid, "maps").text, "re");

    if (file != NULL)
        maps_parse(&maps, file);
    for (const struct maps_entry *entry = maps.entries; entry < maps.entries + maps.count;
         entry++) {
        if (entry->executable && runtime_is_named(basename(entry->name), "libc"))
            code = (struct span){entry->start, entry->end};
    }
    maps_free(&maps);
    return code;
}

struct blocked_waits blocked_find_waits(int pid, int tid)
{
    struct blocked_waits waits = {.pid = pid};
    cpu_set_t processors;

    if (sched_getaffinity(0, sizeof processors, &processors) != 0)
        return waits;
    for (struct listing entry = listing_open(AT_FDCWD, procfs_path(pid, "task").text);
         listing_next(&entry);) {
        if (tid != 0 && entry.number != tid)
            continue;

        struct arch_system_call call = read_call(entry.number);

        if (has_timeout(find_failing(call.number), &call))
            add_wait(&waits, entry.number);
    }
    if (waits.count > 0)
        waits.libc = find_libc(waits.items[0].tid);
    sched_setaffinity(0, sizeof processors, &processors);
    return waits;
}

/* Each stop was one more switch. */
static uint64_t time_waited(const struct blocked_waits *waits, int tid, unsigned stops)
{
    for (const struct blocked_wait *wait = waits->items; wait < waits->items + waits->count;
         wait++) {
        if (wait->tid == tid && switches_of(tid) == wait->switches + stops)
            return clock_ns(CLOCK_MONOTONIC) - wait->began_ns;
    }
    return 0;
}

/* Returns the argument. The caller's own timespec stays as it is. */
static uint64_t shorten(int tid, const struct arch_thread *thread, const struct failing *kind,
                        uint64_t timeout, uint64_t waited_ns)
{
    if (kind->is_in_ms)
        return (uint32_t)timeout - MIN((uint32_t)timeout, waited_ns / NS_PER_MS);

    uint64_t place = thread->stack_pointer - arch.red_zone - BLOCKED_STACK_BYTES;
    struct timespec left = {ptrace(PTRACE_PEEKDATA, tid, timeout, 0),
                            ptrace(PTRACE_PEEKDATA, tid, timeout + sizeof left.tv_sec, 0)};

    if (left.tv_sec < 0 || left.tv_sec > INT32_MAX || left.tv_nsec < 0)
        return timeout;
    left = clock_to_timespec(clock_from_timespec(left) - MIN(clock_from_timespec(left), waited_ns));
    return poke(tid, place, &left, sizeof left) ? place : timeout;
}

/* The argument's register stays changed after the call. libc's wrappers do not use it again, but
 * another's inline call might. */
void blocked_go_on(const struct blocked_waits *waits, int tid, unsigned stops,
                   struct arch_thread *thread)
{
    struct arch_system_call call = arch_system_call_of(thread);
    const struct failing *kind = find_failing(call.number);

    if (kind == NULL || call.result != -EINTR)
        return;
    if (has_timeout(kind, &call) && span_holds(waits->libc, thread->pc))
        call.arguments[kind->timeout] = shorten(tid, thread, kind, call.arguments[kind->timeout],
                                                time_waited(waits, tid, stops));
    call.result = RESTART_UNLESS_HANDLED;
    arch_set_system_call(thread, &call);
    arch_write_thread(tid, thread);
}

bool blocked_was_waiting(const struct arch_system_call *call)
{
    return call->number >= 0 &&
           (call->result == RESTART || call->result == RESTART_UNLESS_HANDLED ||
            call->result == RESTART_WITH_STATE);
}
