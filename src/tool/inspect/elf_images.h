/* The ELF images that a live process has loaded, with their unwind data.
 *
 * An image is known by the headers in the process's memory, so a file is used only if it is that
 * very build. Where there is none (the vDSO, a deleted file), the data comes from memory too. */
#ifndef NMT_INSPECT_ELF_IMAGES_H
#define NMT_INSPECT_ELF_IMAGES_H

#include "base/ranges.h"
#include "proc/maps.h"
#include "profile/profile.h"
#include "symbols/elf_file.h"

struct elf_image {
    uint64_t start, end, bias, inode;
    uint64_t entry;  /* of the program; 0 for any other image */
    uint32_t module; /* in the profile */

    /* Private. */
    struct spans segments; /* whole pages. Anything may lie between those that the kernel mapped */
    struct elf_file file;
    char *copy; /* what `file` reads, if it came from memory */
    Dwarf_CFI *eh_frame, *debug_frame;
};

/* Start from a zeroed struct. */
struct elf_images {
    struct elf_image *items; /* in order */
    size_t count, capacity;
    struct ranges segments; /* private */
};

/* Makes the list that of `maps`, and adds the modules to the profile. Only new images cost time. */
void elf_images_update(struct elf_images *images, const struct remote *remote,
                       const struct maps *maps, struct profile *profile);
void elf_images_free(struct elf_images *images);

/* NULL if the address is in no segment of any. */
const struct elf_image *elf_images_find(const struct elf_images *images, uint64_t address);

/* The unwind rules in force at the address, to be freed; NULL if there are none. */
Dwarf_Frame *elf_images_rules_at(const struct elf_image *image, uint64_t address);

#endif
