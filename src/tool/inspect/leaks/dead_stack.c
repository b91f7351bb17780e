#include "inspect/leaks/dead_stack.h"

#include <string.h>
#include <sys/param.h>

enum {
    RED_ZONE = 128, /* below the stack pointer, where a function that calls nothing keeps data */
    WORD = sizeof(uint64_t),
    MAX_THREADS = 1 << 22,
    MAX_TLS_MODULES = 512,
};

/* glibc's thread descriptor, to which the thread pointer points. It lies at the top of the stack's
 * mapping, with the static TLS just below. Only the front has kept its layout over the years. */
struct descriptor {
    uint64_t self, dtv, self_again;
    uint64_t header[85];
    uint64_t next, previous; /* point to the `next` of a descriptor, or to a head in the loader */
    int32_t tid, unused;     /* not above 0 once the thread has ended */
    uint64_t rest[150];
};

static bool read_descriptor(const struct scan_state *scan, uint64_t address,
                            struct descriptor *descriptor)
{
    return spans_contain(&scan->window.written, address) &&
           remote_read(&scan->remote, address, descriptor, sizeof *descriptor) &&
           descriptor->self == address && descriptor->self_again == address;
}

/* Among the later fields are the start and the size of the mapping. 0 if they are not found. */
static uint64_t stack_start(const struct descriptor *descriptor)
{
    for (size_t i = 0; i + 1 < sizeof descriptor->rest / WORD; i++) {
        uint64_t start = descriptor->rest[i], size = descriptor->rest[i + 1];

        if (start != 0 && (start | size) % SPANS_PAGE == 0 && start < descriptor->self &&
            start + size - descriptor->self <= 2 * SPANS_PAGE)
            return start;
    }
    return 0;
}

/* A stack that is a block of the heap is scanned whole, like any other block. */
static void add(struct scan_state *scan, uint64_t start, uint64_t end)
{
    if (start != 0 && spans_bytes_within(&scan->heaps.all, start, end) == 0)
        spans_add(&scan->dead_stack, start, end / WORD * WORD);
}

/* A thread on a fiber's or a signal's stack may have live frames anywhere in its own. */
static void add_live_thread(struct scan_state *scan, const struct stop_thread *thread)
{
    uint64_t end = scan_state_is_running(scan, thread) ? thread->registers.rsp - RED_ZONE
                                                       : scan->exiting.stack_pointer;
    const struct maps_entry *entry = maps_find(&scan->maps, end);
    struct descriptor descriptor;

    if (entry != NULL && strcmp(entry->name, "[stack]") == 0)
        add(scan, entry->start, end);
    else if (read_descriptor(scan, thread->registers.fs_base, &descriptor) && end < descriptor.self)
        add(scan, stack_start(&descriptor), end);
}

/* glibc keeps the stack for reuse, and with it the descriptor and the TLS, which stay roots. */
static void add_ended_thread(struct scan_state *scan, const struct descriptor *descriptor)
{
    struct {
        uint64_t length, unused, generation, also_unused;
        struct {
            uint64_t block, to_free;
        } modules[MAX_TLS_MODULES];
    } dtv;
    size_t got = remote_read_some(&scan->remote, descriptor->dtv - 2 * WORD, &dtv, sizeof dtv);
    uint64_t start = stack_start(descriptor), end = descriptor->self;

    if (got < 4 * WORD)
        return;
    for (size_t i = 0; i < MIN(dtv.length, (got - 4 * WORD) / sizeof *dtv.modules); i++) {
        if (dtv.modules[i].block > start)
            end = MIN(end, dtv.modules[i].block);
    }
    add(scan, start, end);
}

static void follow_list(struct scan_state *scan, uint64_t link, uint64_t previous)
{
    struct descriptor descriptor;

    for (int count = 0; count < MAX_THREADS; count++) {
        if (!read_descriptor(scan, link - offsetof(struct descriptor, next), &descriptor) ||
            descriptor.previous != previous)
            return;
        if (descriptor.tid <= 0)
            add_ended_thread(scan, &descriptor);
        previous = link;
        link = descriptor.next;
    }
}

/* Only a descriptor that glibc still lists shows that the memory around it is still a stack. */
static void add_ended_threads(struct scan_state *scan, const struct maps_entry *loader)
{
    for (uint64_t head = loader->start; head < loader->end; head += WORD)
        follow_list(scan, window_word(&scan->window, head), head);
}

/* One thread may run on memory that is dead stack for another. */
static void wake_borrowed(struct scan_state *scan)
{
    struct spans in_use = {0};

    for (size_t i = 0; i < scan->stop->count; i++) {
        const struct stop_thread *thread = &scan->stop->threads[i];

        if (scan_state_is_running(scan, thread) &&
            spans_contain(&scan->dead_stack, thread->registers.rsp)) {
            struct span span =
                scan->dead_stack.items[spans_search(&scan->dead_stack, thread->registers.rsp)];

            spans_add(&in_use, span.start, span.end);
        }
    }
    spans_tidy(&in_use);
    spans_remove(&scan->dead_stack, &in_use, NULL);
    spans_free(&in_use);
}

void dead_stack_find(struct scan_state *scan)
{
    for (size_t i = 0; i < scan->stop->count; i++) {
        if (scan->stop->threads[i].state == STOP_HELD)
            add_live_thread(scan, &scan->stop->threads[i]);
    }
    for (size_t i = 0; i < scan->maps.count; i++) {
        const struct maps_entry *entry = &scan->maps.entries[i];

        if (entry->writable && strstr(entry->name, "/ld-linux") != NULL)
            add_ended_threads(scan, entry);
    }
    spans_tidy(&scan->dead_stack);
    wake_borrowed(scan);
}
