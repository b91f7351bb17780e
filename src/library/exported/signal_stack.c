/* The kernel may hold a program's only pointer to its signal stack, and shows it to nobody else. */
#include "preload/next.h"
#include "track/annotations.h"
#include "track/ledger_writer.h"

#include <signal.h>

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
    int result = NEXT(sigaltstack)(stack, old);

    if (result == 0 && stack != NULL && ledger_writer_header != NULL)
        annotations_set_signal_stack(stack->ss_flags & SS_DISABLE ? NULL : stack->ss_sp);
    return result;
}
