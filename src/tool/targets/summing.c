#include "targets/summing.h"

#include "base/array.h"
#include "base/buffer.h"
#include "files/snapshot.h"
#include "profile/merge.h"
#include "profile/process_name.h"
#include "targets/load.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

struct summing summing_open(const struct summing_plan *plan)
{
    return (struct summing){*plan, .all = profile_create(), .sum = profile_create()};
}

void summing_close(struct summing *summing)
{
    for (size_t i = 0; i < summing->count; i++)
        profile_free(summing->items[i]);
    free((void *)summing->items);
    intern_free(&summing->keys);
    profile_free(summing->all);
    profile_free(summing->sum);
}

static struct profile *group_of(struct summing *summing, const char *key)
{
    uint32_t number = intern_text(&summing->keys, key != NULL ? key : "");

    if (number == summing->count) {
        summing->items = (struct profile **)memory_grow((void *)summing->items, &summing->capacity,
                                                        number + 1, sizeof(struct profile *));
        summing->items[summing->count++] = profile_create();
    }
    return summing->items[number];
}

/* Its processes are all of one class. */
static bool add_part(struct summing *summing, const struct profile *part, struct error *error)
{
    const struct profile_process *first = &part->processes[0];

    if (!selection_takes(&summing->plan.selection, first))
        return true;
    if (summing->plan.extra == SUMMING_PEAKS)
        return merge_add_as(group_of(summing, first->executable), part, MERGE_HIGHEST_PEAK, error);
    if (!merge_add(summing->sum, part, error))
        return false;
    if (summing->plan.extra == SUMMING_PLAIN)
        return true;

    char *key = selection_class_of(first);
    bool is_added = merge_add_as(group_of(summing, key), part, MERGE_HIGHEST_PEAK, error);

    free(key);
    return is_added;
}

static struct profile *load_part(const char *bytes, size_t size, const char *name,
                                 struct error *error)
{
    int file = memfd_create("part", MFD_CLOEXEC);
    struct profile *part = NULL;

    if (file < 0 || write(file, bytes, size) != (ssize_t)size)
        error_set(error, "cannot divide %s into its programs: %s", name, strerror(errno));
    else
        part = load_descriptor(file, name, LOAD_ALL, error);
    if (file >= 0)
        close(file);
    return part;
}

static bool add_parts(struct summing *summing, const struct profile *sum, const char *name,
                      struct error *error)
{
    bool is_added = true;

    for (size_t at = 0; is_added && at < sum->parts_size;) {
        uint64_t size = UINT64_MAX;

        if (sum->parts_size - at >= sizeof size) {
            memcpy(&size, sum->parts + at, sizeof size);
            at += sizeof size;
        }
        if (size > sum->parts_size - at)
            return fail(error, "%s is damaged: its parts are malformed", name);

        struct profile *part = load_part(sum->parts + at, size, name, error);

        if (part != NULL) {
            merge_take_names(part, sum);
            for (size_t i = 1; i < part->process_count; i++)
                part->peak.is_combined |=
                    !process_name_same_process(part->processes, &part->processes[i]);
        }
        is_added = part != NULL && add_part(summing, part, error);
        profile_free(part);
        at += size;
    }
    return is_added;
}

bool summing_add(struct summing *summing, const struct profile *profile, const char *name,
                 struct error *error)
{
    const struct summing_plan *plan = &summing->plan;
    size_t taken = 0;

    for (size_t i = 0; i < profile->process_count; i++) {
        profile_add_process(summing->all, &profile->processes[i]);
        taken += selection_takes(&plan->selection, &profile->processes[i]);
    }

    bool is_whole = taken == profile->process_count;

    if (taken == 0)
        return true;
    if (profile->process_count == 1)
        return add_part(summing, profile, error);
    if (profile->parts_size > 0 && !(is_whole && plan->extra == SUMMING_PLAIN))
        return add_parts(summing, profile, name, error);
    summing->lacks_parts = true;
    if (is_whole && plan->extra != SUMMING_PEAKS)
        return merge_add(summing->sum, profile, error);
    return fail(error,
                "%s is a sum of %zu processes that an earlier nmt stored, and cannot be divided by "
                "--only or --running; record it again",
                name, profile->process_count);
}

bool summing_take(struct summing *summing, struct profile *profile, const char *name,
                  struct error *error)
{
    if (profile->process_count == 1 && summing->plan.extra == SUMMING_PLAIN &&
        selection_takes(&summing->plan.selection, profile->processes)) {
        profile_add_process(summing->all, profile->processes);
        return merge_take(&summing->sum, profile, error);
    }

    bool is_added = summing_add(summing, profile, name, error);

    profile_free(profile);
    return is_added;
}

static bool keep_parts(struct summing *summing, const char *name, struct error *error)
{
    struct buffer all = {0};
    bool is_kept = true;

    for (size_t i = 0; is_kept && i < summing->count; i++) {
        struct buffer part;

        is_kept = snapshot_write(summing->items[i], buffer_open(&part), name, error);
        buffer_close(&part);
        buffer_add(&all, &(uint64_t){part.size}, sizeof(uint64_t));
        buffer_add(&all, part.bytes, part.size);
        free(part.bytes);
    }
    summing->sum->parts = arena_copy(&summing->sum->arena, all.bytes, all.size);
    summing->sum->parts_size = all.size;
    free(all.bytes);
    return is_kept;
}

struct profile *summing_finish(struct summing *summing, const char *name, struct error *error)
{
    const struct summing_plan *plan = &summing->plan;
    struct profile *sum = summing->sum;

    if (!selection_check(&plan->selection, summing->all, name, error))
        return NULL;
    for (size_t i = 0; plan->extra == SUMMING_PEAKS && i < summing->count; i++) {
        if (!merge_add_as(sum, summing->items[i], MERGE_ADDED_PEAKS, error))
            return NULL;
    }
    if (plan->extra == SUMMING_PARTS && sum->process_count > 1 && !summing->lacks_parts &&
        !keep_parts(summing, name, error))
        return NULL;
    selection_carry_doubts(sum, summing->all);
    sum->is_selected = sum->process_count < summing->all->process_count;
    summing->sum = NULL;
    return sum;
}
