/* C++'s operator new and operator delete. Exceptions pass through these frames, so none of them
 * forwards while it is inside the tracker. */
#include "preload/callers.h"
#include "preload/next.h"
#include "preload/operators.h"
#include "preload/plugin_new_origins.h"
#include "preload/request.h"

#define SPREAD(...) __VA_ARGS__

struct outcome {
    void *block;
    bool refused;
};

static NOINLINE struct outcome allocate_slow(size_t size, size_t alignment,
                                             struct cpu_caller caller)
{
    if (alignment == 0 && size != 0 && sampler_passes(&entry_thread.samples, size))
        return (struct outcome){next.malloc(size), false};

    struct request request = {
        .kind = REQUEST_NEW, .size = size, .factor = alignment, .caller = caller};
    void *block = request_allocate(&request);

    return (struct outcome){block, request.refused};
}

static NOINLINE struct outcome allocate(size_t size, size_t alignment, struct cpu_caller caller)
{
    if (!entry_is_ready() || unlikely(size == 0 || alignment != 0))
        return allocate_slow(size, alignment, caller);

    struct thread *thread = entry_enter_ready();
    void *block = next.malloc(size);

    if (likely(block != NULL))
        track_allocation(thread, block, size, caller);
    entry_leave();
    return (struct outcome){block, false};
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
            return plugin_new_origins_add(other(size SPREAD arguments), origin);                   \
        }                                                                                          \
        if (other != NULL && is_sanitizers(other))                                                 \
            return request_count_unless_seen(other(size SPREAD arguments), size, CPU_CALLER());    \
        if (other != NULL)                                                                         \
            return other(size SPREAD arguments);                                                   \
                                                                                                   \
        struct outcome outcome = allocate(size, alignment, CPU_CALLER());                          \
                                                                                                   \
        if (!operators_is_direct(OPERATOR_##name))                                                 \
            plugin_new_origins_clear(outcome.block);                                               \
        if (unlikely(outcome.block == NULL))                                                       \
            other = (__typeof__(other))operators_fallback(OPERATOR_##name, outcome.refused);       \
        if (likely(other == NULL))                                                                 \
            return outcome.block;                                                                  \
        return request_count_unless_seen(other(size SPREAD arguments), size, CPU_CALLER());        \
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
