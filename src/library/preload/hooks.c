#include "preload/hooks.h"

#include "preload/reentry.h"
#include "preload/request.h"
#include "track/limits.h"
#include "unwind/cursor.h"

enum { MALLOC, POSIX_MEMALIGN, ALIGNED_ALLOC, CALLOC, MEMALIGN, VALLOC, MALLOCX, REALLOC, RALLOCX };
enum { FREED_BY_REALLOC = 3 }; /* and by rallocx */
enum { RESIZED_BY_XALLOCX = 2 };

enum {
    MAX_ENTRY_POINTS = 64,
    MAX_OWN_FRAMES = 10,
    /* The function that calls the hooks, and its caller. */
    FEWEST_OWN_FRAMES = 2,
};

static struct {
    uintptr_t start;
    size_t size;
} entry_points[MAX_ENTRY_POINTS];

static size_t entry_point_count;
static bool has_pvalloc;

void hooks_add_entry_point(uintptr_t start, size_t size)
{
    if (entry_point_count < MAX_ENTRY_POINTS) {
        entry_points[entry_point_count].start = start;
        entry_points[entry_point_count++].size = size;
    }
}

static bool is_entry_point(uintptr_t address)
{
    for (size_t i = 0; i < entry_point_count; i++) {
        if (address - entry_points[i].start < entry_points[i].size)
            return true;
    }
    return false;
}

/* Walks out of jemalloc. In a stripped executable its entry points are not known, and some of its
 * frames may stay. */
static struct cpu_caller host_caller(struct thread *thread, struct cpu_caller caller)
{
    struct cursor cursor = cursor_from_caller(caller, &thread->predictor.stack);
    bool entered = false;
    enum ledger_end end;

    for (int frames = 1; frames <= MAX_OWN_FRAMES && cursor_is_address(cursor.pc); frames++) {
        bool is_entry = is_entry_point(cursor_address(&cursor));

        if ((entered && !is_entry) ||
            !cursor_step(&cursor, rules_for(cursor_address(&cursor)), &end) ||
            cursor.context != NULL)
            break;
        entered |= is_entry;
        if (!is_entry && frames != FEWEST_OWN_FRAMES)
            continue;

        uintptr_t frame = 0;

        cursor_register(&cursor, CPU_FRAME_REGISTER, &frame);
        caller = cpu_caller_at(cursor.pc, (const uintptr_t *)cursor.stack_pointer - 1, frame);
    }
    return caller;
}

/* `old` is the block that this one replaces, or NULL. */
static void count(void *old, void *block, size_t size, struct cpu_caller caller)
{
    if (!entry_open())
        return;

    struct thread *thread = entry_enter();

    if (thread == NULL) {
        entry_freeing_outside(old);
        entry_allocated_outside(block, size);
        return;
    }
    /* jemalloc copies the contents only after this hook, so a move ends with the next one. */
    track_end_move(thread);
    if (old != NULL) {
        struct block moved = track_begin_move(thread, old);

        limits_release(moved);
        track_count_free(thread, old, moved);
    }
    request_count_and_leave(thread, block, size, host_caller(thread, caller));
    request_return(NULL);
}

// NOLINTBEGIN(readability-non-const-parameter): the types are jemalloc's

static void allocated(void *extra, int type, void *block, uintptr_t result, uintptr_t *arguments)
{
    (void)extra;
    (void)result;
    /* Behind our wrappers, nearly every hook fires inside one, and asking why would take a walk. */
    if (next.first_malloc != next.tracker || type == MALLOCX + has_pvalloc)
        reentry_check(CPU_CALLER(), REENTRY_ALLOCATES);
    if (entry_thread.inside || block == NULL)
        return;
    if (has_pvalloc && type > VALLOC)
        type--;

    size_t size = arguments[0];

    if (type == POSIX_MEMALIGN)
        size = arguments[2];
    else if (type == CALLOC)
        size *= arguments[1];
    else if (type == ALIGNED_ALLOC || type == MEMALIGN || type >= REALLOC)
        size = arguments[1];
    /* The old block's own hook fires only afterwards, which would make the peak too high. */
    count(type >= REALLOC ? (void *)arguments[0] : NULL, block, size, CPU_CALLER());
}

static void freeing(void *extra, int type, void *block, uintptr_t *arguments)
{
    (void)extra;
    /* A realloc to size 0 frees; any other was counted when its new block came. */
    if (entry_thread.inside || block == NULL || (type >= FREED_BY_REALLOC && arguments[1] != 0))
        return;

    struct thread *thread = entry_enter();

    entry_note_loader_free(block);
    if (thread == NULL) {
        entry_freeing_outside(block);
        return;
    }
    track_end_move(thread);
    track_free_slow(thread, block);
    entry_leave();
    request_return(NULL);
}

static void resized(void *extra, int type, void *block, size_t old_usable, size_t new_usable,
                    uintptr_t result, uintptr_t *arguments)
{
    size_t size = arguments[1];

    (void)extra;
    (void)result;
    if (entry_thread.inside)
        return;
    /* xallocx gets as near to a range of sizes as it can, and may change nothing. */
    if (type == RESIZED_BY_XALLOCX) {
        if (new_usable == old_usable)
            return;
        size = new_usable < size || new_usable - size < arguments[2] ? new_usable
                                                                     : size + arguments[2];
    }
    count(block, block, size, CPU_CALLER());
}

// NOLINTEND(readability-non-const-parameter)

struct hooks hooks_for(bool counts_pvalloc)
{
    has_pvalloc = counts_pvalloc;
    return (struct hooks){allocated, freeing, resized, NULL};
}
