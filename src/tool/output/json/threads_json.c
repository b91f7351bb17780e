#include "analysis/threads_view.h"

#include "analysis/statistics.h"
#include "output/json/json_parts.h"

enum { THREADS_VERSION = 1 };

static const char *const state_keys[THREAD_DUMP_STATE_COUNT] = {
    [THREAD_DUMP_STOPPED] = "stopped", [THREAD_DUMP_LATE] = "timed_out",
    [THREAD_DUMP_EXITED] = "exited",   [THREAD_DUMP_PARKED] = "parked",
    [THREAD_DUMP_RUNNING] = "running", [THREAD_DUMP_UNKNOWN] = "unknown",
};

static void write_stack(FILE *out, const struct threads_view_stack *stack)
{
    static const struct threads_view_stack none;
    bool is_known = stack != NULL;

    if (!is_known)
        stack = &none;
    json_parts_count(out, "stack_id", is_known, stack->number);
    json_parts_count(out, "hidden_frames", true, stack->hidden_count);
    if (stack->end == LEDGER_END_COMPLETE)
        fputs(",\"truncated\":false,\"truncated_by\":null", out);
    else
        fprintf(out, ",\"truncated\":true,\"truncated_by\":\"%s\"",
                statistics_ends[stack->end].key);
    fputs(",\"frames\":[", out);
    for (size_t i = 0; i < stack->frame_count; i++) {
        if (i > 0)
            fputc(',', out);
        fwrite(stack->frames[i]->text, 1, stack->frames[i]->text_size, out);
    }
    fputc(']', out);
}

/* Leaves the object open. */
static void write_task(FILE *out, const struct threads_view_row *row, size_t index)
{
    json_parts_item(out, index);
    fputs("{\"name\":", out);
    json_parts_value(out, json_parts_string(row->task->name));
    fprintf(out, ",\"state\":\"%s\"", state_keys[row->task->state]);
    write_stack(out, row->stack);
}

static void write_fibers(FILE *out, const struct threads_view_row *rows, size_t count)
{
    fputc('[', out);
    for (size_t i = 0; i < count; i++) {
        write_task(out, &rows[i], i);
        fputc('}', out);
    }
    fputc(']', out);
}

void threads_json_write(FILE *out, const struct threads_view *view)
{
    const struct thread_dump *dump = view->dump;

    fprintf(out, "{\"version\":%d,\"pid\":%d,\"name\":", THREADS_VERSION, dump->pid);
    json_parts_value(out, json_parts_string(dump->name));
    fprintf(out, ",\"tracked\":%s", dump->is_tracked ? "true" : "false");
    json_parts_count(out, "pause_ns", true, dump->pause_ns);
    fputs(",\n \"notes\":[", out);
    for (size_t i = 0; i < view->notes.count; i++) {
        const struct note *note = &view->notes.items[i];

        json_parts_item(out, i);
        json_parts_value(
            out, json_pack("{ss so}", "code", note->code, "text", json_parts_string(note->text)));
    }
    fputs("],\n \"threads\":[", out);
    for (size_t i = 0; i < dump->thread_count; i++) {
        const struct threads_view_row *thread = &view->threads[i];

        write_task(out, thread, i);
        fprintf(out, ",\"tid\":%d,\"fibers\":", thread->task->tid);
        write_fibers(out, thread->fibers, thread->fiber_count);
        fputc('}', out);
    }
    fputs("],\n \"fibers_without_thread\":", out);
    write_fibers(out, view->strays, view->stray_count);
    fputs("}\n", out);
}
