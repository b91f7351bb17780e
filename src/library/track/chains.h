/* Gives the runtime's frames on a thread's stack an id, and records them in the ledger as a chain
 * (format/ledger_runtimes.h). Takes no lock. */
#ifndef NMT_TRACK_CHAINS_H
#define NMT_TRACK_CHAINS_H

#include <stdint.h>

typedef uint32_t chain_id; /* a link's, or an enum ledger_chain_end */

/* What a thread remembers of its last chain. */
struct chain_memory;

/* Starts with none, for a new ledger. */
void chains_start(void);

/* `memory` is the calling thread's own, and NULL at first. `path` is scratch space. */
chain_id chains_identify(struct chain_memory **memory, char *path);

/* Call after an unload. Accepts NULL. */
void chains_forget(struct chain_memory *memory);

#endif
