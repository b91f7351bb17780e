/* What the memory of a live process says of one loaded ELF image. None of it is trusted. */
#ifndef NMT_INSPECT_ELF_HEADERS_H
#define NMT_INSPECT_ELF_HEADERS_H

#include "proc/maps.h"
#include "profile/profile.h"

#include <elf.h>

enum { ELF_HEADERS_MAX_SEGMENTS = 64 };

struct elf_headers {
    Elf64_Ehdr file;
    Elf64_Phdr segments[ELF_HEADERS_MAX_SEGMENTS];
    uint64_t start, end, bias;
};

/* False unless `entry`, one of `maps`, begins an image that was loaded to be run. */
bool elf_headers_read(struct elf_headers *headers, const struct remote *remote,
                      const struct maps *maps, const struct maps_entry *entry);

/* Sets the module's build id, if the image has one. */
void elf_headers_read_build_id(const struct elf_headers *headers, const struct remote *remote,
                               struct profile_module *module);

/* Rebuilds as much of the file as holds the unwind data, without sections. The caller frees it.
 * NULL if there is none, or it lies more than 1 GiB into the file. */
char *elf_headers_copy_unwind_data(const struct elf_headers *headers, const struct remote *remote,
                                   size_t *size);

#endif
