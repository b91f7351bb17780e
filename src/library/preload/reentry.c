#include "preload/reentry.h"

#include "preload/next.h"
#include "sys/detours.h"
#include "unwind/cursor.h"

enum { MAX_FRAMES = 4096 };

enum cause { CAUSE_ALLOCATOR, CAUSE_SIGNAL, CAUSE_ABANDONED, CAUSE_UNKNOWN };

static bool is_in_wrapper(uintptr_t address)
{
    return address - next.tracker_start < next.tracker_size &&
           address != load_relaxed(&steps_thread_start);
}

/* An allocator without unwind data is known by the first frame alone. */
static enum cause guess_cause(uintptr_t first_address)
{
    return next.allocator != next.libc && elf_image_map_at(first_address) == next.allocator
               ? CAUSE_ALLOCATOR
               : CAUSE_UNKNOWN;
}

static enum cause find_cause(struct cpu_caller caller, struct bounds_stack stack)
{
    struct cursor cursor = cursor_from_caller(caller, &stack);
    enum ledger_end end = LEDGER_END_BAD_STACK;
    bool is_in_handler = false;

    for (int frames = 0; frames < MAX_FRAMES && cursor_is_address(cursor.pc); frames++) {
        is_in_handler |= cursor.context != NULL;
        if (is_in_wrapper(cursor.pc))
            return is_in_handler ? CAUSE_SIGNAL : CAUSE_ALLOCATOR;
        if (!cursor_step(&cursor, rules_for(cursor_address(&cursor)), &end))
            return end == LEDGER_END_COMPLETE ? CAUSE_ABANDONED
                                              : guess_cause(cpu_caller_pc(caller));
    }
    return guess_cause(cpu_caller_pc(caller));
}

void reentry_recover(void)
{
    if (load_acquire(&entry_process.phase) != ENTRY_OPEN)
        return;

    struct thread *thread = entry_state();
    /* A block in the middle of realloc has lost its record, and a leak scan would not read it. */
    bool has_missed =
        entry_thread.has_nested || (thread != NULL && load_relaxed(&thread->shown.moving) != 0);

    atomic_fetch_or(&ledger_writer_header->flags,
                    LEDGER_ABANDONED_CALL | (has_missed ? LEDGER_MISSED_ALLOCATIONS : 0U));
    if (thread != NULL)
        threads_repair(thread);
    entry_leave();
}

bool reentry_resolve(struct cpu_caller caller, enum reentry_purpose purpose)
{
    if (load_acquire(&entry_process.phase) != ENTRY_OPEN)
        return false;

    struct thread *thread = entry_state();
    enum cause cause =
        find_cause(caller, thread != NULL ? thread->predictor.stack
                                          : (struct bounds_stack){.floor = UINTPTR_MAX});

    if (cause == CAUSE_ABANDONED)
        reentry_recover();
    else if (cause != CAUSE_ALLOCATOR && purpose == REENTRY_ALLOCATES)
        atomic_fetch_or(&ledger_writer_header->flags, LEDGER_MISSED_ALLOCATIONS);
    return cause == CAUSE_ALLOCATOR && detours_count != 0;
}
