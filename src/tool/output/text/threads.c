/* The stacks of threads and fibers as text, with equal ones grouped. */
#include "output/text/page.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/printable.h"

#include <stdlib.h>

enum { FIBER_INDENT = 4 };

/* Those without a stack, whose number is 0, come last. */
static int compare_rows(const void *left, const void *right)
{
    const struct threads_row *a = left, *b = right;

    return ARRAY_ORDER_BY({a->stack_number - 1, b->stack_number - 1},
                          {(uintptr_t)a->task, (uintptr_t)b->task});
}

/* How many of the sorted rows share the first one's stack. */
static size_t group_size(const struct threads_row *rows, size_t count)
{
    size_t size = 1;

    while (size < count && rows->stack_number != 0 && rows[size].stack_number == rows->stack_number)
        size++;
    return size;
}

static void write_stack(struct printer *printer, const struct threads *threads,
                        const struct threads_row *row, int indent)
{
    char *too_deep = memory_format(": deeper than %d frames", THREAD_DUMP_MAX_DEPTH);
    struct stack stack;

    threads_stack(threads, row, &stack);
    if (stack.hidden_count > 0)
        fprintf(printer->out, "%*s[%zu hidden]\n", indent, "", stack.hidden_count);
    text_write_stack(printer, &stack, indent, too_deep);
    free(too_deep);
}

static void write_name(FILE *out, const char *name)
{
    if (name == NULL)
        return;
    fputs(" \"", out);
    printable_write(out, name);
    fputc('"', out);
}

static void write_fiber_title(FILE *out, const struct thread_dump_task *fiber)
{
    fprintf(out, "%*sFiber", FIBER_INDENT, "");
    write_name(out, fiber->name);
    if (fiber->tid != 0)
        fprintf(out, " of thread %d", fiber->tid);
    if (fiber->state == THREAD_DUMP_PARKED)
        fputs(": parked\n", out);
    else if (fiber->state == THREAD_DUMP_RUNNING)
        fputs(": running, with the thread's stack above\n", out);
    else
        fputs(": state unknown\n", out);
}

static void write_fibers(struct printer *printer, const struct threads *threads,
                         struct threads_row *rows, size_t count)
{
    FILE *out = printer->out;

    qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t first = 0, size = 0; first < count; first += size) {
        size = group_size(rows + first, count - first);
        fputc('\n', out);
        if (size > 1)
            fprintf(out, "%*s%zu fibers with the same stack:\n", FIBER_INDENT, "", size);
        for (size_t i = first; i < first + size; i++)
            write_fiber_title(out, rows[i].task);
        write_stack(printer, threads, &rows[first], FIBER_INDENT);
    }
}

static void write_thread_title(FILE *out, const struct thread_dump *dump,
                               const struct thread_dump_task *thread)
{
    fprintf(out, "Thread %d", thread->tid);
    write_name(out, thread->name);
    if (thread->state == THREAD_DUMP_LATE)
        fprintf(out, ": did not stop within %.6g ms; it may be in vfork, or waiting for a disk",
                (double)dump->timeout_ns / NS_PER_MS);
    else if (thread->state == THREAD_DUMP_EXITED)
        fputs(": exited", out);
    fputc('\n', out);
}

static void write_heading(FILE *out, const struct threads *threads)
{
    const struct thread_dump *dump = threads->dump;

    fprintf(out, "Process %d", dump->pid);
    write_name(out, dump->name);
    fprintf(out, ": %zu thread%s", dump->thread_count, printable_plural(dump->thread_count));
    if (dump->fiber_count > 0)
        fprintf(out, ", %zu fiber%s", dump->fiber_count, printable_plural(dump->fiber_count));
    fprintf(out, "; paused for %.1f ms%s\n", (double)dump->pause_ns / NS_PER_MS,
            dump->is_tracked ? "" : "; not tracked, so no fibers are known");
    text_write_notes(out, &threads->notes);
}

void text_write_threads(struct printer *printer, struct threads *threads)
{
    FILE *out = printer->out;
    struct threads_row *rows = threads->rows;
    size_t count = threads->dump->thread_count;

    write_heading(out, threads);
    qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t first = 0, size = 0; first < count; first += size) {
        size = group_size(rows + first, count - first);
        fputc('\n', out);
        if (size > 1)
            fprintf(out, "%zu threads with the same stack:\n", size);
        for (size_t i = first; i < first + size; i++)
            write_thread_title(out, threads->dump, rows[i].task);
        write_stack(printer, threads, &rows[first], 0);
        for (size_t i = first; i < first + size; i++)
            write_fibers(printer, threads, rows[i].fibers, rows[i].fiber_count);
    }
    if (threads->stray_count > 0) {
        fputs("\nFibers whose thread has exited or did not stop:\n", out);
        write_fibers(printer, threads, threads->strays, threads->stray_count);
    }
    text_write_last_notes(out, &threads->notes);
}
