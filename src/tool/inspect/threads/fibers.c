#include "inspect/threads/fibers.h"

#include "base/array.h"

#include <stdlib.h>

struct fibers_entry {
    struct remote_layout_fiber shown;
    int runner; /* the thread that is on its stack; 0 if none is */
};

/* A stack grows down from its end, so its start is the top of whatever lies below. */
static void index_stacks(struct fibers *fibers)
{
    for (size_t i = 0; i < fibers->count; i++) {
        const struct fibers_entry *entry = &fibers->entries[i];

        ranges_add(&fibers->stacks, entry->shown.stack_start + 1, entry->shown.stack_end + 1, 0,
                   entry);
    }
    ranges_sort(&fibers->stacks);
}

static bool read_list(struct fibers *fibers, struct peek *peek, uint64_t address)
{
    /* Brent's method: a loop comes back to the mark, which moves at each power of two. */
    uint64_t mark = 0;

    for (size_t seen = 0; address != 0; seen++) {
        struct fibers_entry entry = {0};

        if (address == mark) {
            fibers->count = 0;
            return false;
        }
        if (!peek_read(peek, address, &entry.shown, sizeof entry.shown))
            return false;
        if ((seen & (seen - 1)) == 0)
            mark = address;
        address = entry.shown.older;
        if (entry.shown.context == 0)
            continue;
        entry.shown.name[sizeof entry.shown.name - 1] = '\0';
        ARRAY_APPEND(fibers->entries, fibers->count, fibers->capacity, entry);
    }
    return true;
}

bool fibers_read(struct fibers *fibers, struct peek *peek, uint64_t newest)
{
    uint64_t first;
    bool is_whole = peek_word(peek, newest, &first) && read_list(fibers, peek, first);

    index_stacks(fibers);
    return is_whole;
}

void fibers_free(struct fibers *fibers)
{
    free(fibers->entries);
    ranges_free(&fibers->stacks);
    ranges_free(&fibers->owners);
}

void fibers_note_thread(struct fibers *fibers, const struct thread_dump_task *thread,
                        uint64_t serial, const struct stack_pointers *pointers)
{
    if (serial != 0)
        ranges_add(&fibers->owners, serial, serial + 1, 0, thread);
    for (size_t i = 0; i < pointers->count; i++) {
        const struct range *stack = ranges_find(&fibers->stacks, pointers->values[i]);

        if (stack != NULL)
            ((struct fibers_entry *)stack->value)->runner = thread->tid;
    }
}

void fibers_end_threads(struct fibers *fibers, bool has_late_thread)
{
    ranges_sort(&fibers->owners);
    fibers->has_late_thread = has_late_thread;
}

int fibers_thread_of(const struct fibers *fibers, size_t index)
{
    const struct fibers_entry *entry = &fibers->entries[index];
    const struct range *owner = ranges_find(&fibers->owners, entry->shown.owner);

    if (entry->runner != 0 || owner == NULL)
        return entry->runner;
    return ((const struct thread_dump_task *)owner->value)->tid;
}

struct thread_dump_task fibers_describe(const struct fibers *fibers, size_t index,
                                        struct unwinder *unwinder)
{
    const struct fibers_entry *entry = &fibers->entries[index];
    const struct remote_layout_fiber *fiber = &entry->shown;
    struct thread_dump_task task = {
        .name = profile_string(unwinder->profile, fiber->name),
        .tid = fibers_thread_of(fibers, index),
        .state = entry->runner != 0 ? THREAD_DUMP_RUNNING : THREAD_DUMP_UNKNOWN,
    };
    struct registers registers;

    /* A thread that did not stop has no registers to know it by, and may be on any such fiber. */
    if (entry->runner != 0 || (task.tid == 0 && fibers->has_late_thread) ||
        !registers_of_fiber(&registers, unwinder->peek, fiber))
        return task;

    uint64_t stack_pointer = registers.values[REGISTERS_STACK];

    if (fiber->stack_start < stack_pointer && stack_pointer <= fiber->stack_end) {
        task.state = THREAD_DUMP_PARKED;
        unwinder_walk_fiber(unwinder, registers, &task);
    }
    return task;
}
