/* The registers of a parked fiber, and those of a frame's caller by libdw's rules. */
#ifndef NMT_INSPECT_REGISTERS_H
#define NMT_INSPECT_REGISTERS_H

#include "format/ledger.h"
#include "format/remote_layout.h"
#include "proc/peek.h"

#include <elfutils/libdw.h>

/* False if the context cannot be read. */
bool registers_of_fiber(struct registers *registers, struct peek *peek,
                        const struct remote_layout_fiber *fiber);

/* Turns them into the caller's; or is false, and sets `end` to why there is no caller. */
bool registers_unwind(struct registers *registers, Dwarf_Frame *rules, struct peek *peek,
                      enum ledger_end *end);

#endif
