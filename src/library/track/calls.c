#include "track/calls.h"

#include "format/route.h"
#include "sys/paged.h"
#include "sys/table.h"
#include "track/code.h"
#include "track/ledger_writer.h"
#include "track/modules.h"
#include "track/runtimes.h"

#include <string.h>

_Static_assert((int)LEDGER_MAX_FRAMES <= (int)PAGED_LENGTH, "each frame counts its callers");

/* A call is too long for a key. So the key is the caller, scrambled by the rest, and the value
 * repeats that rest: together they leave no doubt. */
union entry {
    uint64_t bits;
    struct {
        uint64_t origin : 23; /* the callee, and whether the caller is exact */
        uint64_t caller : 22;
        uint64_t number : 19;
    };
};

static struct {
    struct table by_call, by_frame;
    _Atomic uint32_t last_frame;
    struct paged caller_counts; /* by frame */
} calls;

void calls_start(void)
{
    memset(&calls, 0, sizeof calls);
}

static uint64_t key_of_frame(struct walk_frame frame)
{
    return (uint64_t)frame.object << CPU_ADDRESS_BITS | frame.address;
}

static uint32_t origin_of(uint32_t callee, bool is_exact)
{
    return callee << 1 | is_exact;
}

static uint64_t key_of_call(uint32_t origin, struct walk_frame caller)
{
    return key_of_frame(caller) ^ hash_mix(0, origin);
}

struct known_call calls_find(uint32_t callee, struct walk_frame caller, bool is_exact)
{
    uint32_t origin = origin_of(callee, is_exact);
    union entry entry = {table_get(&calls.by_call, key_of_call(origin, caller))};

    if (entry.bits == 0 || entry.origin != origin)
        return (struct known_call){0};
    runtimes_notice(caller.object); /* which may have been loaded again */
    return (struct known_call){entry.number, entry.caller};
}

/* The frame's id, or 0 if it is new and does not fit. */
static uint32_t intern_frame(struct walk_frame frame, bool is_exact, char *path)
{
    uint64_t key = key_of_frame(frame);
    uint32_t id = (uint32_t)table_get(&calls.by_frame, key);

    if (id != 0 || load_relaxed(&calls.last_frame) + 1 >= LEDGER_MAX_FRAMES ||
        (frame.object != 0 && !modules_record(frame.object, frame.address - !is_exact, path)))
        return id;
    if ((id = ++calls.last_frame) >= LEDGER_MAX_FRAMES)
        return 0;
    table_put(&calls.by_frame, key, id);
    return id;
}

/* In this order: a full ledger brings every allocation here, and must use up nothing. */
static NOINLINE struct known_call add(uint32_t callee, struct walk_frame frame, bool is_exact,
                                      char *path)
{
    paged_word *count = paged_make(&calls.caller_counts, callee);
    uint32_t caller = count == NULL || load_relaxed(count) + 1 >= LEDGER_MAX_CALLERS
                          ? 0
                          : intern_frame(frame, is_exact, path);
    struct ledger_call *record = caller == 0 ? NULL : ledger_writer_append(sizeof *record);
    uint32_t origin = origin_of(callee, is_exact);

    if (record == NULL || (record->number = (uint32_t)++ * count) >= LEDGER_MAX_CALLERS)
        return (struct known_call){0};
    record->callee = callee;
    record->caller = caller;
    record->module = frame.object;
    record->is_exact = is_exact;
    record->address = frame.address;
    ledger_writer_publish(&record->record, LEDGER_CALL);
    table_put(&calls.by_call, key_of_call(origin, frame),
              (union entry){.origin = origin % (2 * LEDGER_MAX_FRAMES),
                            .caller = caller % LEDGER_MAX_FRAMES,
                            .number = record->number % LEDGER_MAX_CALLERS}
                  .bits);
    runtimes_notice(frame.object);
    return (struct known_call){record->number, caller};
}

struct known_call calls_intern(uint32_t callee, struct walk_frame caller, bool is_exact,
                               char path[LEDGER_MAX_TEXT])
{
    struct known_call call = calls_find(callee, caller, is_exact);

    return likely(call.number != 0) ? call : add(callee, caller, is_exact, path);
}

bool calls_route(const struct walk *walk, struct route *route, char path[LEDGER_MAX_TEXT])
{
    struct route_writer writer = route_begin(route->words);
    struct known_call call = {0};
    bool is_generated = false;

    /* A frame whose module has no number would read as generated code. */
    if (walk->end == LEDGER_END_NO_ROOM)
        return false;
    for (size_t i = 0; i < walk->frame_count; i++) {
        if ((call = calls_intern(call.caller, walk->frames[i], walk->is_exact[i], path)).number ==
            0)
            return false;
        route_write(&writer, call.number, route_bits(call.number));
        is_generated |= walk->frames[i].object == 0;
    }
    route->generation = is_generated ? load_relaxed(&code_generation) : 0;
    route->word_count = (uint32_t)(route_finish(&writer) - route->words);
    route->end = walk->end;
    return true;
}
