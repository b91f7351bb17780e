#include "inspect/descriptors.h"

#include "format/runtime.h"

#include <string.h>
#include <sys/param.h>

enum {
    MAX_THREADS = 1 << 22,
    LARGEST_DESCRIPTOR = 4096,
    LARGEST_STATIC_TLS = 1 << 30,
    /* Past the header. Only these have kept their places over the years. */
    NEXT = 0,
    PREVIOUS,
    TID,
    LATER_FIELDS,
    LATER_FIELD_COUNT = 150,
};

/* Among the later fields are the start and the size of the mapping. */
static struct span find_stack(const uint64_t *later, uint64_t address)
{
    uint64_t most_above = arch.is_tls_above ? LARGEST_STATIC_TLS : 2 * arch_page();

    for (size_t i = 0; i + 1 < LATER_FIELD_COUNT; i++) {
        uint64_t start = later[i], size = later[i + 1];

        if (start != 0 && arch_page_offset(start | size) == 0 && start < address &&
            start + size - address <= most_above)
            return (struct span){start, start + size};
    }
    return (struct span){0};
}

static size_t bytes_needed(void)
{
    return (arch.descriptor_header_words + LATER_FIELDS + LATER_FIELD_COUNT) * ARCH_WORD;
}

static bool parse(const uint64_t *words, uint64_t address, struct descriptor *descriptor)
{
    const uint64_t *fields = words + arch.descriptor_header_words;

    if (!arch_is_descriptor(words, address))
        return false;
    *descriptor = (struct descriptor){address,
                                      arch.is_tls_above ? 0 : words[1],
                                      fields[NEXT],
                                      fields[PREVIOUS],
                                      (int32_t)fields[TID],
                                      find_stack(fields + LATER_FIELDS, address)};
    return true;
}

static bool read_at(const struct window *window, uint64_t address, struct descriptor *descriptor)
{
    uint64_t words[LARGEST_DESCRIPTOR / ARCH_WORD];

    return spans_contain(&window->written, address) &&
           remote_read(window->remote, address, words, bytes_needed()) &&
           parse(words, address, descriptor);
}

/* Its size differs between releases. */
bool descriptors_find(const struct window *window, uint64_t thread_pointer,
                      struct descriptor *descriptor)
{
    if (!arch.is_tls_above)
        return read_at(window, thread_pointer, descriptor);

    const struct spans *written = &window->written;
    uint64_t words[LARGEST_DESCRIPTOR / ARCH_WORD];

    if (!spans_contain(written, thread_pointer - 1))
        return false;

    uint64_t start = written->items[spans_search(written, thread_pointer - 1)].start;
    size_t size = MIN(thread_pointer - start, sizeof words);

    start = thread_pointer - size;
    if (!remote_read(window->remote, start, words, size))
        return false;
    for (size_t below = bytes_needed(); below <= size; below += ARCH_WORD) {
        if (parse(words + (size - below) / ARCH_WORD, thread_pointer - below, descriptor))
            return true;
    }
    return false;
}

/* The lists moved to the loader in glibc 2.34. */
static bool may_have_lists(const struct maps_entry *entry)
{
    const char *name = basename(entry->name);

    return entry->writable && (runtime_is_loader(name) || runtime_is_named(name, "libpthread"));
}

struct visitor {
    void (*visit)(void *context, const struct descriptor *descriptor);
    void *context;
};

/* Returns whether it came round to the head. */
static bool follow(struct window *window, uint64_t head, bool goes_back, struct visitor visitor)
{
    uint64_t from = head, link = window_word(window, head + (goes_back ? ARCH_WORD : 0));
    struct descriptor descriptor;

    for (int count = 0;
         count < MAX_THREADS &&
         read_at(window, link - arch.descriptor_header_words * ARCH_WORD, &descriptor) &&
         (goes_back ? descriptor.next : descriptor.previous) == from;
         count++) {
        visitor.visit(visitor.context, &descriptor);
        from = link;
        link = goes_back ? descriptor.previous : descriptor.next;
    }
    return link == head;
}

void descriptors_visit(struct window *window, const struct maps *maps,
                       void (*visit)(void *context, const struct descriptor *descriptor),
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
