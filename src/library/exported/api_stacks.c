#include "exported/api_stacks.h"

#include "preload/entry.h"
#include "unwind/trace.h"

#include <limits.h>
#include <string.h>

_Static_assert(sizeof(struct trace) <= sizeof(struct nmt_walker), "a walker holds a trace");

/* A copy, since the thread may have been interrupted in the middle of changing its own. */
static struct bounds_stack known_stack(void)
{
    struct bounds_stack stack = {.floor = UINTPTR_MAX};

    if (entry_is_ready())
        stack.known = entry_thread.state->predictor.stack.known;
    return stack;
}

static struct trace trace_of_caller(struct cpu_caller caller, size_t skip, size_t limit)
{
    struct thread *thread = entry_enter();
    struct bounds_stack unknown = {.floor = UINTPTR_MAX};
    struct cursor cursor =
        cursor_from_caller(caller, thread != NULL ? &thread->predictor.stack : &unknown);

    if (thread != NULL)
        entry_leave();
    return trace_from(cursor, skip, limit == 0 ? SIZE_MAX : limit);
}

static int code_for(enum ledger_end end)
{
    if (end == LEDGER_END_COMPLETE)
        return NMT_COMPLETE;
    if (end == LEDGER_END_DEPTH)
        return NMT_MORE;
    return end == LEDGER_END_BAD_STACK ? NMT_UNREADABLE_STACK : NMT_NO_UNWIND_DATA;
}

void api_walk_start(struct nmt_walker *walker, size_t skip, size_t limit)
{
    if (entry_open()) {
        struct trace trace = trace_of_caller(CPU_CALLER(), skip, limit);

        memcpy(walker->state_, &trace, sizeof trace);
        walker->started_ = 1;
    }
}

size_t api_walk_next(struct nmt_walker *walker, void **addresses, size_t count)
{
    struct trace trace;

    if (!entry_open())
        return 0;
    memcpy(&trace, walker->state_, sizeof trace);
    count = trace_next(&trace, addresses, count);
    memcpy(walker->state_, &trace, sizeof trace);
    return count;
}

int api_walk_end(const struct nmt_walker *walker)
{
    struct trace trace;

    memcpy(&trace, walker->state_, sizeof trace);
    return entry_open() ? code_for(trace_end(&trace)) : NMT_NOT_LOADED;
}

void *api_caller(void)
{
    void *address = NULL;

    if (entry_open()) {
        struct trace trace = trace_of_caller(CPU_CALLER(), 1, 1);

        trace_next(&trace, &address, 1);
    }
    return address;
}

/* Returns why the stack ended, and sets `count` to 0 if not even its first step could be taken. */
static int capture(const ucontext_t *context, void **addresses, size_t *count)
{
    struct trace trace = trace_from(cursor_from_context(context, known_stack().known), 0, SIZE_MAX);

    *count = trace_next(&trace, addresses, *count < INT_MAX ? *count : INT_MAX);

    int code = code_for(trace_end(&trace));

    /* A jump to address zero is no outermost frame. */
    if (*count == 0 && trace.started)
        return NMT_NO_UNWIND_DATA;
    if (*count == 1 && code < 0)
        *count = 0;
    return code;
}

static enum ledger_event event_for(int code)
{
    switch (code) {
    case NMT_NO_UNWIND_DATA:
        return LEDGER_CAPTURES_NO_UNWIND_DATA;
    case NMT_UNREADABLE_STACK:
        return LEDGER_CAPTURES_UNREADABLE_STACK;
    case NMT_THREAD_EXITING:
        return LEDGER_CAPTURES_THREAD_EXITING;
    default:
        return code == NMT_COMPLETE ? LEDGER_CAPTURES_COMPLETE : LEDGER_CAPTURES_FULL;
    }
}

int api_capture(const void *context, void **addresses, size_t count, int *end)
{
    int code = NMT_NOT_LOADED;

    if (entry_open()) {
        if (entry_thread.is_exiting)
            code = NMT_THREAD_EXITING;
        else
            code = context == NULL ? NMT_UNREADABLE_STACK : capture(context, addresses, &count);
        ledger_writer_count(event_for(code), 1);
    }
    if (end != NULL)
        *end = code;
    if (code < 0 && (count == 0 || context == NULL || code <= NMT_THREAD_EXITING))
        return code;
    return (int)count;
}

static nmt_stack intern_and_leave(struct thread *thread)
{
    const struct ledger_site *site = identify_walked(thread, LEDGER_KIND_CAPTURE);

    entry_leave();
    return site == NULL ? 0 : site->id;
}

nmt_stack api_stack_here(size_t skip, size_t limit)
{
    struct thread *thread = entry_enter();

    if (thread == NULL)
        return 0;
    if (limit == 0 || limit > LEDGER_MAX_DEPTH)
        limit = LEDGER_MAX_DEPTH;
    walk_stack(&thread->walk, CPU_CALLER(), &thread->predictor.stack,
               (struct walk_extent){.depth = (uint32_t)limit, .shows_base = true, .skip = skip});
    return intern_and_leave(thread);
}

nmt_stack api_stack_of(void *const *addresses, size_t count, int interrupted)
{
    struct thread *thread = entry_enter();

    if (thread == NULL)
        return 0;
    walk_addresses(&thread->walk, addresses, count, interrupted);
    return intern_and_leave(thread);
}
