#include "analysis/threads.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

void threads_stack(const struct threads *threads, const struct threads_row *row,
                   struct stack *stack)
{
    const struct thread_dump_task *task = row->task;

    stacks_show(threads->stacks,
                &(struct profile_site){task->locations, task->location_count,
                                       .end = task->location_count > 0 ? (uint8_t)task->end : 0,
                                       .chain_end = (uint8_t)task->chain_end},
                SIZE_MAX, stack);
}

/* Stacks are equal if they print alike, and equal frames have one address. */
static struct threads_row *make_rows(struct threads *threads, struct intern *numbers,
                                     const struct thread_dump_task *tasks, size_t count)
{
    struct threads_row *rows = memory_allocate(count, sizeof *rows);
    struct stack *stack = memory_allocate(1, sizeof *stack); /* with its padding zeroed */

    for (size_t i = 0; i < count; i++) {
        rows[i].task = &tasks[i];
        threads_stack(threads, &rows[i], stack);

        size_t size = (size_t)((char *)&stack->frames[stack->count] - (char *)&stack->end);

        if (tasks[i].location_count > 0)
            rows[i].stack_number = intern_add(numbers, &stack->end, size) + 1;
    }
    free(stack);
    return rows;
}

static void place_fibers(struct threads *threads)
{
    const struct thread_dump *dump = threads->dump;
    size_t next = 0;

    while (next < dump->fiber_count && dump->fibers[next].tid == 0)
        next++;
    threads->stray_count = next;
    for (size_t i = 0; i < dump->thread_count; i++) {
        threads->rows[i].fibers = threads->strays + next;
        for (; next < dump->fiber_count && dump->fibers[next].tid == dump->threads[i].tid; next++)
            threads->rows[i].fiber_count++;
    }
}

void threads_open(struct threads *threads, const struct thread_dump *dump,
                  const struct focus *focus)
{
    struct intern numbers = {0};

    *threads = (struct threads){dump, .stacks = stacks_open(dump->profile, focus)};
    threads->rows = make_rows(threads, &numbers, dump->threads, dump->thread_count);
    threads->strays = make_rows(threads, &numbers, dump->fibers, dump->fiber_count);
    intern_free(&numbers);
    place_fibers(threads);
    if (dump->fibers_problem != NULL)
        notes_add(&threads->notes, NOTE_FIBERS_MISSING, "fibers may be missing: %s",
                  dump->fibers_problem);
    if (dump->is_perf_map_refused)
        notes_add(&threads->notes, NOTE_PERF_MAP_REFUSED,
                  "/tmp/perf-%" PRIu32 ".map was not used: it is unreadable, too large, another "
                  "user's, or older than the process",
                  dump->profile->processes[0].pid);
    notes_add_runtimes(&threads->notes, dump->profile);
    notes_add_unnamed(&threads->notes, threads->stacks, NULL);
}

void threads_close(struct threads *threads)
{
    notes_free(&threads->notes);
    stacks_close(threads->stacks);
    free(threads->rows);
    free(threads->strays);
}
