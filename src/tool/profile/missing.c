#include "profile/missing.h"

#include "base/array.h"
#include "profile/process_name.h"

#include <sys/param.h>

/* One process, with all its images. */
struct member {
    uint64_t key, elder;
    int64_t children;
    int64_t started;    /* less those that are known to be untracked */
    int64_t successors; /* images that replaced one, less the later images that are here */
    bool is_running;
};

static int compare_keys(const void *left, const void *right)
{
    return array_order(((const struct member *)left)->key, ((const struct member *)right)->key);
}

/* Returns how many there are. They are sorted by key. */
static size_t list_members(const struct profile *sum, struct member *members)
{
    size_t count = 0;

    for (size_t i = 0; i < sum->process_count; i++) {
        const struct profile_process *image = &sum->processes[i];
        struct ledger_name name = process_name_of(image);

        members[i] = (struct member){file_names_process_key(&name),
                                     image->gauges[LEDGER_ELDER],
                                     (int32_t)image->gauges[LEDGER_CHILDREN],
                                     (int32_t)(image->gauges[LEDGER_STARTED_CHILDREN] -
                                               image->events[LEDGER_UNTRACKED_CHILDREN]),
                                     image->state == PROFILE_REPLACED,
                                     image->state == PROFILE_RUNNING};
    }
    ARRAY_SORT(members, sum->process_count, compare_keys);
    for (size_t i = 0; i < sum->process_count; i++) {
        if (count == 0 || members[count - 1].key != members[i].key) {
            members[count++] = members[i];
            continue;
        }

        struct member *member = &members[count - 1];

        member->elder = MAX(member->elder, members[i].elder);
        member->children += members[i].children;
        member->started += members[i].started;
        member->successors += members[i].successors - 1;
        member->is_running |= members[i].is_running;
    }
    return count;
}

/* Every process but the first was started by another. An orphan cannot tell by which, so the run is
 * balanced as a whole. */
static int64_t count_unanswered_starts(const struct member *members, size_t count)
{
    int64_t started = 0;

    for (size_t i = 0; i < count; i++)
        started += members[i].is_running ? 0 : MAX(members[i].started, 0);
    return started - ((int64_t)count - 1);
}

/* Those whose last report is of an image that another replaced. One that left the run looks the
 * same, but counts as an untracked child. */
static int64_t count_cut_short(const struct profile *sum, const struct member *members,
                               size_t count)
{
    int64_t cut_short = -(int64_t)profile_event(sum, LEDGER_UNTRACKED_CHILDREN);

    for (size_t i = 0; i < count; i++)
        cut_short += members[i].successors > 0;
    return MAX(cut_short, 0);
}

void missing_count(struct profile *sum)
{
    struct member *members = memory_allocate(sum->process_count, sizeof *members);
    size_t count = list_members(sum, members);
    int64_t missing = 0;
    bool has_first = false; /* any other process that is absent is missed by its elder */

    for (size_t i = 0; i < count; i++) {
        struct member *elder =
            ARRAY_FIND(&(struct member){.key = members[i].elder}, members, count, compare_keys);

        if (elder != NULL)
            elder->children--;
        else if (members[i].elder == LEDGER_UNKNOWN_ELDER)
            missing--;
    }
    for (size_t i = 0; i < count; i++) {
        missing += members[i].is_running ? 0 : MAX(members[i].children, 0);
        has_first |= members[i].elder <= LEDGER_UNKNOWN_ELDER;
    }
    missing = MAX(MAX(missing, 0), count_unanswered_starts(members, count)) + !has_first;
    missing += count_cut_short(sum, members, count);
    if (count > 0)
        sum->processes[0].gauges[LEDGER_MISSING_REPORTS] = (uint64_t)missing;
    free(members);
}
