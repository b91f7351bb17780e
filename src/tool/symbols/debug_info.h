/* Finds the source lines and inlined calls at an address, from DWARF.
 *
 * libdw's own look-ups by address need .debug_aranges, which clang omits, and lose their way in
 * LTO, split and Rust units. So units are indexed here by their ranges, and the functions of each
 * when an address first falls in it. */
#ifndef NMT_SYMBOLS_DEBUG_INFO_H
#define NMT_SYMBOLS_DEBUG_INFO_H

#include "symbols/elf_file.h"
#include "symbols/symbols.h"

struct debug_info;

/* The file, whose DWARF has been read if it has any, must outlive the result. Never NULL. */
struct debug_info *debug_info_open(const struct elf_file *file);
void debug_info_close(struct debug_info *info);

/* Fills in at least one frame, as symbols_resolve does, but for function offsets. `function` is the
 * last frame's name if the caller knows it. If not, and DWARF knows where that function starts,
 * `start` is set. */
size_t debug_info_resolve(struct debug_info *info, uint64_t address, const char *function,
                          uint64_t *start, struct profile_frame frames[PROFILE_MAX_FRAMES]);

/* The folder in which the code at the address was compiled; NULL if it is not known. */
const char *debug_info_folder_of(struct debug_info *info, uint64_t address);

#endif
