/* Records in the ledger the modules that stacks pass through, and the exported names that cover
 * their frames, since a file may be gone by the time of the report. */
#ifndef NMT_TRACK_MODULES_H
#define NMT_TRACK_MODULES_H

#include "unwind/objects.h"

/* Call before recording a frame, with an address inside its instruction. `path` is scratch space.
 * False if the module did not fit. */
bool modules_record(object_id id, uintptr_t address, char path[LEDGER_MAX_TEXT]);

/* The base name of a module that has been recorded. */
const char *modules_name(object_id id);

#endif
