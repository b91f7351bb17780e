/* Finds the entry of an object's .eh_frame that describes an address. */
#ifndef NMT_UNWIND_FDE_H
#define NMT_UNWIND_FDE_H

#include "sys/elf_image.h"
#include "unwind/bytes.h"

struct fde {
    uintptr_t start, end; /* of the function */
    struct bytes common_program;
    struct bytes program;
    uint64_t code_factor;
    int64_t data_factor;
    uint8_t return_register;
    uint8_t pointer_encoding;
    bool is_signal_frame;
};

/* False if no entry covers the address, or the object has no .eh_frame_hdr. */
bool fde_find(const struct elf_image *image, uintptr_t address, struct fde *fde);

/* Moves to the entry that follows in the section. False if that describes no code. */
bool fde_next(const struct elf_image *image, struct fde *fde);

#endif
