#include "unwind/fde.h"

#include <string.h>

/* Both are relative to the start of .eh_frame_hdr, whose encodings may leave the table unaligned.
 */
struct __attribute__((packed)) index_entry {
    int32_t function;
    int32_t fde;
};

static struct bytes bytes_from(const struct elf_image *image, uintptr_t address)
{
    return (struct bytes){(const uint8_t *)address, (const uint8_t *)image->end,
                          address < image->start};
}

/* What .eh_frame_hdr says. */
struct index {
    uintptr_t base;
    uintptr_t section;                 /* .eh_frame, or 0 */
    const struct index_entry *entries; /* NULL if the linker could not sort them */
    size_t count;
};

static struct index read_index(const struct elf_image *image)
{
    struct index index = {.base = (uintptr_t)image->unwind_index};
    struct bytes header = bytes_from(image, index.base);
    uint64_t version = bytes_unsigned(&header, 1);
    unsigned section_encoding = (unsigned)bytes_unsigned(&header, 1);
    unsigned count_encoding = (unsigned)bytes_unsigned(&header, 1);
    unsigned entry_encoding = (unsigned)bytes_unsigned(&header, 1);
    uintptr_t section = bytes_pointer(&header, section_encoding);

    if (header.failed || version != 1)
        return index;
    index.section = section;
    index.count = (uint32_t)bytes_pointer(&header, count_encoding);

    struct bytes entries = bytes_take(&header, index.count * sizeof *index.entries);

    if (!header.failed && entry_encoding == (BYTES_DATA_RELATIVE | BYTES_SIGNED_4))
        index.entries = (const struct index_entry *)entries.at;
    return index;
}

/* The address of the last entry that starts at or before `address`, or 0. */
static uintptr_t search_index(const struct index *index, uintptr_t address)
{
    size_t low = 0;
    size_t high = index->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (index->base + (uintptr_t)(intptr_t)index->entries[middle].function <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low == 0 ? 0 : index->base + (uintptr_t)(intptr_t)index->entries[low - 1].fde;
}

static struct bytes entry_at(const struct elf_image *image, uintptr_t address)
{
    struct bytes rest = bytes_from(image, address);
    uint64_t size = bytes_unsigned(&rest, 4);

    return bytes_take(&rest, size);
}

static bool read_augmentation(const char *letters, struct bytes data, struct fde *fde)
{
    for (; *letters != '\0'; letters++) {
        if (*letters == 'R')
            fde->pointer_encoding = (uint8_t)bytes_unsigned(&data, 1);
        else if (*letters == 'P')
            bytes_pointer(&data, bytes_unsigned(&data, 1) & BYTES_FORMAT_MASK);
        else if (*letters == 'L')
            bytes_unsigned(&data, 1);
        else if (*letters == 'S')
            fde->is_signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') /* another key signs; the stack is tagged */
            return false;
    }
    return !data.failed;
}

static bool read_common(struct bytes cie, struct fde *fde, bool *augmented)
{
    uint64_t id = bytes_unsigned(&cie, 4);
    uint64_t version = bytes_unsigned(&cie, 1);
    const char *letters = (const char *)cie.at;

    while (bytes_unsigned(&cie, 1) != 0)
        continue;
    fde->code_factor = bytes_uleb(&cie);
    fde->data_factor = bytes_sleb(&cie);
    fde->return_register = (uint8_t)(version == 1 ? bytes_unsigned(&cie, 1) : bytes_uleb(&cie));
    if (cie.failed || id != 0 || (version != 1 && version != 3))
        return false;
    *augmented = letters[0] != '\0';
    if (*augmented && (letters[0] != 'z' ||
                       !read_augmentation(letters + 1, bytes_take(&cie, bytes_uleb(&cie)), fde)))
        return false;
    fde->common_program = cie;
    return true;
}

/* False too if the entry is a CIE: its id of 0 leads to no other. */
static bool read_entry(const struct elf_image *image, struct bytes entry, struct fde *fde)
{
    uintptr_t common = (uintptr_t)entry.at;
    bool augmented = false;

    common -= bytes_unsigned(&entry, 4);
    memset(fde, 0, sizeof *fde);
    if (entry.failed || !read_common(entry_at(image, common), fde, &augmented))
        return false;
    fde->start = bytes_pointer(&entry, fde->pointer_encoding);
    fde->end = fde->start + bytes_pointer(&entry, fde->pointer_encoding & BYTES_FORMAT_MASK);
    if (augmented)
        bytes_take(&entry, bytes_uleb(&entry));
    fde->program = entry;
    return !entry.failed;
}

static bool covers(const struct elf_image *image, struct bytes entry, uintptr_t address,
                   struct fde *fde)
{
    return read_entry(image, entry, fde) && address >= fde->start && address < fde->end;
}

bool fde_next(const struct elf_image *image, struct fde *fde)
{
    return read_entry(image, entry_at(image, (uintptr_t)fde->program.end), fde);
}

bool fde_find(const struct elf_image *image, uintptr_t address, struct fde *fde)
{
    struct index index = read_index(image);

    if (index.entries != NULL)
        return covers(image, entry_at(image, search_index(&index, address)), address, fde);
    /* One entry that ld does not understand makes it leave out the table for the whole object. */
    for (struct bytes entry = entry_at(image, index.section); bytes_left(&entry);
         entry = entry_at(image, (uintptr_t)entry.end)) {
        if (covers(image, entry, address, fde))
            return true;
    }
    return false;
}
