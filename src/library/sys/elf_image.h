/* Reads an ELF object that the loader has mapped: its extent, build id and dynamic symbols.
 *
 * This stands in for dlsym, which allocates when it fails and clears the host's dlerror when it
 * succeeds, and for dl_iterate_phdr, which takes a lock. */
#ifndef NMT_SYS_ELF_IMAGE_H
#define NMT_SYS_ELF_IMAGE_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct elf_image {
    const struct link_map *map;
    uintptr_t start, end;
    uintptr_t first_segment_end;
    const uint8_t *unwind_index; /* .eh_frame_hdr, or NULL */
    const uint8_t *build_id;
    size_t build_id_size;
};

struct elf_image_symbols {
    const ElfW(Sym) * symbols;
    const char *names;
    const uint16_t *versions; /* may be NULL */
    const uint32_t *gnu_hash; /* may be NULL */
    const uint32_t *old_hash; /* may be NULL */
};

/* If not, no object is found by an address. */
bool elf_image_is_glibc(void);

/* That of libnmt.so. */
const struct link_map *elf_image_own_map(void);

/* False if no object holds the address. */
bool elf_image_at(uintptr_t address, struct elf_image *image);

/* The object that holds the address, or NULL. */
const struct link_map *elf_image_map_at(uintptr_t address);

/* Call before any block is freed that may be a link_map, whether or not the process is tracked. */
void elf_image_before_free(const void *block);

/* The executable, which heads the loader's list. */
const struct link_map *elf_image_first_map(void);

const struct link_map *elf_image_vdso_map(void); /* may be NULL */
bool elf_image_is_vdso(const struct elf_image *image);

const char *elf_image_base_name(const struct link_map *map);

/* Writes the object's absolute path, or the best that is known of it. */
void elf_image_path(const struct elf_image *image, char *path, size_t size);

/* The program headers; none if they cannot be found. */
const ElfW(Phdr) * elf_image_segments(const struct link_map *map, size_t *count);

/* The functions from here on call no other object, except to resolve an IFUNC. */

/* As elf_image_segments, but not for the executable. */
const ElfW(Phdr) * elf_image_library_segments(const struct link_map *map, size_t *count);

/* The entry of the dynamic section with this tag, and the table to which it points; or NULL. */
const ElfW(Dyn) * elf_image_dynamic(const struct link_map *map, ElfW(Sxword) tag);
const void *elf_image_table(const struct link_map *map, const ElfW(Dyn) * entry);

bool elf_image_is_named(const char *name, const char *wanted);

/* The default version of a symbol that this object defines, or NULL. `map` may be NULL. */
const ElfW(Sym) * elf_image_symbol(const struct link_map *map, const char *name);

/* False if the object has no dynamic symbols. */
bool elf_image_symbols(const struct link_map *map, struct elf_image_symbols *symbols);
size_t elf_image_symbol_count(const struct elf_image_symbols *symbols);

/* The default version of a function that this object defines, or NULL. */
void *elf_image_function(const struct link_map *map, const char *name);

/* The first object from `map` on that defines the function, or NULL. The list may only be walked
 * while no other thread can be unloading. */
const struct link_map *elf_image_definer(const struct link_map *map, const char *name);

#endif
