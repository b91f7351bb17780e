#include "inspect/descriptors.h"

#include <string.h>

enum { MAX_THREADS = 1 << 22 };

bool descriptors_read(const struct window *window, uint64_t address,
                      struct arch_descriptor *descriptor)
{
    return spans_contain(&window->written, address) &&
           remote_read(window->remote, address, descriptor, sizeof *descriptor) &&
           descriptor->self == address && descriptor->self_again == address;
}

/* Among the later fields are the start and the size of the mapping. */
uint64_t descriptors_stack_start(const struct arch_descriptor *descriptor)
{
    for (size_t i = 0; i + 1 < sizeof descriptor->rest / ARCH_WORD; i++) {
        uint64_t start = descriptor->rest[i], size = descriptor->rest[i + 1];

        if (start != 0 && (start | size) % arch_page() == 0 && start < descriptor->self &&
            start + size - descriptor->self <= 2 * arch_page())
            return start;
    }
    return 0;
}

/* The lists moved to the loader in glibc 2.34. */
static bool may_have_lists(const struct maps_entry *entry)
{
    return entry->writable && (strstr(entry->name, "/ld-linux") != NULL ||
                               strstr(entry->name, "/libpthread-") != NULL);
}

struct visitor {
    void (*visit)(void *context, const struct arch_descriptor *descriptor);
    void *context;
};

/* Returns whether it came round to the head. */
static bool follow(struct window *window, uint64_t head, bool goes_back, struct visitor visitor)
{
    uint64_t from = head, link = window_word(window, head + (goes_back ? ARCH_WORD : 0));
    struct arch_descriptor descriptor;

    for (int count = 0;
         count < MAX_THREADS &&
         descriptors_read(window, link - offsetof(struct arch_descriptor, next), &descriptor) &&
         (goes_back ? descriptor.next : descriptor.previous) == from;
         count++) {
        visitor.visit(visitor.context, &descriptor);
        from = link;
        link = goes_back ? descriptor.previous : descriptor.next;
    }
    return link == head;
}

void descriptors_visit(struct window *window, const struct maps *maps,
                       void (*visit)(void *context, const struct arch_descriptor *descriptor),
                       void *context)
{
    for (const struct maps_entry *entry = maps->entries; entry < maps->entries + maps->count;
         entry++) {
        uint64_t end = may_have_lists(entry) ? entry->end : 0;

        /* A thread that has just begun or ended breaks the list of a running process. */
        for (uint64_t head = entry->start; head < end; head += ARCH_WORD) {
            if (!follow(window, head, false, (struct visitor){visit, context}))
                follow(window, head, true, (struct visitor){visit, context});
        }
    }
}
