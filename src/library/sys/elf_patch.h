/* Changes what the symbols of loaded objects stand for.
 *
 * Changing an object's dynamic symbol changes every look-up from then on: lazy binding, dlsym, and
 * the libraries that are loaded later. What is bound already lies in the importers' slots.
 *
 * Nothing here calls another object, so it may run while the loader is still relocating. */
#ifndef NMT_SYS_ELF_PATCH_H
#define NMT_SYS_ELF_PATCH_H

#include "sys/elf_image.h"

/* Makes writable the segment of a library that holds `place`, or puts it back as the loader left
 * it. False if it cannot. */
bool elf_patch_set_writable(const struct link_map *map, const void *place, bool is_writable);

/* A word that the loader fills in with a symbol's address. */
struct elf_patch_slot {
    const struct link_map *map;
    const ElfW(Sym) * symbol;
    const char *name;
    uintptr_t value;
    bool is_for_calls; /* of the PLT, and so perhaps not bound yet */
};

typedef uintptr_t elf_patch_chooser(const struct elf_patch_slot *slot);

/* Gives each slot of an object the value that `choose` returns. False if some slot could not be
 * written. */
bool elf_patch_object(const struct link_map *map, elf_patch_chooser *choose);

/* The same for each object from `map` on. */
bool elf_patch_slots(const struct link_map *map, elf_patch_chooser *choose);

#endif
