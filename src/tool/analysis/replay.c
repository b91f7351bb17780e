#include "analysis/replay.h"

#include "analysis/growth.h"
#include "base/array.h"
#include "targets/folder_index.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

struct replay_process {
    const char *unread; /* the path of its latest snapshot, until that is counted */
    struct share {
        size_t series;
        uint64_t value;
    } * shares; /* what it adds to the sums */
    size_t count, capacity;
    struct replay_holder holder;
};

bool replay_open(struct replay *replay, const char *folder, const struct profile *sum,
                 struct error *error)
{
    bool is_read = timeline_read(&replay->timeline, folder, sum, GROWTH_MIN_INSTANTS, error);

    replay->processes = memory_allocate(replay->timeline.process_count, sizeof *replay->processes);
    return is_read;
}

void replay_close(struct replay *replay)
{
    for (size_t i = 0; i < replay->timeline.process_count; i++)
        free(replay->processes[i].shares);
    free(replay->processes);
    free(replay->sums);
    timeline_free(&replay->timeline);
}

void replay_add(struct replay *replay, size_t series, uint64_t value)
{
    struct replay_process *process = replay->counting;

    replay->series_count = MAX(replay->series_count, series + 1);
    replay->sums =
        memory_grow_zeroed(replay->sums, &replay->capacity, series + 1, sizeof *replay->sums);
    if (value == 0)
        return;
    ARRAY_APPEND(process->shares, process->count, process->capacity, (struct share){series, value});
    replay->has_overflowed |=
        __builtin_add_overflow(replay->sums[series], value, &replay->sums[series]);
}

struct replay_holder *replay_holders(const struct replay *replay)
{
    struct replay_holder *holders = memory_allocate(replay->series_count, sizeof *holders);

    for (size_t i = 0; i < replay->timeline.process_count; i++) {
        const struct replay_process *process = &replay->processes[i];

        for (const struct share *share = process->shares;
             share != NULL && share < process->shares + process->count; share++) {
            if (share->value > holders[share->series].value) {
                holders[share->series] = process->holder;
                holders[share->series].value = share->value;
            }
        }
    }
    return holders;
}

static void withdraw(struct replay *replay, struct replay_process *process, const char *next_path)
{
    for (size_t i = 0; i < process->count; i++)
        replay->sums[process->shares[i].series] -= process->shares[i].value;
    free(process->shares);
    *process = (struct replay_process){.unread = next_path};
}

/* A file that is gone stays unread. */
static bool catch_up(struct replay *replay, struct replay_process *process, struct error *error)
{
    const char *path = process->unread;
    struct profile *profile = NULL;

    if (path != NULL && !folder_index_load(path, LOAD_ALL, &profile, error))
        return false;
    if (profile != NULL) {
        process->unread = NULL;
        process->holder.pid = profile->processes[0].pid;
        if (profile->processes[0].executable != NULL)
            snprintf(process->holder.name, sizeof process->holder.name, "%s",
                     basename(profile->processes[0].executable));
        replay->counting = process;
        replay->count(replay, profile);
        replay->snapshot_count++;
        profile_free(profile);
    }
    return !replay->has_overflowed ||
           fail(error, "with %s the totals add up to more than 2^64; a file is damaged", path);
}

bool replay_seek(struct replay *replay, size_t instant, bool *is_whole, struct error *error)
{
    const struct timeline *timeline = &replay->timeline;

    for (; replay->next_event < timeline->event_count; replay->next_event++) {
        const struct timeline_event *event = &timeline->events[replay->next_event];
        struct replay_process *process = &replay->processes[event->process];

        if (event->instant > instant)
            break;
        withdraw(replay, process, event->path);
        if (event->instant == instant && !catch_up(replay, process, error))
            return false;
    }
    *is_whole = true;
    for (size_t i = 0; i < timeline->process_count; i++) {
        if (!catch_up(replay, &replay->processes[i], error))
            return false;
        *is_whole &= replay->processes[i].unread == NULL;
    }
    return true;
}
