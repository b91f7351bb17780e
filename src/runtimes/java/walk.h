/* Follows a thread's Java frames, from where it last left them. */
#ifndef NMT_RUNTIMES_JAVA_WALK_H
#define NMT_RUNTIMES_JAVA_WALK_H

#include "runtimes/java/code.h"

/* `thread` is the view of a JavaThread that has an anchor, and that cannot return to it meanwhile.
 */
enum ledger_chain_end java_walk(const struct java_facts *facts, const struct runtime_host *host,
                                const struct java_code *code, const char *thread,
                                struct runtime_stack *stack);

#endif
