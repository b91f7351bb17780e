/* Looks for what allocates past the tracker, and flags it in the ledger. Only unseen_start needs
 * tracking to have started: what is found earlier is kept until then. */
#ifndef NMT_PRELOAD_UNSEEN_H
#define NMT_PRELOAD_UNSEEN_H

#include "sys/elf_image.h"

/* Call once, from outside malloc. */
void unseen_start(void);

/* Looks at all that a process has loaded before an attach. The host must be unable to unload
 * anything meanwhile. */
void unseen_check_all(void);

/* Call for each object as it is loaded. What can be redirected is, and the rest is flagged. */
void unseen_check_object(const struct link_map *map);

/* Call for each mapping that the code at `address` makes, unless it is a known allocator's. */
void unseen_check_mapping(uintptr_t address, size_t size, int protection, int flags);

/* Call whenever the loader may have loaded something. Takes no lock. */
void unseen_check_namespaces(void);

#endif
