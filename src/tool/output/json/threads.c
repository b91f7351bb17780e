/* The stacks of threads and fibers, and those that the program interned, as JSON. */
#include "output/json/parts.h"

/* Leaves the object open. */
static void begin_task(struct json_writer *json, struct printer *printer,
                       const struct threads *threads, const struct threads_row *row)
{
    static const char *const states[THREAD_DUMP_STATE_COUNT] = {
        [THREAD_DUMP_STOPPED] = "stopped", [THREAD_DUMP_LATE] = "timed_out",
        [THREAD_DUMP_EXITED] = "exited",   [THREAD_DUMP_PARKED] = "parked",
        [THREAD_DUMP_RUNNING] = "running", [THREAD_DUMP_UNKNOWN] = "unknown",
    };
    struct stack stack;

    threads_stack(threads, row, &stack);
    json_begin_object(json, NULL);
    json_put_text(json, "name", row->task->name);
    json_put_text(json, "state", states[row->task->state]);
    json_put_if(json, "stack_id", row->stack_number != 0, row->stack_number);
    json_put_number(json, "hidden_frames", stack.hidden_count);
    json_put_stack(json, printer, &stack);
}

static void put_fibers(struct json_writer *json, struct printer *printer,
                       const struct threads *threads, const struct threads_row *thread)
{
    const struct threads_row *rows = thread != NULL ? thread->fibers : threads->strays;

    json_begin_lines(json, thread != NULL ? "fibers" : "fibers_without_thread");
    for (size_t i = 0; i < (thread != NULL ? thread->fiber_count : threads->stray_count); i++) {
        begin_task(json, printer, threads, &rows[i]);
        json_end(json);
    }
    json_end(json);
}

void json_write_threads(struct printer *printer, struct threads *threads)
{
    struct json_writer json = json_begin_report(printer);
    const struct thread_dump *dump = threads->dump;

    json_put_number(&json, "pid", (uint64_t)dump->pid);
    json_put_text(&json, "name", dump->name);
    json_put_flag(&json, "tracked", dump->is_tracked);
    json_put_number(&json, "pause_ns", dump->pause_ns);
    json_put_notes(&json, &threads->notes);
    json_begin_lines(&json, "threads");
    for (size_t i = 0; i < dump->thread_count; i++) {
        begin_task(&json, printer, threads, &threads->rows[i]);
        json_put_number(&json, "tid", (uint64_t)dump->threads[i].tid);
        put_fibers(&json, printer, threads, &threads->rows[i]);
        json_end(&json);
    }
    json_end(&json);
    put_fibers(&json, printer, threads, NULL);
    json_end(&json);
}

void json_write_interned(struct printer *printer, const struct interned *interned)
{
    struct json_writer json = json_begin_report(printer);

    json_begin_lines(&json, "stacks");
    for (size_t i = 0; i < interned->count; i++) {
        const struct profile_stack *recorded = interned->items[i].recorded;

        json_begin_object(&json, NULL);
        json_put_number(&json, "id", recorded->id);
        json_put_number(&json, "pid", interned->profile->processes[recorded->process].pid);
        json_put_stack(&json, printer, &interned->items[i].shown);
        json_end(&json);
    }
    json_end(&json);
    json_end(&json);
}
