/* Names the generated code in a thread dump, by what the process registered and its perf map. */
#ifndef NMT_INSPECT_THREADS_CODE_NAMES_H
#define NMT_INSPECT_THREADS_CODE_NAMES_H

#include "profile/thread_dump.h"

/* `ledger` is a descriptor of the ledger that the dump's profile came from, or -1. Call it soon
 * after the stacks were taken, since addresses are reused. */
void code_names_apply(struct thread_dump *dump, int ledger);

#endif
