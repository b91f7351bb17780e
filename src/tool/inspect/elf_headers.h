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

enum elf_headers_care {
    ELF_HEADERS_FROM_MEMORY,
    /* After a fork the first page is not mapped, and reading it would add to the process's RSS.
     * This reads the file instead. */
    ELF_HEADERS_MAP_NOTHING,
};

/* False unless `entry`, one of `maps`, begins an image that was loaded to be run. */
bool elf_headers_read(struct elf_headers *headers, const struct remote *remote,
                      const struct maps *maps, const struct maps_entry *entry,
                      enum elf_headers_care care);

/* Adds the image's .bss: past the last page of its file, anonymous memory that the loader mapped.
 */
void elf_headers_find_bss(const struct elf_headers *headers, const struct maps *maps,
                          uint64_t inode, struct spans *bss);

/* Sets the module's build id, if the image has one. */
void elf_headers_read_build_id(const struct elf_headers *headers, const struct remote *remote,
                               struct profile_module *module);

/* Rebuilds as much of the file as holds the unwind data, without sections. The caller frees it.
 * NULL if there is none, or it lies more than 1 GiB into the file. */
char *elf_headers_copy_unwind_data(const struct elf_headers *headers, const struct remote *remote,
                                   size_t *size);

#endif
