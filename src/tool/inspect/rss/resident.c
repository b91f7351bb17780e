#include "inspect/rss/resident.h"

#include <string.h>
#include <sys/param.h>

/* The present pages of one mapping. */
struct census {
    bool is_anonymous;
    struct spans *certain;
    uint64_t certain_bytes, shared_file_bytes;
    struct spans doubtful; /* shared through fork, or the zero page */
    struct spans away;     /* swapped out, or being moved by the kernel */
};

static void count_page(void *context, uint64_t page, uint64_t entry)
{
    struct census *census = context;
    /* Some kernels call the huge zero page a file's. */
    bool is_file = (entry & REMOTE_FILE) && !census->is_anonymous;

    if (!(entry & REMOTE_PRESENT)) {
        spans_add(&census->away, page, page + arch_page());
        return;
    }
    if (!is_file && !(entry & REMOTE_EXCLUSIVE)) {
        spans_add(&census->doubtful, page, page + arch_page());
        return;
    }
    spans_add(census->certain, page, page + arch_page());
    census->certain_bytes += arch_page();
    if (!(entry & REMOTE_EXCLUSIVE))
        census->shared_file_bytes += arch_page();
}

static uint64_t excess(uint64_t value, uint64_t over)
{
    return value > over ? value - over : 0;
}

/* Returns how many bytes were added. */
static uint64_t add_unless_zeros(struct spans *pages, const struct remote *remote, struct span span)
{
    static char zeros[ARCH_LARGEST_PAGE];
    char bytes[ARCH_LARGEST_PAGE];
    uint64_t added = 0;

    for (uint64_t start = span.start; start < span.end; start += sizeof bytes) {
        size_t got = remote_read_some(remote, start, bytes, MIN(span.end - start, sizeof bytes));

        for (size_t offset = 0; offset + arch_page() <= got; offset += arch_page()) {
            if (memcmp(bytes + offset, zeros, arch_page()) != 0) {
                spans_add(pages, start + offset, start + offset + arch_page());
                added += arch_page();
            }
        }
    }
    return added;
}

/* A device's own pages are doubtful too, and reading them may have effects. */
static bool is_safe_to_read(const struct maps_entry *entry)
{
    return !entry->shared && strncmp(entry->name, "/dev/", strlen("/dev/")) != 0;
}

/* A page that the kernel is moving, as it does to compact memory or split a huge page, seems
 * swapped out but counts as resident. Returns the bytes that cannot be told from those in swap. */
static uint64_t add_moving(struct census *census, const struct maps_entry *entry)
{
    uint64_t away = spans_bytes(&census->away);
    uint64_t missing =
        excess(entry->resident, census->certain_bytes + spans_bytes(&census->doubtful));
    uint64_t moving = MIN(missing, excess(away, entry->swapped));

    for (size_t i = 0; i < census->away.count && moving == away; i++)
        spans_add(census->certain, census->away.items[i].start, census->away.items[i].end);
    spans_free(&census->away);
    return moving == away ? 0 : moving;
}

static uint64_t add_mapping(struct spans *pages, const struct remote *remote,
                            const struct maps_entry *entry)
{
    struct census census = {.is_anonymous = maps_is_anonymous(entry), .certain = pages};

    remote_visit_pages(remote, (struct span){entry->start, entry->end}, count_page, &census);

    /* How much of the doubtful is real. The first estimate is too low if the mapping has grown. */
    uint64_t real = MAX(excess(entry->resident, census.certain_bytes),
                        excess(entry->resident_shared, census.shared_file_bytes));
    bool is_all_real = real >= spans_bytes(&census.doubtful);
    uint64_t unplaced = is_all_real ? 0 : real;

    for (size_t i = 0; i < census.doubtful.count; i++) {
        struct span span = census.doubtful.items[i];

        if (is_all_real)
            spans_add(pages, span.start, span.end);
        else if (unplaced > 0 && is_safe_to_read(entry))
            unplaced = excess(unplaced, add_unless_zeros(pages, remote, span));
    }
    unplaced += add_moving(&census, entry);
    spans_free(&census.doubtful);
    return unplaced;
}

uint64_t resident_find(struct spans *pages, const struct remote *remote, const struct maps *maps)
{
    uint64_t unplaced = 0;

    /* This passes by reservations of any size, hugetlbfs and most devices. */
    for (size_t i = 0; i < maps->count; i++) {
        if (maps->entries[i].resident > 0)
            unplaced += add_mapping(pages, remote, &maps->entries[i]);
    }
    spans_tidy(pages);
    return unplaced;
}
