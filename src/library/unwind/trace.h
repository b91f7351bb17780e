/* Lists the addresses of a stack, a batch at a time. As safe as the cursor: for signal handlers. */
#ifndef NMT_UNWIND_TRACE_H
#define NMT_UNWIND_TRACE_H

#include "unwind/cursor.h"

struct trace {
    struct cursor cursor;
    size_t skip, left;
    enum ledger_end end; /* LEDGER_END_DEPTH while there are more frames */
    bool started;        /* the cursor's frame has been listed */
};

/* Skips `skip` frames and lists at most `limit`. The frames must stay live until the last batch. */
struct trace trace_from(struct cursor cursor, size_t skip, size_t limit);

/* Returns fewer than `count` only at the end. Walks no further than it lists. The tracker's frames
 * are left out, unless a signal interrupted it: then it is what was running. */
size_t trace_next(struct trace *trace, void **addresses, size_t count);

/* Why there is no frame after those listed; LEDGER_END_DEPTH if there may be one. */
enum ledger_end trace_end(const struct trace *trace);

#endif
