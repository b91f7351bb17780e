#include "attach/standing.h"

#include "format/runtime.h"
#include "proc/blocked.h"
#include "proc/errand.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

/* One letter for each frame, innermost first. */
enum { OTHER = 'o', LIBC = 'c', LOADER = 'l', ALLOCATOR = 'a', LIBRARY = 'n', SIGNAL = 's' };

void standing_open(struct standing_reader *reader, const struct host *host)
{
    *reader = (struct standing_reader){
        host, .unwinder = {&reader->peek, &host->images, .profile = host->profile}};
    peek_open(&reader->peek, &host->remote, &host->maps);
}

void standing_close(struct standing_reader *reader)
{
    unwinder_close(&reader->unwinder);
    peek_close(&reader->peek);
}

static bool is_beside_libc(const struct host *host, uint64_t address)
{
    const struct maps_entry *entry = maps_find(&host->maps, address);

    return entry != NULL && runtime_is_beside_libc(basename(entry->name));
}

static char letter_of(const struct host *host, const struct profile_location *location)
{
    uint64_t address = location->address - !location->exact;

    if (location->frame_count != 0) /* the unwinder names no other */
        return SIGNAL;
    if (location->module == PROFILE_NONE) /* which may lie between the loader's segments */
        return OTHER;
    if (span_holds(host->libc, address) || span_holds(host->vdso, address) ||
        is_beside_libc(host, address))
        return LIBC;
    if (span_holds(host->loader, address))
        return LOADER;
    if (span_holds(host->allocator, address))
        return ALLOCATOR;
    return span_holds(host->library, address) ? LIBRARY : OTHER;
}

/* The library calls libc and the loader for itself. It also waits in libc for the host, as in
 * pthread_join, and afterwards asks again whether it still counts. */
static bool is_counting(const char *letters, bool is_waiting, bool is_inside, bool is_whole)
{
    if (is_inside && (!is_whole || strchr(letters, LIBRARY) != NULL))
        return true;
    for (const char *part = letters;; part++) {
        bool is_excused = part == letters && is_waiting && *part == LIBC;

        if (!is_excused && part[strspn(part, (char[]){LIBC, LOADER, ALLOCATOR, 0})] == LIBRARY)
            return true;
        if ((part = strchr(part, SIGNAL)) == NULL)
            return false;
    }
}

/* The locks of libc and of the allocators wait with the plain operation, and with no timeout. */
static bool may_hold_lock(const struct arch_system_call *call, const char *letters,
                          bool hides_allocator)
{
    bool is_libcs = letters[0] == LIBC && letters[1] == LIBC;

    if (call->number == SYS_futex)
        return is_libcs ? ((int)call->arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET
                        : hides_allocator;
    return call->number == SYS_write || call->number == SYS_writev;
}

/* The main stack grows, though not for us. Any other must be the one that the thread was given. */
static bool has_room(const struct host *host, const struct arch_thread *thread)
{
    const struct maps_entry *stack = maps_find(&host->maps, thread->stack_pointer);
    uint64_t room = stack != NULL ? thread->stack_pointer - stack->start : 0;

    if (stack != NULL && strcmp(stack->name, "[stack]") == 0)
        return room >= ERRAND_FRAME_BYTES;
    return room >= ERRAND_STACK_BYTES && strcmp(stack->name, "[heap]") != 0 &&
           stack == maps_find(&host->maps, thread->thread_pointer) &&
           thread->stack_pointer < thread->thread_pointer;
}

/* At a safe point the stack is: perhaps a wait in libc, then the program, then a thread's start. */
static const char *find_hazard(const struct host *host, const struct stop_thread *thread,
                               const char *letters, bool is_whole)
{
    static const char system[] = {LIBC, LIBRARY, 0};
    struct arch_system_call call = arch_system_call_of(&thread->registers);
    bool hides_allocator = host->has_own_malloc || host->control.has_inner_jemalloc;
    const char *rest = letters + strspn(letters, system);

    if (thread->signal != 0 || strchr(letters, SIGNAL) != NULL)
        return "in a signal handler";
    if (strchr(letters, LOADER) != NULL)
        return "inside the loader, as in dlopen";
    if (strchr(letters, ALLOCATOR) != NULL)
        return "inside the allocator";
    if (blocked_was_waiting(&call) ? may_hold_lock(&call, letters, hides_allocator)
                                   : letters[0] != OTHER)
        return "inside libc, where it may hold a lock";
    if (!blocked_was_waiting(&call) && hides_allocator)
        return "running, perhaps in the allocator that is linked into it";
    /* Go's idle threads have no way back to their start. They hold no lock of C's. */
    if (!is_whole && !(call.number == SYS_futex && span_holds(host->go, thread->registers.pc)))
        return "in code whose stack cannot be unwound";
    rest += strspn(rest, (char[]){OTHER, 0});
    rest += strspn(rest, system);
    /* The main thread's last frame is the program's _start. */
    if (rest[0] != '\0' && rest[1] != '\0')
        return "in a callback from libc";
    if (arch_has_fragile_state(thread->tid))
        return "using the processor's matrix unit, or its widest vectors";
    return has_room(host, &thread->registers) ? NULL : "on a small stack, or a fiber's";
}

/* Whether a signal came as the program waited in libc for events, or let signals in. */
static bool was_awaited(struct peek *peek, uint64_t interrupted)
{
    long number = arch_modern_call(arch_system_call_before(peek, interrupted));

    return number == SYS_pselect6 || number == SYS_ppoll || number == SYS_rt_sigsuspend ||
           number == SYS_rt_sigprocmask;
}

/* The handler of such a signal is as good as a plain call. PostgreSQL forks in one, and those
 * children never leave it. */
static void drop_awaited_signals(struct standing_reader *reader, const uint32_t *locations,
                                 char *letters)
{
    const struct profile_location *all = reader->host->profile->locations;
    char *kept = letters;

    for (size_t i = 0; letters[i] != '\0'; i++) {
        if (letters[i] == SIGNAL && letters[i + 1] == LIBC &&
            was_awaited(&reader->peek, all[locations[i + 1]].address))
            i += strspn(letters + i + 1, (char[]){LIBC, 0});
        else
            *kept++ = letters[i];
    }
    *kept = '\0';
}

static bool is_within_edit(const struct host *host, uint64_t pc)
{
    for (size_t i = 0; i < host->control.edit_count; i++) {
        if (pc - host->edits[i].address - 1 < detour_jump_size() - 1)
            return true;
    }
    return false;
}

struct standing standing_of(struct standing_reader *reader, const struct stop_thread *thread)
{
    const struct host *host = reader->host;
    struct arch_system_call call = arch_system_call_of(&thread->registers);
    struct standing standing = {0};
    struct thread_dump_task task = {0};
    struct registers registers;
    char letters[THREAD_DUMP_MAX_DEPTH + 2] = "";
    uint8_t is_inside = 0;

    if (arch_registers_of(&thread->registers, &registers))
        unwinder_walk_thread(&reader->unwinder, registers, &task);
    for (uint32_t i = 0; i < task.location_count; i++) {
        const struct profile_location *location = &host->profile->locations[task.locations[i]];

        letters[i] = letter_of(host, location);
        standing.is_within_edit |= location->exact && is_within_edit(host, location->address);
        standing.is_on_errand |= location->address - host->return_code <= arch.errand_code_size;
    }
    if (host->control.edit_count != 0)
        remote_read(&host->remote, thread->registers.thread_pointer + host->control.inside_offset,
                    &is_inside, sizeof is_inside);

    bool is_whole = task.location_count > 0 && task.end == LEDGER_END_COMPLETE;

    standing.is_counting = is_counting(letters, blocked_was_waiting(&call), is_inside, is_whole);
    drop_awaited_signals(reader, task.locations, letters);
    standing.hazard = standing.is_counting || standing.is_on_errand
                          ? "inside the tracker"
                          : find_hazard(host, thread, letters, is_whole);
    return standing;
}
