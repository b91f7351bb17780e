#include "proc/window.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { WINDOW_BYTES = 128 << 10 /* stays in the processor's cache */ };

static bool begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool may_be_written(const struct maps_entry *entry)
{
    bool is_device = begins_with(entry->name, "/dev/") && !begins_with(entry->name, "/dev/zero") &&
                     !begins_with(entry->name, "/dev/shm/") && entry->hugetlb == 0;

    /* Shared memory with no name counts as a deleted file. */
    return !is_device && maps_is_used(entry) &&
           (!entry->shared || entry->writable || entry->deleted);
}

static void open_without(struct window *window, const struct remote *remote,
                         const struct maps *maps, uint64_t excluded)
{
    *window = (struct window){.remote = remote, .words = memory_allocate(WINDOW_BYTES, 1)};
    for (size_t i = 0; i < maps->count; i++) {
        const struct maps_entry *entry = &maps->entries[i];

        /* Whatever its protection is now: a program may seal what it has written. */
        if (may_be_written(entry))
            remote_touched(remote, (struct span){entry->start, entry->end},
                           excluded | (entry->shared ? 0 : REMOTE_FILE), &window->written);
    }
}

void window_open(struct window *window, const struct remote *remote, const struct maps *maps)
{
    open_without(window, remote, maps, 0);
}

void window_open_present(struct window *window, const struct remote *remote,
                         const struct maps *maps)
{
    open_without(window, remote, maps, REMOTE_SWAPPED);
}

void window_close(struct window *window)
{
    spans_free(&window->written);
    spans_free(&window->unreadable);
    free(window->words);
    *window = (struct window){0};
}

/* Moves the range's start to a word that the window then holds, or to its end. */
static void move(struct window *window, struct span *range)
{
    const struct spans *written = &window->written;

    while (range->start < range->end) {
        size_t index = spans_search(written, range->start);

        range->start =
            index < written->count ? MAX(range->start, written->items[index].start) : range->end;
        if (range->start >= range->end)
            return;

        uint64_t page = arch_page_down(range->start);
        size_t got = remote_read_some(window->remote, page, window->words,
                                      MIN(written->items[index].end - page, WINDOW_BYTES));

        window->held = (struct span){page, page + arch_page_down(got)};
        if (got >= arch_page())
            return;
        range->start = page + arch_page();
        /* A page that seems swapped out, but cannot be fetched, is a mark such as a guard. The
         * process cannot read it either. */
        remote_touched(window->remote, (struct span){page, range->start}, REMOTE_SWAPPED,
                       &window->unreadable);
    }
}

const uint64_t *window_next(struct window *window, struct span *range, size_t *count)
{
    if (range->start < window->held.start || range->start >= window->held.end)
        move(window, range);
    if (range->start >= range->end)
        return NULL;

    const uint64_t *words = window->words + (range->start - window->held.start) / ARCH_WORD;
    uint64_t end = MIN(range->end, window->held.end);

    *count = (end - range->start) / ARCH_WORD;
    range->start = end;
    return words;
}

uint64_t window_word(struct window *window, uint64_t address)
{
    struct span range = {address, address + ARCH_WORD};
    size_t count;
    const uint64_t *word = address % ARCH_WORD == 0 ? window_next(window, &range, &count) : NULL;

    return word != NULL ? *word : 0;
}
