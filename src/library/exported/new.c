/* C++'s operator new and operator delete. Exceptions pass through these frames, so none of them
 * forwards while it is inside the tracker. */
#include "preload/callers.h"
#include "preload/next.h"
#include "preload/operators.h"
#include "preload/plugin_new_origins.h"
#include "preload/request.h"
#include "track/annotations.h"

#define SPREAD(...) __VA_ARGS__

struct outcome {
    void *block;
    enum { FAST /* and the block is not NULL */, SLOW, REFUSED } way;
};

static NOINLINE struct outcome allocate_slow(size_t size, size_t alignment, bool is_padded,
                                             struct cpu_caller caller)
{
    if (alignment == 0 && size != 0 && sampler_passes(&entry_thread.samples, size))
        return (struct outcome){next.malloc(size), SLOW};

    struct request request = {.kind = REQUEST_NEW,
                              .size = size,
                              .factor = alignment,
                              .is_padded = is_padded,
                              .caller = caller};
    void *block = request_allocate(&request);

    return (struct outcome){block, request.refused ? REFUSED : SLOW};
}

static NOINLINE struct outcome allocate(size_t size, size_t alignment, struct cpu_caller caller)
{
    if (!entry_is_ready() || unlikely(size == 0 || alignment != 0))
        return allocate_slow(size, alignment, false, caller);

    const struct guess *guess = exact_begin(caller);
    void *block = exact_finish(next.malloc(size), size, guess, caller);

    return (struct outcome){block, block != NULL ? FAST : SLOW};
}

/* new T[0], of a class with a destructor, is a count of 0 that is padded to T's alignment. */
ALWAYS_INLINE bool may_be_bare_count(enum operator_id id, size_t size, size_t alignment)
{
    if (id == OPERATOR_new_array || id == OPERATOR_new_array_nothrow)
        return size == sizeof(size_t) || size == alignof(max_align_t);
    return (id == OPERATOR_new_array_aligned || id == OPERATOR_new_array_aligned_nothrow) &&
           size == alignment;
}

/* The program will point just past the block, where an allocator without headers starts the next.
 * A byte more keeps the two apart for a scan, unless someone else's delete[] relies on the size. */
static NOINLINE struct outcome allocate_bare_count(size_t size, size_t alignment,
                                                   struct cpu_caller caller)
{
    bool is_padded = config_scans_at_exit() &&
                     callers_replacement(alignment == 0 ? OPERATOR_delete_array_sized
                                                        : OPERATOR_delete_array_sized_aligned,
                                         cpu_caller_pc(caller)) == NULL;
    struct outcome outcome = is_padded ? allocate_slow(size, alignment, true, caller)
                                       : allocate(size, alignment, caller);

    if (load_acquire(&entry_process.phase) == ENTRY_OPEN)
        annotations_note_bare_count(outcome.block, size);
    return outcome;
}

/* A sanitizer checks that new and delete match, so its operators are called. They call no malloc.
 */
static bool is_sanitizers(void *function)
{
    return next.is_sanitizer && elf_image_map_at((uintptr_t)function) == next.allocator;
}

#define RETURN_ADDRESS ((uintptr_t)__builtin_return_address(0))

#define REPLACEMENT(name, return_address)                                                          \
    (operators_is_direct(OPERATOR_##name)                                                          \
         ? NULL                                                                                    \
         : (__typeof__(&(name)))callers_replacement(OPERATOR_##name, return_address))

#define DEFINE_NEW(name, symbol, parameters, arguments, alignment)                                 \
    EXPORTED void *name(size_t size SPREAD parameters) __asm__(symbol);                            \
    void *name(size_t size SPREAD parameters)                                                      \
    {                                                                                              \
        __typeof__(&(name)) other = REPLACEMENT(name, plugin_new_origins_of_call(RETURN_ADDRESS)); \
                                                                                                   \
        if (other != NULL && operators_depends_on_caller(OPERATOR_##name)) {                       \
            uintptr_t origin = plugin_new_origins_of_call(RETURN_ADDRESS);                         \
                                                                                                   \
            return request_return(plugin_new_origins_add(other(size SPREAD arguments), origin));   \
        }                                                                                          \
        if (other != NULL && is_sanitizers(other))                                                 \
            return request_return(                                                                 \
                request_count_unless_seen(other(size SPREAD arguments), size, CPU_CALLER()));      \
        if (other != NULL)                                                                         \
            return other(size SPREAD arguments);                                                   \
                                                                                                   \
        struct outcome outcome = may_be_bare_count(OPERATOR_##name, size, alignment)               \
                                     ? allocate_bare_count(size, alignment, CPU_CALLER())          \
                                     : allocate(size, alignment, CPU_CALLER());                    \
                                                                                                   \
        if (likely(outcome.way == FAST && operators_is_direct(OPERATOR_##name)))                   \
            return outcome.block;                                                                  \
        if (!operators_is_direct(OPERATOR_##name))                                                 \
            plugin_new_origins_clear(outcome.block);                                               \
        if (unlikely(outcome.block == NULL))                                                       \
            other =                                                                                \
                (__typeof__(other))operators_fallback(OPERATOR_##name, outcome.way == REFUSED);    \
        if (likely(other == NULL))                                                                 \
            return request_return(outcome.block);                                                  \
        return request_return(                                                                     \
            request_count_unless_seen(other(size SPREAD arguments), size, CPU_CALLER()));          \
    }

#define DEFINE_DELETE(name, symbol, parameters, arguments, alignment)                              \
    EXPORTED void name(void *block SPREAD parameters) __asm__(symbol);                             \
    void name(void *block SPREAD parameters)                                                       \
    {                                                                                              \
        __typeof__(&(name)) other =                                                                \
            REPLACEMENT(name, plugin_new_origins_of_block(block, RETURN_ADDRESS));                 \
                                                                                                   \
        if (other != NULL && is_sanitizers(other))                                                 \
            request_count_free(block);                                                             \
        if (other != NULL)                                                                         \
            other(block SPREAD arguments);                                                         \
        else                                                                                       \
            request_release(block);                                                                \
    }

OPERATORS_NEW(DEFINE_NEW)
OPERATORS_DELETE(DEFINE_DELETE)
