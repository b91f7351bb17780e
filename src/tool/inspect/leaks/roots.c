#include "inspect/leaks/roots.h"

#include "inspect/leaks/chunks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    ALLOCATOR_STACK = 32 << 10, /* more than any realloc uses */
    MAX_THREAD_STATES = 1 << 22,
};

/* The thread's general registers, then the others. Returns their number. */
static size_t read_registers(const struct stop_thread *thread,
                             uint64_t words[ARCH_GENERAL_WORDS + ARCH_VECTOR_WORDS])
{
    memcpy(words, thread->registers.general, sizeof thread->registers.general);
    return ARCH_GENERAL_WORDS + arch_read_vectors(thread->tid, words + ARCH_GENERAL_WORDS);
}

void roots_add_if_launch(struct scan_state *state, uint64_t address)
{
    const struct remote_layout *layout = &state->tracker.layout;
    struct {
        uint64_t routine, argument;
    } launch;

    if (spans_contain(&state->tracker.spans, address) &&
        (address < layout->library_start || address >= layout->library_end) &&
        spans_contain(&state->window.written, address) &&
        remote_read(&state->remote, address, &launch, sizeof launch))
        graph_add_word(&state->graph, launch.argument & GRAPH_ADDRESS_MASK);
}

static void add_register(struct scan_state *state, uint64_t value)
{
    roots_add_if_launch(state, value);
    if (value != 0 && !spans_contain(&state->dead_stack, value))
        graph_add_word(&state->graph, value & GRAPH_ADDRESS_MASK);
}

static void add_registers(struct scan_state *state, const struct stop_thread *thread)
{
    uint64_t words[ARCH_GENERAL_WORDS + ARCH_VECTOR_WORDS];

    if (scan_state_is_running(state, thread)) {
        for (size_t i = read_registers(thread, words); i-- > 0;)
            add_register(state, words[i]);
    } else if (thread->state == STOP_HELD) {
        for (int place = 0; place < arch.register_count; place++) {
            if (arch.callee_saved & REGISTERS_BIT(place))
                add_register(state, state->exit_registers.values[place]);
        }
        /* Its stack and its TLS may be blocks. */
        graph_add_word(&state->graph, state->exiting.stack_pointer);
        graph_add_word(&state->graph, thread->registers.thread_pointer);
    }
}

/* Makes a root of what may be a block of about `size` bytes that has no record. */
static void add_unrecorded(struct scan_state *state, uint64_t address, uint64_t size)
{
    const struct blocks *blocks = &state->graph.nodes;
    size_t rank = graph_rank(blocks->items, blocks->count, address);
    uint64_t end = address + size + size / 4 + 2 * CHUNKS_HEADER;

    if (!spans_contain(&state->heaps.all, address) ||
        (rank > 0 && blocks_end(&blocks->items[rank - 1]) > address))
        return;
    if (rank < blocks->count)
        end = MIN(end, blocks->items[rank].address);
    spans_add(&state->roots, address / ARCH_WORD * ARCH_WORD, end / ARCH_WORD * ARCH_WORD);
}

/* Only the allocator's frames know where the contents went, perhaps by the chunk's header. */
static void add_realloc_target(struct scan_state *state, const struct stop_thread *thread,
                               uint64_t size)
{
    uint64_t words[ARCH_GENERAL_WORDS + ARCH_VECTOR_WORDS + ALLOCATOR_STACK / ARCH_WORD];
    size_t count = read_registers(thread, words);
    uint64_t top = thread->registers.stack_pointer / ARCH_WORD * ARCH_WORD;

    for (uint64_t offset = 0; offset < ALLOCATOR_STACK; offset += ARCH_WORD)
        words[count++] = window_word(&state->window, top + offset);
    for (size_t i = 0; i < count; i++) {
        add_unrecorded(state, words[i], size);
        add_unrecorded(state, words[i] + CHUNKS_HEADER, size);
    }
}

static void add_moving_blocks(struct scan_state *state)
{
    struct remote_layout_thread thread = {0};
    uint64_t largest = 0;

    remote_read(&state->remote, state->tracker.layout.newest_thread, &thread.older, ARCH_WORD);
    for (int count = 0; thread.older != 0 && count < MAX_THREAD_STATES; count++) {
        if (!remote_read(&state->remote, thread.older, &thread, sizeof thread))
            break;
        if (thread.moving != 0) {
            add_unrecorded(state, thread.moving, thread.moving_size);
            largest = MAX(largest, MAX(thread.moving_size, ARCH_WORD));
        }
    }
    /* Any thread may be the owner, whose id is that of another pid namespace for all we know. */
    for (size_t i = 0; largest > 0 && i < state->stop->count; i++) {
        if (scan_state_is_running(state, &state->stop->threads[i]))
            add_realloc_target(state, &state->stop->threads[i], largest);
    }
}

/* What reached them in the parent, such as its other threads, may not have come through fork. */
static void add_inherited_blocks(struct scan_state *state)
{
    for (size_t i = 0; i < state->graph.nodes.count; i++) {
        if (state->graph.nodes.items[i].site < state->tracker.first_site)
            graph_add_word(&state->graph, state->graph.nodes.items[i].address);
    }
}

/* A server may leave its one pointer to a connection with the kernel, as an event's data. */
static void add_epoll_data(void *graph, uint64_t data)
{
    graph_add_word(graph, data & GRAPH_ADDRESS_MASK);
}

/* Likewise as the value that a timer sends with its signal. */
static void add_timer_values(struct scan_state *state)
{
    FILE *timers = remote_file(&state->remote, "../../timers");
    char line[128];

    if (timers == NULL)
        return;
    while (fgets(line, sizeof line, timers) != NULL) {
        const char *slash = strchr(line, '/');

        if (strncmp(line, "signal:", strlen("signal:")) == 0 && slash != NULL)
            graph_add_word(&state->graph, strtoull(slash + 1, NULL, 16) & GRAPH_ADDRESS_MASK);
    }
    fclose(timers);
}

/* Only glibc's blocks from before an attach can be told from free memory. */
static void add_older_heap(struct scan_state *state)
{
    struct spans older = {0}, blocks = {0};

    if (!(state->tracker.flags & LEDGER_ATTACHED) || tracker_serves_glibc(&state->tracker))
        return;
    spans_add_all(&older, &state->heaps.all);
    if (state->malloc_is_glibc)
        spans_remove(&older, &state->heaps.arenas, NULL);
    for (size_t i = 0; i < state->graph.nodes.count; i++) {
        const struct blocks_item *block = &state->graph.nodes.items[i];

        spans_add(&blocks, block->address, roundup(blocks_end(block), (uint64_t)ARCH_WORD));
    }
    spans_remove(&older, &blocks, NULL);
    spans_add_all(&state->roots, &older);
    spans_free(&older);
    spans_free(&blocks);
}

void roots_find(struct scan_state *state)
{
    const struct spans *written = &state->window.written;

    for (size_t i = 0; i < written->count; i++)
        spans_add(&state->roots, written->items[i].start, written->items[i].end);
    spans_remove(&state->roots, &state->tracker.spans, NULL);
    spans_remove(&state->roots, &state->heaps.all, NULL);
    spans_remove(&state->roots, &state->dead_stack, NULL);
    chunks_remove_bins(state);
    add_older_heap(state);
    for (size_t i = 0; i < state->stop->count; i++)
        add_registers(state, &state->stop->threads[i]);
    add_moving_blocks(state);
    add_inherited_blocks(state);
    remote_visit_epoll_data(&state->remote, add_epoll_data, &state->graph);
    add_timer_values(state);
}
