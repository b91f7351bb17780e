/* Finds the site of a thread's stack, in the cheapest way that works: by a guess, by retracing
 * known calls, or by a walk. `thread` is the calling thread's state, which it must not be using
 * already. A stack that does not fit has the site sites_first. */
#ifndef NMT_TRACK_IDENTIFY_H
#define NMT_TRACK_IDENTIFY_H

#include "track/threads.h"

/* For a new ledger. */
void identify_start(struct walk_extent extent);

/* The untagged heap site, if the plain steps of the first guess did not settle it. `stop` is where
 * they stopped. */
site_id identify_missed(struct thread *thread, struct cpu_caller caller, uintptr_t stop);

/* The checking build compares each stack with libgcc's. */
void identify_check(site_id site, struct cpu_caller caller);

ALWAYS_INLINE site_id identify_checked(site_id site, struct cpu_caller caller)
{
#ifdef NMT_CHECK_STACKS
    identify_check(site, caller);
#endif
    (void)caller;
    return site;
}

/* Where the guess's plain steps stop: at STEPS_DONE if it is right. */
ALWAYS_INLINE uintptr_t identify_try(const struct guess *guess, struct cpu_caller caller)
{
    return likely(guess != NULL) ? steps_run_plain(guess->steps, caller) : UINTPTR_MAX;
}

site_id identify_site(struct thread *thread, struct cpu_caller caller, enum ledger_kind kind,
                      tag_id tag);

/* The record of the stack in the thread's `walk`; NULL if it does not fit. */
struct ledger_site *identify_walked(struct thread *thread, enum ledger_kind kind);

#endif
