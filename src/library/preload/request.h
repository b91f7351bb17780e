/* The general way through an allocation: for the rarer functions, and for whatever the fast path
 * leaves out, such as a thread's first call, tags and limits. */
#ifndef NMT_PRELOAD_REQUEST_H
#define NMT_PRELOAD_REQUEST_H

#include "format/limit_rules.h"
#include "preload/exact.h"
#include "startup/config.h"
#include "sys/cpu.h"

enum request_kind {
    REQUEST_MALLOC,
    REQUEST_CALLOC,
    REQUEST_REALLOC,
    REQUEST_POSIX_MEMALIGN,
    REQUEST_ALIGNED_ALLOC,
    REQUEST_MEMALIGN,
    REQUEST_VALLOC,
    REQUEST_PVALLOC,
    REQUEST_NEW,
    REQUEST_OTHER, /* `forward` makes the call */
};

struct request {
    enum request_kind kind;
    size_t size;
    size_t factor; /* calloc's count, or the alignment */
    void *old;     /* for realloc */
    struct cpu_caller caller;
    void *(*forward)(struct request *request);
    bool is_padded; /* operator new asks for a byte more than it counts */
    bool consumes;  /* `old` is freed even if the call fails, so no limit may refuse it */

    int error;    /* posix_memalign's result */
    bool refused; /* by a limit */
};

void *request_allocate(struct request *request);
void request_free(void *block);

/* A wrapper off the fast path returns through this, by a tail call. An address that it left in a
 * scratch register or the dead stack could come to lie in a gap of a live frame, and hide a leak.
 */
ALWAYS_INLINE void *request_return(void *result)
{
    return unlikely(config_scans_at_exit()) ? cpu_scrub(result) : result;
}

/* Frees a block, or NULL, in the quickest way that is open. */
ALWAYS_INLINE void request_release(void *block)
{
    if (unlikely(block == NULL))
        return;
    if (entry_is_ready())
        exact_free(block);
    else if (sampler_passes_free(block))
        next.free(block);
    else
        request_free(block);
}

/* With a size of zero, NULL means that the block was freed. */
static inline bool request_realloc_failed(const void *moved, size_t size)
{
    return moved == NULL && size != 0;
}

/* Counts a block that has been allocated already, so that only a fatal limit can apply. The caller
 * has entered the tracker, and this leaves it. */
void request_count_and_leave(struct thread *thread, const void *address, size_t size,
                             struct cpu_caller caller);

/* Counts and returns a block, or NULL, that came from a call outside the tracker, unless that call
 * got it through one of our wrappers. */
void *request_count_unless_seen(void *block, size_t size, struct cpu_caller caller);

/* Counts the end of a block, or NULL, that the caller is about to free outside the tracker. */
void request_count_free(void *block);

#endif
