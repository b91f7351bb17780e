/* C++'s operator new and operator delete. Exceptions pass through these frames, so none of them
 * forwards while it is inside the gate. */
#include "preload/gate.h"
#include "preload/next.h"
#include "preload/operators.h"

#define SPREAD(...) __VA_ARGS__

static NOINLINE void *allocate(size_t size, size_t alignment, struct cpu_caller caller)
{
    struct thread *thread = gate_enter();
    size_t request = size == 0 ? 1 : size;
    void *block = NULL;

    if (likely(alignment <= sizeof(void *)))
        block = next.malloc(request);
    else if (next.posix_memalign(&block, alignment, request) != 0)
        block = NULL;
    if (unlikely(thread == NULL))
        return gate_allocated_outside(block, size);
    if (likely(block != NULL))
        track_allocation(thread, block, size, caller);
    gate_leave();
    return block;
}

/* For a block that the next operator got after its new-handler had made room. */
static COLD void *count_unless_seen(void *block, size_t size, struct cpu_caller caller)
{
    struct thread *thread = block == NULL || shadow_has(block) ? NULL : gate_enter();

    if (thread != NULL) {
        track_allocation(thread, block, size, caller);
        gate_leave();
    }
    return block;
}

static NOINLINE void release(void *block)
{
    if (block == NULL)
        return;

    struct thread *thread = gate_enter();

    if (unlikely(thread == NULL)) {
        next.free(gate_freeing_outside(block));
        return;
    }
    track_free(thread, block);
    next.free(block);
    gate_leave();
}

#define REPLACEMENT(name, deleted)                                                                 \
    (operators_is_direct(OPERATOR_##name)                                                          \
         ? NULL                                                                                    \
         : (__typeof__(&(name)))operators_replacement(                                             \
               OPERATOR_##name, (uintptr_t)__builtin_return_address(0), deleted))

#define DEFINE_NEW(name, symbol, parameters, arguments, alignment)                                 \
    EXPORTED void *name(size_t size SPREAD parameters) __asm__(symbol);                            \
    void *name(size_t size SPREAD parameters)                                                      \
    {                                                                                              \
        __typeof__(&(name)) other = REPLACEMENT(name, NULL);                                       \
                                                                                                   \
        if (other != NULL)                                                                         \
            return other(size SPREAD arguments);                                                   \
                                                                                                   \
        void *block = allocate(size, alignment, CPU_CALLER());                                     \
                                                                                                   \
        if (likely(block != NULL) ||                                                               \
            (other = (__typeof__(other))operators_fallback(OPERATOR_##name)) == NULL)              \
            return block;                                                                          \
        return count_unless_seen(other(size SPREAD arguments), size, CPU_CALLER());                \
    }

#define DEFINE_DELETE(name, symbol, parameters, arguments, alignment)                              \
    EXPORTED void name(void *block SPREAD parameters) __asm__(symbol);                             \
    void name(void *block SPREAD parameters)                                                       \
    {                                                                                              \
        __typeof__(&(name)) other = REPLACEMENT(name, block);                                      \
                                                                                                   \
        if (other != NULL)                                                                         \
            other(block SPREAD arguments);                                                         \
        else                                                                                       \
            release(block);                                                                        \
    }

OPERATORS_NEW(DEFINE_NEW)
OPERATORS_DELETE(DEFINE_DELETE)
