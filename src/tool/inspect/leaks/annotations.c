#include "inspect/leaks/annotations.h"

#include "base/memory.h"

#include <sys/param.h>

enum { MAX_ROOTS = 1 << 22, MAX_SUPPRESSIONS_SIZE = 16 << 20 };

static void add_root_regions(struct scan_state *state, uint64_t newest)
{
    struct remote_layout_root root = {.older = newest};

    for (int count = 0; root.older != 0 && count < MAX_ROOTS; count++) {
        if (!remote_read(&state->remote, root.older, &root, sizeof root))
            return;
        if (root.start <= GRAPH_ADDRESS_MASK)
            spans_add(&state->roots, root.start, root.start + MIN(root.size, GRAPH_ADDRESS_MASK));
    }
}

static void add_signal_stacks(struct scan_state *state, uint64_t offset)
{
    for (size_t i = 0; i < state->stop->count; i++) {
        const struct stop_thread *thread = &state->stop->threads[i];
        uint64_t negated;

        if (thread->state == STOP_HELD &&
            remote_read(&state->remote, thread->registers.thread_pointer + offset, &negated,
                        sizeof negated))
            graph_add_word(&state->graph, -negated & GRAPH_ADDRESS_MASK);
    }
}

void annotations_read(struct scan_state *state)
{
    struct remote_layout_annotations annotations;

    if (!(state->tracker.flags & LEDGER_ANNOTATED) ||
        !remote_read(&state->remote, state->tracker.layout.annotations, &annotations,
                     sizeof annotations))
        return;
    add_root_regions(state, annotations.newest_root);
    if (annotations.signal_stack_offset != 0)
        add_signal_stacks(state, annotations.signal_stack_offset);
    if (annotations.bare_counts != 0) {
        state->bare_counts = memory_allocate(REMOTE_LAYOUT_COUNT_SITES, 1);
        remote_read(&state->remote, annotations.bare_counts, state->bare_counts,
                    REMOTE_LAYOUT_COUNT_SITES);
    }

    size_t size = annotations.suppressions_size;

    if (size == 0 || size > MAX_SUPPRESSIONS_SIZE)
        return;
    state->suppressions = memory_allocate(size + 1, 1);
    if (!remote_read(&state->remote, annotations.suppressions, state->suppressions, size))
        state->suppressions[0] = '\0';
}
