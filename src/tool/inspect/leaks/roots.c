#include "inspect/leaks/roots.h"

#include "inspect/leaks/chunks.h"

#include <string.h>
#include <sys/param.h>

enum {
    WORD = sizeof(uint64_t),
    REGISTER_WORDS = sizeof(struct user_regs_struct) / WORD,
    ALLOCATOR_STACK = 32 << 10, /* more than any realloc uses */
    MAX_THREAD_STATES = 1 << 22,
};

/* The thread's general registers, then the others. Returns their number. */
static size_t read_registers(const struct stop_thread *thread,
                             uint64_t words[REGISTER_WORDS + STOP_VECTOR_WORDS])
{
    memcpy(words, &thread->registers, sizeof thread->registers);
    return REGISTER_WORDS + stop_read_vectors(thread, words + REGISTER_WORDS);
}

void roots_add_if_launch(struct scan_state *scan, uint64_t address)
{
    const struct remote_layout *layout = &scan->tracker.layout;
    struct {
        uint64_t routine, argument;
    } launch;

    if (spans_contain(&scan->tracker.spans, address) &&
        (address < layout->library_start || address >= layout->library_end) &&
        spans_contain(&scan->window.written, address) &&
        remote_read(&scan->remote, address, &launch, sizeof launch))
        graph_add_word(&scan->graph, launch.argument & GRAPH_ADDRESS_MASK);
}

static void add_registers(struct scan_state *scan, const struct stop_thread *thread)
{
    uint64_t words[REGISTER_WORDS + STOP_VECTOR_WORDS];

    if (scan_state_is_running(scan, thread)) {
        for (size_t i = read_registers(thread, words); i-- > 0;) {
            roots_add_if_launch(scan, words[i]);
            if (words[i] != 0 && !spans_contain(&scan->dead_stack, words[i]))
                graph_add_word(&scan->graph, words[i] & GRAPH_ADDRESS_MASK);
        }
    } else if (thread->state == STOP_HELD) {
        /* Its stack and its TLS may be blocks. */
        graph_add_word(&scan->graph, scan->exiting.stack_pointer);
        graph_add_word(&scan->graph, thread->registers.fs_base);
    }
}

/* Makes a root of what may be a block of about `size` bytes that has no record. */
static void add_unrecorded(struct scan_state *scan, uint64_t address, uint64_t size)
{
    const struct blocks *blocks = &scan->graph.nodes;
    size_t rank = graph_rank(blocks->items, blocks->count, address);
    uint64_t end = address + size + size / 4 + 2 * CHUNKS_HEADER;

    if (!spans_contain(&scan->heaps.all, address) ||
        (rank > 0 && blocks_end(&blocks->items[rank - 1]) > address))
        return;
    if (rank < blocks->count)
        end = MIN(end, blocks->items[rank].address);
    spans_add(&scan->roots, address / WORD * WORD, end / WORD * WORD);
}

/* Only the allocator's frames know where the contents went, perhaps by the chunk's header. */
static void add_realloc_target(struct scan_state *scan, const struct stop_thread *thread,
                               uint64_t size)
{
    uint64_t words[REGISTER_WORDS + STOP_VECTOR_WORDS + ALLOCATOR_STACK / WORD];
    size_t count = read_registers(thread, words);
    uint64_t top = thread->registers.rsp / WORD * WORD;

    for (uint64_t offset = 0; offset < ALLOCATOR_STACK; offset += WORD)
        words[count++] = window_word(&scan->window, top + offset);
    for (size_t i = 0; i < count; i++) {
        add_unrecorded(scan, words[i], size);
        add_unrecorded(scan, words[i] + CHUNKS_HEADER, size);
    }
}

static void add_moving_blocks(struct scan_state *scan)
{
    struct remote_layout_thread state = {0};
    uint64_t largest = 0;

    remote_read(&scan->remote, scan->tracker.layout.newest_thread, &state.older, WORD);
    for (int count = 0; state.older != 0 && count < MAX_THREAD_STATES; count++) {
        if (!remote_read(&scan->remote, state.older, &state, sizeof state))
            break;
        if (state.moving != 0) {
            add_unrecorded(scan, state.moving, state.moving_size);
            largest = MAX(largest, MAX(state.moving_size, WORD));
        }
    }
    /* Any thread may be the owner, whose id is that of another pid namespace for all we know. */
    for (size_t i = 0; largest > 0 && i < scan->stop->count; i++) {
        if (scan_state_is_running(scan, &scan->stop->threads[i]))
            add_realloc_target(scan, &scan->stop->threads[i], largest);
    }
}

/* What reached them in the parent, such as its other threads, may not have come through fork. */
static void add_inherited_blocks(struct scan_state *scan)
{
    for (size_t i = 0; i < scan->graph.nodes.count; i++) {
        if (scan->graph.nodes.items[i].site < scan->tracker.first_site)
            graph_add_word(&scan->graph, scan->graph.nodes.items[i].address);
    }
}

/* A server may leave its one pointer to a connection with the kernel, as an event's data. */
static void add_epoll_data(void *graph, uint64_t data)
{
    graph_add_word(graph, data & GRAPH_ADDRESS_MASK);
}

void roots_find(struct scan_state *scan)
{
    const struct spans *written = &scan->window.written;

    for (size_t i = 0; i < written->count; i++)
        spans_add(&scan->roots, written->items[i].start, written->items[i].end);
    spans_remove(&scan->roots, &scan->tracker.spans, NULL);
    spans_remove(&scan->roots, &scan->heaps.all, NULL);
    spans_remove(&scan->roots, &scan->dead_stack, NULL);
    chunks_remove_bins(scan);
    for (size_t i = 0; i < scan->stop->count; i++)
        add_registers(scan, &scan->stop->threads[i]);
    add_moving_blocks(scan);
    add_inherited_blocks(scan);
    remote_visit_epoll_data(&scan->remote, add_epoll_data, &scan->graph);
}
