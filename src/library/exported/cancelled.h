/* A child that its parent kills at once never opens a ledger, and no report of it is missing. */
#ifndef NMT_EXPORTED_CANCELLED_H
#define NMT_EXPORTED_CANCELLED_H

/* At exit. Takes such children out of LEDGER_STARTED_CHILDREN, once all children are reaped. */
void cancelled_forget_children(void);

#endif
