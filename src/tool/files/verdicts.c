#include "files/verdicts.h"

#include "base/memory.h"
#include "profile/amount.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define VERDICTS_MAGIC UINT64_C(0x4e414353544d4e89) /* "\x89NMTSCAN" */

/* Ends the file. Before it lie the verdicts, and then why the scan failed, if it did. */
struct footer {
    uint64_t pause_ns, unreadable_bytes;
    uint32_t count, problem_size;
    uint64_t magic;
};

static struct profile_amount at_most(struct profile_amount amount, struct profile_amount limit)
{
    return (struct profile_amount){MIN(amount.bytes, limit.bytes),
                                   MIN(amount.blocks, limit.blocks)};
}

static void move_to_lost(struct profile_figures *figures, struct profile_amount lost,
                         struct profile_amount indirect)
{
    figures->reachable = amount_less(amount_less(figures->reachable, lost), indirect);
    amount_add(&figures->lost, lost);
    amount_add(&figures->indirect, indirect);
}

void verdicts_apply(const struct verdicts *verdicts, struct profile *profile)
{
    profile->processes[0].scan = verdicts->scan;
    profile->processes[0].scan.problem = profile_string(profile, verdicts->scan.problem);
    if (!verdicts->scan.done)
        return;
    for (size_t i = 0; i <= profile->site_count; i++) {
        struct profile_figures *figures =
            i < profile->site_count ? &profile->sites[i].figures : &profile->total;

        figures->reachable = figures->live;
        figures->lost = figures->indirect = (struct profile_amount){0};
    }
    for (size_t i = 0; i < verdicts->count; i++) {
        const struct verdict *verdict = &verdicts->items[i];
        uint32_t site = profile_find_ledger_site(profile, (uint32_t)verdict->site);

        if (site == PROFILE_NONE)
            continue;

        struct profile_figures *figures = &profile->sites[site].figures;
        struct profile_amount lost = at_most(verdict->lost, figures->reachable);
        struct profile_amount indirect =
            at_most(verdict->indirect, amount_less(figures->reachable, lost));

        move_to_lost(figures, lost, indirect);
        move_to_lost(&profile->total, lost, indirect);
    }
}

bool verdicts_append(const struct verdicts *verdicts, int ledger)
{
    const struct profile_scan *scan = &verdicts->scan;
    struct footer footer = {scan->pause_ns, scan->unreadable_bytes, (uint32_t)verdicts->count,
                            scan->done ? 0 : (uint32_t)strlen(scan->problem), VERDICTS_MAGIC};
    struct iovec parts[] = {
        {verdicts->items, verdicts->count * sizeof *verdicts->items},
        {(void *)scan->problem, footer.problem_size},
        {&footer, sizeof footer},
    };
    struct stat status;

    errno = ENOSPC; /* if the write is short */
    return fstat(ledger, &status) == 0 &&
           pwritev(ledger, parts, sizeof parts / sizeof *parts, status.st_size) ==
               (ssize_t)(parts[0].iov_len + footer.problem_size + sizeof footer);
}

bool verdicts_load(const struct input *input, struct profile *profile)
{
    uint64_t used = profile->processes[0].ledger_bytes;
    struct footer footer;

    if (input->size < used + sizeof footer)
        return true;
    if (!input_read(input, &footer, sizeof footer, input->size - sizeof footer))
        return false;
    if (footer.magic != VERDICTS_MAGIC)
        return true;

    size_t size = footer.count * sizeof(struct verdict) + footer.problem_size;

    if (footer.count > LEDGER_MAX_SITES || footer.problem_size > ERROR_MAX ||
        size > input->size - used - sizeof footer)
        return input_damaged(input, "the result of its leak scan has an impossible size");

    struct verdict *items = memory_allocate(size + 1, 1);
    struct profile_scan scan = {footer.problem_size == 0, footer.pause_ns, footer.unreadable_bytes,
                                footer.problem_size == 0 ? NULL : (char *)(items + footer.count)};
    bool is_read = input_read(input, items, size, input->size - sizeof footer - size);

    if (is_read)
        verdicts_apply(&(struct verdicts){scan, items, footer.count}, profile);
    free(items);
    return is_read;
}
