#include "unwind/trace.h"

#include "unwind/follow.h"
#include "unwind/steps.h"

struct trace trace_from(struct cursor cursor, size_t skip, size_t limit)
{
    return (struct trace){.cursor = cursor, .skip = skip, .left = limit, .end = LEDGER_END_DEPTH};
}

static bool advance(struct trace *trace)
{
    struct cursor *cursor = &trace->cursor;
    enum ledger_end end = LEDGER_END_DEPTH;

    if (trace->started) {
        union rule rule = rules_for(cursor_address(cursor));

        if (follow_is_needed(cursor, rule))
            rule = follow_frame_pointer(cursor, rule);
        if (!cursor_step(cursor, rule, &end)) {
            trace->end = end;
            return false;
        }
    }
    trace->started = true;
    if (!cursor_is_address(cursor->pc))
        trace->end = cursor->pc == 0 ? LEDGER_END_COMPLETE : LEDGER_END_BAD_STACK;
    return trace->end == LEDGER_END_DEPTH;
}

/* Our frame at the base of a thread is shown, so that the list equals backtrace's. */
static bool is_hidden(const struct cursor *cursor)
{
    object_id id = rules_for(cursor_address(cursor)).object;

    return cursor->context == NULL && id != 0 && objects[id]->is_tracker &&
           cursor->pc != load_relaxed(&steps_thread_start);
}

size_t trace_next(struct trace *trace, void **addresses, size_t count)
{
    size_t listed = 0;

    while (listed < count && trace->left > 0 && trace->end == LEDGER_END_DEPTH && advance(trace)) {
        if (is_hidden(&trace->cursor))
            continue;
        if (trace->skip > 0) {
            trace->skip--;
        } else {
            addresses[listed++] = (void *)trace->cursor.pc;
            trace->left--;
        }
    }
    return listed;
}

enum ledger_end trace_end(const struct trace *trace)
{
    if (trace->end == LEDGER_END_DEPTH && trace->started &&
        cursor_end(rules_for(cursor_address(&trace->cursor))) == LEDGER_END_COMPLETE)
        return LEDGER_END_COMPLETE;
    return trace->end;
}
