#include "inspect/leaks/dead_stack.h"

#include "inspect/leaks/exit_frames.h"
#include "proc/procfs.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_THREADS = 1 << 22, MAX_TLS_MODULES = 512 };

static bool read_descriptor(const struct scan_state *state, uint64_t address,
                            struct arch_descriptor *descriptor)
{
    return spans_contain(&state->window.written, address) &&
           remote_read(&state->remote, address, descriptor, sizeof *descriptor) &&
           descriptor->self == address && descriptor->self_again == address;
}

/* Among the later fields are the start and the size of the mapping. 0 if they are not found. */
static uint64_t stack_start(const struct arch_descriptor *descriptor)
{
    for (size_t i = 0; i + 1 < sizeof descriptor->rest / ARCH_WORD; i++) {
        uint64_t start = descriptor->rest[i], size = descriptor->rest[i + 1];

        if (start != 0 && (start | size) % ARCH_PAGE == 0 && start < descriptor->self &&
            start + size - descriptor->self <= 2 * ARCH_PAGE)
            return start;
    }
    return 0;
}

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
                       ? thread->registers.stack_pointer - ARCH_RED_ZONE
                       : state->exiting.stack_pointer;
    const struct maps_entry *entry = maps_find(&state->maps, end);
    struct arch_descriptor descriptor;

    if (entry != NULL && strcmp(entry->name, "[stack]") == 0)
        add(state, entry->start, end);
    else if (read_descriptor(state, thread->registers.thread_pointer, &descriptor) &&
             end < descriptor.self)
        add(state, stack_start(&descriptor), end);
}

/* glibc keeps the stack for reuse, and with it the descriptor and the TLS, which stay roots. */
static void add_ended_thread(struct scan_state *state, const struct arch_descriptor *descriptor)
{
    struct {
        uint64_t length, unused, generation, also_unused;
        struct {
            uint64_t block, to_free;
        } modules[MAX_TLS_MODULES];
    } dtv;
    size_t got =
        remote_read_some(&state->remote, descriptor->dtv - 2 * ARCH_WORD, &dtv, sizeof dtv);
    uint64_t start = stack_start(descriptor), end = descriptor->self;

    if (got < 4 * ARCH_WORD)
        return;
    for (size_t i = 0; i < MIN(dtv.length, (got - 4 * ARCH_WORD) / sizeof *dtv.modules); i++) {
        if (dtv.modules[i].block > start)
            end = MIN(end, dtv.modules[i].block);
    }
    add(state, start, end);
}

static void follow_list(struct scan_state *state, uint64_t link, uint64_t previous)
{
    struct arch_descriptor descriptor;

    for (int count = 0; count < MAX_THREADS; count++) {
        if (!read_descriptor(state, link - offsetof(struct arch_descriptor, next), &descriptor) ||
            descriptor.previous != previous)
            return;
        if (descriptor.tid <= 0)
            add_ended_thread(state, &descriptor);
        previous = link;
        link = descriptor.next;
    }
}

/* Only a descriptor that glibc still lists shows that the memory around it is still a stack. */
static void add_ended_threads(struct scan_state *state, const struct maps_entry *loader)
{
    for (uint64_t head = loader->start; head < loader->end; head += ARCH_WORD)
        follow_list(state, window_word(&state->window, head), head);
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
    for (size_t i = 0; i < state->maps.count; i++) {
        const struct maps_entry *entry = &state->maps.entries[i];

        if (entry->writable && strstr(entry->name, "/ld-linux") != NULL)
            add_ended_threads(state, entry);
    }
    add_first_thread_if_ended(state);
    spans_tidy(&state->dead_stack);
    wake_borrowed(state);
}
