#include "files/verdicts.h"

#include "base/memory.h"
#include "profile/amount.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#define FOOTER_MAGIC UINT64_C(0x4e414353544d4e89) /* "\x89NMTSCAN" */

/* Follows the record's own header. Then comes the body: the verdicts, the owned blocks, why the
 * scan failed if it did, and what was unknown of the layout. */
struct head {
    uint64_t pause_ns, unreadable_bytes;
    struct profile_amount ignored;
    uint32_t count, owned_count, problem_size, layout_size;
    uint64_t knows_owners;
};

/* The first release ended the file with a body, and then this. */
struct footer {
    uint64_t pause_ns, unreadable_bytes;
    uint32_t count, problem_size;
    uint64_t magic;
};

void verdicts_free(struct verdicts *verdicts)
{
    free(verdicts->items);
    free(verdicts->owned);
    *verdicts = (struct verdicts){0};
}

static void move_to_lost(struct profile_figures *figures, struct profile_amount lost,
                         struct profile_amount indirect)
{
    figures->reachable = amount_less(amount_less(figures->reachable, lost), indirect);
    amount_add(&figures->lost, lost);
    amount_add(&figures->indirect, indirect);
}

static void make_reachable(struct profile_figures *figures)
{
    figures->reachable = figures->live;
    figures->lost = figures->indirect = (struct profile_amount){0};
}

void verdicts_apply(const struct verdicts *verdicts, struct profile *profile)
{
    profile->processes[0].scan = verdicts->scan;
    profile->processes[0].scan.problem = profile_string(profile, verdicts->scan.problem);
    profile->processes[0].scan.unknown_layout =
        profile_string(profile, verdicts->scan.unknown_layout);
    if (!verdicts->scan.done)
        return;
    make_reachable(&profile->total);
    for (size_t i = 0; i < profile->site_count; i++) {
        struct profile_figures figures = profile_figures_of(profile, i);

        make_reachable(&figures);
        profile_set_figures(profile, i, &figures);
    }
    for (size_t i = 0; i < verdicts->count; i++) {
        const struct verdict *verdict = &verdicts->items[i];
        uint32_t site = profile_find_ledger_site(profile, (uint32_t)verdict->site);

        if (site == PROFILE_NONE)
            continue;

        struct profile_figures figures = profile_figures_of(profile, site);
        struct profile_amount lost = amount_at_most(verdict->lost, figures.reachable);
        struct profile_amount indirect =
            amount_at_most(verdict->indirect, amount_less(figures.reachable, lost));

        move_to_lost(&figures, lost, indirect);
        profile_set_figures(profile, site, &figures);
        move_to_lost(&profile->total, lost, indirect);
    }
    profile->owned_count = 0;
    for (size_t i = 0; i < verdicts->owned_count; i++) {
        struct profile_owned owned = verdicts->owned[i];

        owned.site = profile_find_ledger_site(profile, owned.site);
        if (owned.owners >= i)
            owned.owners = PROFILE_NONE;
        profile_add_owned(profile, &owned);
    }
}

static uint64_t body_size(const struct head *head)
{
    return head->count * sizeof(struct verdict) + head->owned_count * sizeof(struct profile_owned) +
           head->problem_size + head->layout_size;
}

/* Claims a record as the library does. Returns its offset, or 0 with errno set. */
static uint64_t claim(int ledger, char *bytes, uint64_t capacity, uint64_t size)
{
    struct ledger_header *header = (struct ledger_header *)bytes;

    for (;;) {
        uint64_t offset = header->used;
        uint32_t taken = 0;

        if (offset > capacity || size > capacity - offset || offset % LEDGER_ALIGNMENT != 0) {
            errno = EFBIG;
            return 0;
        }
        /* A page with no storage would raise SIGBUS. */
        if ((errno = posix_fallocate(ledger, (off_t)offset, (off_t)size)) != 0)
            return 0;

        struct ledger_record *record = (struct ledger_record *)(bytes + offset);
        bool is_ours = atomic_compare_exchange_strong(&record->size, &taken, (uint32_t)size);

        atomic_compare_exchange_strong(&header->used, &(uint64_t){offset},
                                       offset + (is_ours ? size : taken));
        if (is_ours)
            return offset;
    }
}

static char *put(char *place, const void *bytes, size_t size)
{
    return size == 0 ? place : mempcpy(place, bytes, size);
}

/* Through a mapping and within the file's size, so RLIMIT_FSIZE has no say. */
bool verdicts_append(const struct verdicts *verdicts, int ledger)
{
    const struct profile_scan *scan = &verdicts->scan;
    struct head head = {
        .pause_ns = scan->pause_ns,
        .unreadable_bytes = scan->unreadable_bytes,
        .ignored = scan->ignored,
        .count = (uint32_t)verdicts->count,
        .owned_count = (uint32_t)verdicts->owned_count,
        .problem_size = scan->done ? 0 : (uint32_t)strlen(scan->problem),
        .layout_size = scan->unknown_layout == NULL ? 0 : (uint32_t)strlen(scan->unknown_layout),
        .knows_owners = scan->knows_owners,
    };
    uint64_t size = sizeof(struct ledger_record) + sizeof head + body_size(&head);
    struct stat status;

    if (fstat(ledger, &status) != 0)
        return false;

    uint64_t capacity = MIN((uint64_t)status.st_size, LEDGER_MAX_SIZE);
    char *bytes = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, ledger, 0);

    if (bytes == MAP_FAILED)
        return false;

    uint64_t offset = claim(ledger, bytes, capacity, roundup(size, (uint64_t)LEDGER_ALIGNMENT));

    if (offset != 0) {
        char *next = put(bytes + offset + sizeof(struct ledger_record), &head, sizeof head);

        next = put(next, verdicts->items, head.count * sizeof *verdicts->items);
        next = put(next, verdicts->owned, head.owned_count * sizeof *verdicts->owned);
        next = put(next, scan->problem, head.problem_size);
        put(next, scan->unknown_layout, head.layout_size);
        ((struct ledger_header *)bytes)->scan_record = offset;
    }
    munmap(bytes, capacity);
    return offset != 0;
}

/* `room` is how large the body can be. */
static bool load_body(const struct input *input, const struct head *head, uint64_t offset,
                      uint64_t room, struct profile *profile)
{
    uint64_t size = body_size(head);

    if (head->problem_size > ERROR_MAX || head->layout_size > ERROR_MAX ||
        size > MIN(room, LEDGER_MAX_SIZE))
        return input_damaged(input, "the result of its leak scan has an impossible size");

    struct verdict *items = memory_allocate(size, 1);
    struct profile_owned *owned = (struct profile_owned *)(items + head->count);
    const char *texts = (const char *)(owned + head->owned_count);
    char problem[ERROR_MAX + 1] = "", layout[ERROR_MAX + 1] = "";
    struct profile_scan scan = {
        .done = head->problem_size == 0,
        .pause_ns = head->pause_ns,
        .unreadable_bytes = head->unreadable_bytes,
        .problem = head->problem_size == 0 ? NULL : problem,
        .unknown_layout = head->layout_size == 0 ? NULL : layout,
        .ignored = head->ignored,
        .knows_owners = head->knows_owners != 0,
    };
    bool is_read = input_read(input, items, size, offset);

    memcpy(problem, texts, head->problem_size);
    memcpy(layout, texts + head->problem_size, head->layout_size);
    if (is_read)
        verdicts_apply(&(struct verdicts){scan, items, head->count, owned, head->owned_count},
                       profile);
    free(items);
    return is_read;
}

static bool load_by_footer(const struct input *input, struct profile *profile)
{
    uint64_t used = profile->processes[0].ledger_bytes, end = input->size - sizeof(struct footer);
    struct footer footer;

    if (input->size < used + sizeof footer)
        return true;
    if (!input_read(input, &footer, sizeof footer, end))
        return false;

    struct head head = {footer.pause_ns, footer.unreadable_bytes, .count = footer.count,
                        .problem_size = footer.problem_size};

    return footer.magic != FOOTER_MAGIC ||
           load_body(input, &head, end - body_size(&head), end - used, profile);
}

bool verdicts_load(const struct input *input, struct profile *profile)
{
    uint64_t offset;
    struct head head;

    if (!input_read(input, &offset, sizeof offset, offsetof(struct ledger_header, scan_record)))
        return false;
    if (offset == 0)
        return load_by_footer(input, profile);
    if (offset > input->size)
        return input_damaged(input, "the result of its leak scan has an impossible place");
    offset += sizeof(struct ledger_record) + sizeof head;
    return input_read(input, &head, sizeof head, offset - sizeof head) &&
           load_body(input, &head, offset, input->size - offset, profile);
}
