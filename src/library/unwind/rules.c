#include "unwind/rules.h"

#include "format/program.h"
#include "unwind/cfi.h"

#include <string.h>
#include <sys/auxv.h>

struct table rules_table;
_Atomic uint64_t rules_compiled;

/* The loader's entry point, which runs the libraries' constructors, has no unwind data. Nor has
 * that of a program, if it was linked with some older builds of glibc. */
static bool is_entry(const struct elf_image *image, uintptr_t address)
{
    enum { LOADER_ENTRY_SIZE = 128 };
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)image->start;

    if (image->map == elf_image_first_map())
        return address - getauxval(AT_ENTRY) < PROGRAM_ENTRY_SIZE;
    return elf_image_function(image->map, "_dl_allocate_tls") != NULL &&
           address - (image->map->l_addr + header->e_entry) < LOADER_ENTRY_SIZE;
}

/* Where the vDSO has the trampoline of signals, it may have no unwind data. */
static bool is_signal_return(const struct elf_image *image, uintptr_t address)
{
    enum { TRAMPOLINE_SIZE = 8 };
    uintptr_t start = (uintptr_t)elf_image_function(image->map, "__kernel_rt_sigreturn");

    return start != 0 && address + 1 - start <= TRAMPOLINE_SIZE;
}

static NOINLINE union rule compile_in(const struct elf_image *image, uintptr_t address)
{
    struct fde fde;

    if (fde_find(image, address, &fde))
        return cfi_compile(&fde, address);
    if (is_signal_return(image, address))
        return (union rule){.kind = RULE_SIGNAL};
    /* makecontext plants the first byte of its trampoline as a return address. */
    if (fde_find(image, address + 1, &fde) && elf_image_function(image->map, "makecontext") != NULL)
        return (union rule){.kind = RULE_FIBER_START};
    return (union rule){.kind = is_entry(image, address) ? RULE_OUTERMOST : RULE_NO_DATA};
}

union rule rules_compile(uintptr_t address)
{
    object_id id = 0;
    enum objects_result result = objects_find(address, &id);

    if (result == OBJECTS_NONE)
        return (union rule){.kind = RULE_NO_DATA};
    if (result == OBJECTS_NO_ROOM)
        return (union rule){.kind = RULE_UNSUPPORTED};

    union rule rule = compile_in(&objects[id]->image, address);

    rule.object = id;
    table_put(&rules_table, address, rule.bits);
    atomic_fetch_add_explicit(&rules_compiled, 1, memory_order_relaxed);
    return rule;
}

void rules_reset(void)
{
    memset(&rules_table, 0, sizeof rules_table);
    store_relaxed(&rules_compiled, 0);
}
