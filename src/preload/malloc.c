/* The malloc family. Each wrapper forwards to the next allocator, with its arguments unchanged. */
#include "preload/gate.h"
#include "preload/next.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

/* C23's. */
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

ALWAYS_INLINE void *finish(struct thread *thread, void *block, size_t size,
                           struct cpu_caller caller)
{
    if (unlikely(thread == NULL))
        return gate_allocated_outside(block, size);
    if (likely(block != NULL))
        track_allocation(thread, block, size, caller);
    gate_leave();
    return block;
}

/* One copy of the fast path for the rarer functions. */
static NOINLINE void *finish_shared(struct thread *thread, void *block, size_t size,
                                    struct cpu_caller caller)
{
    return finish(thread, block, size, caller);
}

EXPORTED void *malloc(size_t size)
{
    struct thread *thread = gate_enter();

    return finish(thread, next.malloc(size), size, CPU_CALLER());
}

EXPORTED void *calloc(size_t count, size_t size)
{
    struct thread *thread = gate_enter();

    return finish(thread, next.calloc(count, size), count * size, CPU_CALLER());
}

EXPORTED void free(void *block)
{
    if (unlikely(block == NULL))
        return;

    struct thread *thread = gate_enter();

    if (unlikely((uintptr_t)__builtin_return_address(0) - next.loader_start < next.loader_size))
        gate_note_loader_free(block);
    if (unlikely(thread == NULL)) {
        next.free(gate_freeing_outside(block));
        return;
    }
    track_free(thread, block);
    next.free(block);
    gate_leave();
}

/* With a size of zero, NULL means that the block was freed. */
static bool realloc_failed(const void *moved, size_t size)
{
    return moved == NULL && size != 0;
}

static COLD void *realloc_outside(void *block, size_t size)
{
    struct block old = block == NULL ? (struct block){0} : shadow_take(block);
    void *moved = next.realloc(block, size);

    if (old.site != 0 && load_acquire(&gate_process.phase) == GATE_OPEN) {
        if (realloc_failed(moved, size))
            track_put_slow(NULL, block, old);
        else
            counters_spill(old, false);
    }
    return gate_allocated_outside(moved, size);
}

EXPORTED void *realloc(void *block, size_t size)
{
    struct thread *thread = gate_enter();

    if (unlikely(thread == NULL))
        return realloc_outside(block, size);

    struct block old = block == NULL ? (struct block){0} : shadow_take(block);
    void *moved = next.realloc(block, size);

    if (unlikely(realloc_failed(moved, size))) {
        if (old.site != 0)
            track_put_slow(thread, block, old);
    } else if (block != NULL) {
        counters_count(&thread->counters, old, false);
    }
    return finish(thread, moved, size, CPU_CALLER());
}

EXPORTED int posix_memalign(void **result, size_t alignment, size_t size)
{
    struct thread *thread = gate_enter();
    int error = next.posix_memalign(result, alignment, size);

    finish_shared(thread, error == 0 ? *result : NULL, size, CPU_CALLER());
    return error;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    struct thread *thread = gate_enter();

    return finish_shared(thread, next.aligned_alloc(alignment, size), size, CPU_CALLER());
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    struct thread *thread = gate_enter();

    return finish_shared(thread, next.memalign(alignment, size), size, CPU_CALLER());
}

EXPORTED void *valloc(size_t size)
{
    struct thread *thread = gate_enter();

    return finish_shared(thread, next.valloc(size), size, CPU_CALLER());
}

EXPORTED void *pvalloc(size_t size)
{
    struct thread *thread = gate_enter();

    return finish_shared(thread, next.pvalloc(size), size, CPU_CALLER());
}

/* These three go through the dynamic symbols, as glibc's do: an executable with a malloc of its own
 * rarely defines them, and its blocks must not reach another allocator. */

EXPORTED void *reallocarray(void *block, size_t count, size_t size)
{
    if (__builtin_mul_overflow(count, size, &size)) {
        errno = ENOMEM;
        return NULL;
    }
    return realloc(block, size);
}

EXPORTED void free_sized(void *block, size_t size)
{
    (void)size;
    free(block);
}

EXPORTED void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    (void)alignment;
    (void)size;
    free(block);
}
