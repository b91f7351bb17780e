#include "files/ledger_view.h"

#include "base/array.h"
#include "format/ledger_blocks.h"
#include "format/ledger_runtimes.h"
#include "proc/recovery.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

static const size_t least_sizes[] = {
    [LEDGER_PENDING] = sizeof(struct ledger_record),
    [LEDGER_TEXT] = offsetof(struct ledger_text, text),
    [LEDGER_MODULE] = offsetof(struct ledger_module, path),
    [LEDGER_SYMBOL] = offsetof(struct ledger_symbol, name),
    [LEDGER_SITE] = sizeof(struct ledger_site), /* none of version 1 is shorter */
    [LEDGER_COUNTERS] = sizeof(struct ledger_counters),
    [LEDGER_TAG] = offsetof(struct ledger_tag, name),
    [LEDGER_REGIONS] = sizeof(struct ledger_regions),
    [LEDGER_CODE] = offsetof(struct ledger_code, name),
    [LEDGER_CALL] = sizeof(struct ledger_call),
    [LEDGER_RUNTIME] = sizeof(struct ledger_runtime),
    [LEDGER_LINE] = offsetof(struct ledger_line, text),
    [LEDGER_LINK] = sizeof(struct ledger_link),
    [LEDGER_SIZE_COUNTERS] = sizeof(struct ledger_counters),
    [LEDGER_COHORTS] = sizeof(struct ledger_cohorts),
};

static struct {
    const struct ledger_view *volatile view;
    sigjmp_buf escape;
    struct sigaction previous;
} guard;

static void on_bus_error(int number, siginfo_t *information, void *context)
{
    (void)context;
    if ((uintptr_t)information->si_addr - (uintptr_t)guard.view->bytes < guard.view->mapped)
        siglongjmp(guard.escape, 1);
    sigaction(number, &guard.previous, NULL);
    (void)raise(number);
}

static bool read_guarded(struct ledger_view *view, bool (*reader)(void *context), void *context)
{
    if (sigsetjmp(guard.escape, 1) != 0)
        return input_cut_short(view->input);
    return reader(context);
}

bool ledger_view_read(struct ledger_view *view, bool (*reader)(void *context), void *context)
{
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};

    /* A mapping, since pread could tear a counter. */
    view->mapped = view->scanned;
    view->bytes = mmap(NULL, view->mapped, PROT_READ, MAP_SHARED, view->input->descriptor, 0);
    if (view->bytes == MAP_FAILED)
        return input_unreadable(view->input);

    view->recovery = view->live ? recovery_open(view->input->descriptor) : NULL;
    guard.view = view;
    sigaction(SIGBUS, &action, &guard.previous);
    /* A cut within a page raises no signal: the rest of the page reads as zeros. */
    bool done = read_guarded(view, reader, context) && input_check_size(view->input, view->mapped);

    sigaction(SIGBUS, &guard.previous, NULL);
    guard.view = NULL;
    recovery_close(view->recovery);
    view->recovery = NULL;
    munmap(view->bytes, view->mapped);
    free(view->records.items);
    free(view->region_records.items);
    free(view->pending.items);
    return done;
}

bool ledger_view_check_used(const struct input *input, uint64_t used, uint64_t scanned)
{
    if (used < scanned || used > LEDGER_MAX_SIZE || used % LEDGER_ALIGNMENT != 0)
        return input_damaged(input, "its header gives an impossible length");
    return input_check_size(input, used);
}

static bool map_used(struct ledger_view *view)
{
    uint64_t used = ledger_view_header(view)->used;

    if (used == view->mapped)
        return true;
    if (!ledger_view_check_used(view->input, used, view->mapped))
        return false;
    void *bytes = mremap(view->bytes, view->mapped, used, MREMAP_MAYMOVE);

    if (bytes == MAP_FAILED)
        return input_unreadable(view->input);
    view->bytes = bytes;
    view->mapped = used;
    return true;
}

/* Reads the record's type, and lists the record if it is complete. */
static bool classify(struct ledger_view *view, struct ledger_span *span)
{
    const struct ledger_record *record = ledger_view_at(view, span->offset);
    uint32_t type = record->type;

    if (type >= sizeof least_sizes / sizeof *least_sizes)
        return input_damaged(view->input, "a record is of no known type");
    if (span->size < least_sizes[type])
        return input_damaged(view->input, "a record is too short for its type");
    span->type = type;
    if (type != LEDGER_PENDING)
        ARRAY_PUSH(&view->records, *span);
    if (type == LEDGER_REGIONS)
        ARRAY_PUSH(&view->region_records, *span);
    return true;
}

/* Backwards, so that a site's modules are looked at after the site was seen to be complete. */
static bool revisit_pending(struct ledger_view *view)
{
    for (size_t i = view->pending.count; i-- > 0;) {
        struct ledger_span *span = &view->pending.items[i];

        if (span->type == LEDGER_PENDING && !classify(view, span))
            return false;
    }
    return true;
}

static bool renew(const struct ledger_view *view)
{
    return view->recovery == NULL || recovery_renew(view->recovery) ||
           fail(view->input->error,
                "%s was deleted, and its process ended or called exec while it was being read",
                view->input->name);
}

bool ledger_view_scan(struct ledger_view *view)
{
    size_t known = view->records.count;

    if (!renew(view) || !map_used(view))
        return false;
    while (view->scanned < view->mapped) {
        const struct ledger_record *record = ledger_view_at(view, view->scanned);
        struct ledger_span span = {.offset = view->scanned, .size = record->size};

        if (span.size == 0 || span.size % LEDGER_ALIGNMENT != 0 ||
            span.size > view->mapped - span.offset)
            return input_damaged(view->input, "a record has an impossible size");
        if (!classify(view, &span))
            return false;
        if (span.type == LEDGER_PENDING && view->live)
            ARRAY_PUSH(&view->pending, span);
        view->scanned += span.size;
    }
    /* A copy reads in any order, so it may have a record's type from after its contents. */
    return revisit_pending(view) && (view->records.count == known || renew(view));
}

/* If the process has just ended, the next scan says so. */
struct ledger_pair ledger_view_recover_pair(const struct ledger_view *view,
                                            const struct ledger_pair *pair)
{
    uint64_t offset = (uint64_t)((const char *)pair - view->bytes);
    struct ledger_pair value;

    if (view->recovery->is_quiet || !recovery_read(view->recovery, offset, &value, sizeof value))
        return *pair;
    return value;
}

static int compare_offsets(const void *left, const void *right)
{
    const struct ledger_span *a = left, *b = right;

    return array_order(a->offset, b->offset);
}

void ledger_view_sort(struct ledger_view *view)
{
    /* Only a record that was once pending is found late. */
    if (view->pending.count > 0)
        ARRAY_SORT(view->records.items, view->records.count, compare_offsets);
}

size_t ledger_view_least_size(enum ledger_type type)
{
    return least_sizes[type];
}
