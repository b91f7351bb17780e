/* The rule for each instruction that a walk has met, compiled on first use. Takes no lock.
 *
 * An `address` here lies inside the instruction: for a call, it is the return address less one. */
#ifndef NMT_UNWIND_RULES_H
#define NMT_UNWIND_RULES_H

#include "sys/table.h"
#include "unwind/objects.h"
#include "unwind/rule.h"

extern INTERNAL struct table rules_table;
extern INTERNAL _Atomic uint64_t rules_compiled;

union rule rules_compile(uintptr_t address);

/* A rule whose object is 0 is RULE_NO_DATA for generated code, and RULE_UNSUPPORTED if there was no
 * room to number the object. */
static inline union rule rules_for(uintptr_t address)
{
    union rule rule = {.bits = table_get(&rules_table, address)};

    return likely(load_acquire(&objects_loaded[rule.object])) ? rule : rules_compile(address);
}

/* Forgets all rules, in a forked child. */
void rules_reset(void);

#endif
