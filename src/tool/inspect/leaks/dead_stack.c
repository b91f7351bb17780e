#include "inspect/leaks/dead_stack.h"

#include "inspect/descriptors.h"
#include "inspect/leaks/exit_frames.h"
#include "proc/procfs.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_TLS_MODULES = 512 };

/* A stack that is a block of the heap is scanned whole, like any other block. */
static void add(struct scan_state *state, uint64_t start, uint64_t end)
{
    if (start != 0 && spans_bytes_within(&state->heaps.all, start, end) == 0)
        spans_add(&state->dead_stack, start, end / ARCH_WORD * ARCH_WORD);
}

/* A thread on a fiber's or a signal's stack may have live frames anywhere in its own. */
static void add_live_thread(struct scan_state *state, const struct stop_thread *thread)
{
    if (thread->tid == state->exiting.tid)
        exit_frames_leave(state, thread);

    uint64_t end = scan_state_is_running(state, thread)
                       ? thread->registers.stack_pointer - arch.red_zone
                       : state->exiting.stack_pointer;
    const struct maps_entry *entry = maps_find(&state->maps, end);
    struct descriptor descriptor;

    if (entry != NULL && strcmp(entry->name, "[stack]") == 0)
        add(state, entry->start, end);
    else if (descriptors_find(&state->window, thread->registers.thread_pointer, &descriptor) &&
             end < descriptor.address)
        add(state, descriptor.stack.start, end);
}

/* glibc keeps the stack for reuse, and with it the descriptor and the TLS, which stay roots. */
static void add_if_ended(void *context, const struct descriptor *descriptor)
{
    struct scan_state *state = context;

    if (descriptor->tid > 0)
        return;

    struct {
        uint64_t length, unused, generation, also_unused;
        struct {
            uint64_t block, to_free;
        } modules[MAX_TLS_MODULES];
    } dtv;
    uint64_t start = descriptor->stack.start, end = descriptor->address;

    if (arch.is_tls_above) {
        add(state, start, end);
        return;
    }

    size_t got =
        remote_read_some(&state->remote, descriptor->dtv - 2 * ARCH_WORD, &dtv, sizeof dtv);

    if (got < 4 * ARCH_WORD)
        return;
    for (size_t i = 0; i < MIN(dtv.length, (got - 4 * ARCH_WORD) / sizeof *dtv.modules); i++) {
        if (dtv.modules[i].block > start)
            end = MIN(end, dtv.modules[i].block);
    }
    add(state, start, end);
}

/* After pthread_exit in main. The arguments and the environment lie above the frames, and stay
 * roots: putenv writes there. */
static void add_first_thread_if_ended(struct scan_state *state)
{
    uint64_t fields[PROCFS_FIELDS];

    for (size_t i = 0; i < state->stop->count; i++) {
        const struct stop_thread *thread = &state->stop->threads[i];

        if (thread->tid == state->stop->pid && thread->state != STOP_ENDED)
            return;
    }
    procfs_read_stat(remote_file(&state->remote, "stat"), fields);

    const struct maps_entry *entry = maps_find(&state->maps, fields[PROCFS_START_STACK]);

    if (entry != NULL && entry != maps_find(&state->maps, state->exiting.stack_pointer))
        add(state, entry->start, fields[PROCFS_START_STACK]);
}

/* One thread may run on memory that is dead stack for another. */
static void wake_borrowed(struct scan_state *state)
{
    struct spans in_use = {0};

    for (size_t i = 0; i < state->stop->count; i++) {
        const struct stop_thread *thread = &state->stop->threads[i];

        if (scan_state_is_running(state, thread) &&
            spans_contain(&state->dead_stack, thread->registers.stack_pointer)) {
            struct span span =
                state->dead_stack
                    .items[spans_search(&state->dead_stack, thread->registers.stack_pointer)];

            spans_add(&in_use, span.start, span.end);
        }
    }
    spans_tidy(&in_use);
    spans_remove(&state->dead_stack, &in_use, NULL);
    spans_free(&in_use);
}

void dead_stack_find(struct scan_state *state)
{
    for (size_t i = 0; i < state->stop->count; i++) {
        if (state->stop->threads[i].state == STOP_HELD)
            add_live_thread(state, &state->stop->threads[i]);
    }
    descriptors_visit(&state->window, &state->maps, add_if_ended, state);
    add_first_thread_if_ended(state);
    spans_tidy(&state->dead_stack);
    wake_borrowed(state);
}
