/* The runtimes that the process has loaded. Each is found when a stack first passes through it, so
 * a process without one pays nothing. Takes no lock. */
#ifndef NMT_TRACK_RUNTIMES_H
#define NMT_TRACK_RUNTIMES_H

#include "runtimes/runtime.h"
#include "unwind/objects.h"

struct loaded_runtime {
    struct runtime_host host;
    const struct runtime *runtime;
    void *state;
    uintptr_t marker;
    _Atomic object_id object; /* 0 unless it can be read */
    _Atomic bool has_run;     /* a thread has been seen in its frames */

    _Atomic object_id claim; /* private */
};

extern INTERNAL struct loaded_runtime runtimes[LEDGER_LANGUAGE_COUNT];
extern INTERNAL _Atomic bool runtimes_are_read;

/* If set, called from within an allocation when a thread is first seen in that language's frames,
 * and again until it returns true. Likewise after a fork, and when the runtime starts anew. */
extern INTERNAL bool (*runtimes_on_first_run[LEDGER_LANGUAGE_COUNT])(const struct runtime_host *);

/* For a new ledger. `languages` has a bit for each that is to be read. */
void runtimes_start(unsigned languages);

/* Call with each object that a stack passes through, or 0, once the ledger has it. */
void runtimes_notice(object_id object);

static inline bool runtimes_is_usable(const struct loaded_runtime *loaded)
{
    return load_acquire(&objects_loaded[load_acquire(&loaded->object)]);
}

/* Before that, in a process that has been running: has it open those that are loaded. Otherwise one
 * thread would, while the others' stacks went without their frames. Nothing may be unloading. */
void runtimes_find_loaded(void);

#endif
