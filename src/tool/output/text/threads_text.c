#include "analysis/threads_view.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/statistics.h"
#include "base/printable.h"

enum { FIBER_INDENT = 4 };

static const double ns_per_ms = 1e6;

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* Those without a stack come last. */
static size_t rank_of(const struct threads_view_row *row)
{
    return row->stack != NULL ? row->stack->number : SIZE_MAX;
}

static int compare_rows(const void *left, const void *right)
{
    const struct threads_view_row *a = left, *b = right;

    if (rank_of(a) != rank_of(b))
        return rank_of(a) > rank_of(b) ? 1 : -1;
    return (a->task > b->task) - (a->task < b->task);
}

/* How many of the sorted rows share the first one's stack. */
static size_t group_size(const struct threads_view_row *rows, size_t count)
{
    size_t size = 1;

    while (size < count && rows->stack != NULL && rows[size].stack == rows->stack)
        size++;
    return size;
}

static void write_frame(FILE *out, const struct cached_frame *frame, int indent)
{
    const char *end = frame->text + frame->text_size;

    for (const char *line = frame->text; line < end;) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        const char *next = newline != NULL ? newline + 1 : end;

        fprintf(out, "%*s%.*s", indent, "", (int)(next - line), line);
        line = next;
    }
}

static void write_stack(FILE *out, const struct threads_view_stack *stack, int indent)
{
    if (stack == NULL)
        return;
    if (stack->hidden_count > 0)
        fprintf(out, "%*s[%zu hidden]\n", indent, "", stack->hidden_count);
    for (size_t i = 0; i < stack->frame_count; i++)
        write_frame(out, stack->frames[i], indent);
    if (stack->end == LEDGER_END_DEPTH)
        fprintf(out, "%*s[stack truncated: deeper than %d frames]\n", indent, "",
                THREAD_DUMP_MAX_DEPTH);
    else if (stack->end != LEDGER_END_COMPLETE)
        fprintf(out, "%*s[stack truncated: %s]\n", indent, "", statistics_ends[stack->end].label);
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

static void write_fibers(FILE *out, struct threads_view_row *rows, size_t count)
{
    qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t first = 0, size = 0; first < count; first += size) {
        size = group_size(rows + first, count - first);
        fputc('\n', out);
        if (size > 1)
            fprintf(out, "%*s%zu fibers with the same stack:\n", FIBER_INDENT, "", size);
        for (size_t i = first; i < first + size; i++)
            write_fiber_title(out, rows[i].task);
        write_stack(out, rows[first].stack, FIBER_INDENT);
    }
}

static void write_thread_title(FILE *out, const struct thread_dump *dump,
                               const struct thread_dump_task *thread)
{
    fprintf(out, "Thread %d", thread->tid);
    write_name(out, thread->name);
    if (thread->state == THREAD_DUMP_LATE)
        fprintf(out, ": did not stop within %.6g ms; it may be in vfork, or waiting for a disk",
                (double)dump->timeout_ns / ns_per_ms);
    else if (thread->state == THREAD_DUMP_EXITED)
        fputs(": exited", out);
    fputc('\n', out);
}

static void write_heading(FILE *out, const struct threads_view *view)
{
    const struct thread_dump *dump = view->dump;

    fprintf(out, "Process %d", dump->pid);
    write_name(out, dump->name);
    fprintf(out, ": %zu thread%s", dump->thread_count, plural(dump->thread_count));
    if (dump->fiber_count > 0)
        fprintf(out, ", %zu fiber%s", dump->fiber_count, plural(dump->fiber_count));
    fprintf(out, "; paused for %.1f ms%s\n", (double)dump->pause_ns / ns_per_ms,
            dump->is_tracked ? "" : "; not tracked, so no fibers are known");
    for (size_t i = 0; i < view->notes.count; i++)
        printable_line(out, "Note: %s", view->notes.items[i].text);
}

void threads_text_write(FILE *out, struct threads_view *view)
{
    struct threads_view_row *rows = view->threads;
    size_t count = view->dump->thread_count;

    write_heading(out, view);
    qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t first = 0, size = 0; first < count; first += size) {
        size = group_size(rows + first, count - first);
        fputc('\n', out);
        if (size > 1)
            fprintf(out, "%zu threads with the same stack:\n", size);
        for (size_t i = first; i < first + size; i++)
            write_thread_title(out, view->dump, rows[i].task);
        write_stack(out, rows[first].stack, 0);
        for (size_t i = first; i < first + size; i++)
            write_fibers(out, rows[i].fibers, rows[i].fiber_count);
    }
    if (view->stray_count > 0) {
        fputs("\nFibers whose thread has exited or did not stop:\n", out);
        write_fibers(out, view->strays, view->stray_count);
    }
}
