#include "sys/elf_patch.h"

#include "sys/sys.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>

bool elf_patch_set_writable(const struct link_map *map, const void *place, bool is_writable)
{
    size_t count;
    const ElfW(Phdr) *segment = elf_image_library_segments(map, &count);

    for (; count > 0; count--, segment++) {
        uintptr_t start = map->l_addr + segment->p_vaddr;
        int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);

        if (segment->p_type != PT_LOAD || (uintptr_t)place - start >= segment->p_memsz)
            continue;
        /* The whole segment, so that it stays one mapping. */
        return (segment->p_flags & PF_W) ||
               sys_call(SYS_mprotect, sys_page_down(start), start % sys_page() + segment->p_memsz,
                        protection | (is_writable ? PROT_WRITE : 0)) == 0;
    }
    return false;
}

/* Whether RELRO is in force depends on how far the loader has come, so the kernel is asked: it adds
 * zero to the word, and fails if it may not. */
static bool store(_Atomic uintptr_t *place, uintptr_t value)
{
    uintptr_t page = sys_page_down((uintptr_t)place);
    long result = sys_call(SYS_futex, place, FUTEX_WAKE_OP_PRIVATE, 0, 0, place,
                           FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0));
    bool is_protected = result == -EFAULT;

    if (is_protected)
        result = sys_call(SYS_mprotect, page, CPU_LEAST_PAGE, PROT_READ | PROT_WRITE);
    if (result < 0)
        return false;
    store_relaxed(place, value);
    if (is_protected)
        sys_call(SYS_mprotect, page, CPU_LEAST_PAGE, PROT_READ);
    return true;
}

static bool patch_table(const struct link_map *map, const struct elf_image_symbols *symbols,
                        const ElfW(Rela) * table, size_t first, size_t size,
                        elf_patch_chooser *choose)
{
    /* Data words may then lie among the code. */
    bool has_text_relocations = elf_image_dynamic(map, DT_TEXTREL) != NULL;
    bool is_done = true;

    for (size_t i = first; i < size / sizeof *table; i++) {
        uint64_t type = ELF64_R_TYPE(table[i].r_info);
        _Atomic uintptr_t *place = (_Atomic uintptr_t *)(map->l_addr + table[i].r_offset);
        const ElfW(Sym) *symbol = &symbols->symbols[ELF64_R_SYM(table[i].r_info)];

        if ((type != CPU_RELOCATION_CALL && type != CPU_RELOCATION_ADDRESS &&
             (type != CPU_RELOCATION_WORD || has_text_relocations)) ||
            table[i].r_addend != 0 || (uintptr_t)place % sizeof *place != 0)
            continue;

        struct elf_patch_slot slot = {map, symbol, symbols->names + symbol->st_name,
                                      load_relaxed(place), type == CPU_RELOCATION_CALL};
        uintptr_t value = choose(&slot);

        if (value != slot.value)
            is_done &= store(place, value);
    }
    return is_done;
}

static size_t number(const struct link_map *map, ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entry = elf_image_dynamic(map, tag);

    return entry == NULL ? 0 : entry->d_un.d_val;
}

bool elf_patch_object(const struct link_map *map, elf_patch_chooser *choose)
{
    struct elf_image_symbols symbols;

    if (!elf_image_symbols(map, &symbols))
        return true;

    bool is_done = patch_table(map, &symbols, elf_image_table(map, elf_image_dynamic(map, DT_RELA)),
                               number(map, DT_RELACOUNT), number(map, DT_RELASZ), choose);

    return patch_table(map, &symbols, elf_image_table(map, elf_image_dynamic(map, DT_JMPREL)), 0,
                       number(map, DT_PLTRELSZ), choose) &&
           is_done;
}

bool elf_patch_slots(const struct link_map *map, elf_patch_chooser *choose)
{
    bool is_done = true;

    for (; map != NULL; map = map->l_next)
        is_done &= elf_patch_object(map, choose);
    return is_done;
}
