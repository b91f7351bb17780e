/* In a C host: which call got each block from a plugin's own operator new.
 *
 * Such a block must go back to that plugin's delete. The return address alone does not tell, since
 * a function that ends by jumping to delete leaves its own caller's. */
#ifndef NMT_PRELOAD_PLUGIN_NEW_ORIGINS_H
#define NMT_PRELOAD_PLUGIN_NEW_ORIGINS_H

#include <stdint.h>

/* The address that a call of new counts as coming from. The runtime's forms jump to each other, and
 * so may come back to us with our own address; that stands for the thread's call before. */
uintptr_t plugin_new_origins_of_call(uintptr_t return_address);

/* Returns the block. */
void *plugin_new_origins_add(void *block, uintptr_t return_address);

/* The address that was given with the block, else `otherwise`. One delete may ask several times, as
 * the runtime's forms call each other, so asking ends nothing. */
uintptr_t plugin_new_origins_of_block(const void *block, uintptr_t otherwise);

/* Call with each block that we serve ourselves. */
void plugin_new_origins_clear(const void *block);

#endif
