/* Finds the object that holds an address, where glibc has no _dl_find_object: before 2.35.
 *
 * A search follows the loader's list without its lock, and never waits. The loader unlinks and
 * frees link_maps one at a time. So a search says which two it is reading, and the loader's free of
 * either waits until it has moved on. Only the first namespace is searched. */
#ifndef NMT_SYS_LINK_MAPS_H
#define NMT_SYS_LINK_MAPS_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct link_maps_object {
    const struct link_map *map;
    uintptr_t start, end;
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

/* The link_map of libnmt.so. Call it first while the host cannot unload anything. */
const struct link_map *link_maps_own(void);

/* False if no object holds the address. Reads nothing of the object itself that may be unloaded. */
bool link_maps_find(uintptr_t address, struct link_maps_object *object);

/* The kernel may leave gaps in the two objects that it maps, and anything may lie there. */
bool link_maps_is_in_gap(const struct link_maps_object *object, uintptr_t address);

/* Call before any block is freed that may be a link_map. */
void link_maps_await_searches(const void *block);

#endif
