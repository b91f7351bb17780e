#include "targets/timeline.h"

#include "base/array.h"
#include "targets/folder_index.h"

#include <sys/param.h>

#define NEVER UINT64_MAX

/* One image of one process. */
struct life {
    uint64_t started_ns, ended_ns;
    size_t first, last;  /* the instants of its snapshots; SIZE_MAX if it has none */
    struct life *origin; /* the first image of its process */
    size_t event;        /* of an origin: the process's latest so far, plus one */
};

struct builder {
    struct timeline *timeline;
    struct life *lives;
};

static int compare_times(const void *left, const void *right)
{
    const struct timeline_event *a = left, *b = right;

    return ARRAY_ORDER_BY({a->ns, b->ns}, {a->process, b->process});
}

static int compare_instants(const void *left, const void *right)
{
    const struct timeline_event *a = left, *b = right;

    return a->instant != b->instant ? array_order(a->instant, b->instant) : compare_times(a, b);
}

static void take_members(struct builder *builder, const struct folder_file *file)
{
    struct timeline *timeline = builder->timeline;
    struct life *life = NULL;

    for (const struct profile_process *before = NULL; file != NULL;
         before = &file->process, file = folder_index_next(file)) {
        const struct profile_process *process = &file->process;
        bool goes_on = before != NULL && process_name_same_process(before, process);

        if (!goes_on || !process_name_same_image(before, process)) {
            struct life *next = &builder->lives[timeline->process_count++];

            *next = (struct life){process->started_ns, NEVER, SIZE_MAX, SIZE_MAX, next, 0};
            if (goes_on) {
                life->ended_ns = MIN(life->ended_ns, process->started_ns);
                next->origin = life->origin;
            }
            life = next;
        } else if (before->taken_ns == process->taken_ns && process->state == PROFILE_RUNNING) {
            continue; /* a copy */
        }
        if (process->state != PROFILE_RUNNING) {
            life->ended_ns =
                MIN(life->ended_ns, process->ended_ns != 0 ? process->ended_ns : process->taken_ns);
            continue;
        }
        timeline->events[timeline->event_count++] = (struct timeline_event){
            .process = timeline->process_count - 1,
            .path = memory_format("%s", file->path),
            .ns = process->taken_ns,
        };
    }
}

/* The event after the longest pause between `from` and `to`. */
static size_t find_pause(const struct timeline_event *events, size_t from, size_t to)
{
    size_t best = to;

    for (size_t i = to; i > from; i--) {
        if (events[i].ns - events[i - 1].ns > events[best].ns - events[best - 1].ns)
            best = i;
    }
    return best;
}

static void close_round(struct builder *builder, size_t start, size_t end)
{
    struct timeline *timeline = builder->timeline;

    for (size_t i = start; i < end; i++) {
        struct life *life = &builder->lives[timeline->events[i].process];

        life->last = timeline->events[i].instant = timeline->instant_count;
        if (life->first == SIZE_MAX)
            life->first = life->last;
    }
    timeline->instants_ns[timeline->instant_count++] = timeline->events[end - 1].ns;
}

/* A round has ended, somewhere in between, when a process appears a second time. */
static void find_rounds(struct builder *builder)
{
    struct timeline *timeline = builder->timeline;
    size_t start = 0;

    qsort(timeline->events, timeline->event_count, sizeof *timeline->events, compare_times);
    for (size_t i = 0; i < timeline->event_count; i++) {
        struct life *life = builder->lives[timeline->events[i].process].origin;

        if (life->event > start && timeline->events[life->event - 1].ns < timeline->events[i].ns) {
            size_t end = find_pause(timeline->events, life->event - 1, i);

            close_round(builder, start, end);
            start = end;
        }
        life->event = i + 1;
    }
    if (start < timeline->event_count)
        close_round(builder, start, timeline->event_count);
}

/* The first instant at which the process is gone. One that left no word may have missed a round. */
static size_t end_of(const struct timeline *timeline, const struct life *life)
{
    size_t instant = life->last;

    if (life->ended_ns == NEVER)
        return instant + 2;
    while (instant < timeline->instant_count && timeline->instants_ns[instant] < life->ended_ns)
        instant++;
    return instant;
}

/* Retention may have deleted a part of the first round, and a run that is over may have been
 * stopping its workers during the last. Neither is a change in what the program holds. */
static void trim(const struct builder *builder, size_t least_instants)
{
    struct timeline *timeline = builder->timeline;
    bool is_cut = false, is_over = true, is_stopping = false;

    for (size_t i = 0; i < timeline->process_count; i++) {
        const struct life *life = &builder->lives[i];

        if (life->first == SIZE_MAX)
            continue;
        is_cut |= life->first == 1 && life->started_ns < timeline->instants_ns[0];
        is_over &= life->ended_ns != NEVER;
        is_stopping |= end_of(timeline, life) == timeline->instant_count - 1;
    }
    if (is_over && is_stopping && timeline->instant_count > least_instants)
        timeline->instant_count--;
    if (is_cut && timeline->instant_count > least_instants)
        timeline->first_instant = 1;
}

static void add_ends(const struct builder *builder)
{
    struct timeline *timeline = builder->timeline;

    for (size_t i = 0; i < timeline->process_count; i++) {
        if (builder->lives[i].first != SIZE_MAX) {
            timeline->events[timeline->event_count++] = (struct timeline_event){
                .instant = end_of(timeline, &builder->lives[i]), .process = i, .ns = NEVER};
        }
    }
    qsort(timeline->events, timeline->event_count, sizeof *timeline->events, compare_instants);
}

bool timeline_read(struct timeline *timeline, const char *folder, const struct profile *sum,
                   size_t least_instants, struct error *error)
{
    struct builder builder = {.timeline = timeline};
    struct folder_index index = {AT_FDCWD, folder, .pattern = FOLDER_INDEX_SNAPSHOTS};
    bool is_listed = folder_index_update(&index, error);
    const struct folder_file *first = folder_index_first_of(&index, sum);
    size_t count = HASH_COUNT(index.files);

    *timeline = (struct timeline){0};
    if (is_listed && first != NULL) {
        timeline->events = memory_allocate(2 * count, sizeof *timeline->events);
        timeline->instants_ns = memory_allocate(count, sizeof *timeline->instants_ns);
        builder.lives = memory_allocate(count, sizeof *builder.lives);
        take_members(&builder, first);
        find_rounds(&builder);
        add_ends(&builder);
        trim(&builder, least_instants);
    }
    folder_index_free(&index);
    free(builder.lives);
    return is_listed;
}

void timeline_free(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->event_count; i++)
        free(timeline->events[i].path);
    free(timeline->events);
    free(timeline->instants_ns);
}
